package net.minecraft.entity.player;

import net.minecraft.inventory.Inventory;

public abstract class PlayerInventory implements Inventory {
    public int selectedSlot;
}
