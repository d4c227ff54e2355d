package net.minecraft.block.entity;

import net.minecraft.nbt.NbtCompound;
import net.minecraft.registry.RegistryWrapper;

public abstract class BlockEntity {
    public native NbtCompound createNbt(RegistryWrapper.WrapperLookup registryLookup);
    public native void markDirty();
    public native void read(NbtCompound nbt, RegistryWrapper.WrapperLookup registryLookup);
}
