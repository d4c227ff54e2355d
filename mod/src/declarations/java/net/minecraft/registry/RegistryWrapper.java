package net.minecraft.registry;

public interface RegistryWrapper<T> {
    interface WrapperLookup {}
}
