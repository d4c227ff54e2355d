package net.minecraft.world.entity;

public interface EntityLike {}
