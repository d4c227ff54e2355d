package net.minecraft.world.biome;

public abstract class Biome {}
