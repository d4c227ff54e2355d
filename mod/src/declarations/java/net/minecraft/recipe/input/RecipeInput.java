package net.minecraft.recipe.input;

public interface RecipeInput {}
