package net.minecraft.stat;

public abstract class Stat<T> {
    public native StatType<T> getType();
    public native T getValue();
}
