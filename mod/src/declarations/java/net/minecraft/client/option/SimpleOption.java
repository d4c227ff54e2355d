package net.minecraft.client.option;

public abstract class SimpleOption<T> {
    public native T getValue();
    public native void setValue(T value);
}
