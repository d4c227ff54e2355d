package net.minecraft.entity.mob;

public interface Monster {}
