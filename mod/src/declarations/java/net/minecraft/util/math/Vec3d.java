package net.minecraft.util.math;

public abstract class Vec3d {
    public double x;
    public double y;
    public double z;
}
