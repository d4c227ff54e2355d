package net.minecraft.recipe;

import net.minecraft.item.ItemStack;
import net.minecraft.recipe.input.RecipeInput;
import net.minecraft.registry.RegistryWrapper;

public interface Recipe<T extends RecipeInput> {
    ItemStack getResult(RegistryWrapper.WrapperLookup registriesLookup);
    boolean isIgnoredInRecipeBook();
}
