package net.minecraft.nbt;

public abstract class NbtCompound {}
