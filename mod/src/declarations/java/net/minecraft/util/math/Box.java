package net.minecraft.util.math;

public abstract class Box {
    public native Box expand(double value);
}
