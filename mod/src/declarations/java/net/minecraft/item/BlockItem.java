package net.minecraft.item;

public abstract class BlockItem extends Item {}
