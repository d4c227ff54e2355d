package net.minecraft.inventory;

import net.minecraft.item.ItemStack;

public interface Inventory {
    ItemStack getStack(int slot);
    void setStack(int slot, ItemStack stack);
    int size();
}
