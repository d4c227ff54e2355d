package net.minecraft.inventory;

public abstract class EnderChestInventory implements Inventory {}
