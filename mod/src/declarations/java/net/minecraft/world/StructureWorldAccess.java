package net.minecraft.world;

public interface StructureWorldAccess extends WorldAccess {}
