package net.minecraft.world;

public interface ModifiableWorld {}
