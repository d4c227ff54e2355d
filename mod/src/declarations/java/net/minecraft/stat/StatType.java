package net.minecraft.stat;

import net.minecraft.registry.Registry;

public abstract class StatType<T> {
    public native Registry<T> getRegistry();
}
