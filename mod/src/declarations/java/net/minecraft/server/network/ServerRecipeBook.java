package net.minecraft.server.network;

import net.minecraft.recipe.book.RecipeBook;

public abstract class ServerRecipeBook extends RecipeBook {}
