package net.minecraft.world;

public interface WorldAccess extends EntityView, WorldView, ModifiableWorld {}
