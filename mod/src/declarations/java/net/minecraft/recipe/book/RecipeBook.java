package net.minecraft.recipe.book;

import net.minecraft.recipe.RecipeEntry;

public abstract class RecipeBook {
    public native boolean contains(RecipeEntry<?> recipe);
}
