package net.minecraft.registry.entry;

import net.minecraft.util.Identifier;

public interface RegistryEntry<T> {
    boolean matchesId(Identifier id);
}
