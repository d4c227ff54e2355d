package net.minecraft.registry;

public interface DynamicRegistryManager extends RegistryWrapper.WrapperLookup {}
