package net.minecraft.recipe;

import net.minecraft.util.Identifier;

public abstract class RecipeEntry<T extends Recipe<?>> {
    public native Identifier id();
    public native T value();
}
