package net.minecraft.block;

public abstract class BlockState {}
