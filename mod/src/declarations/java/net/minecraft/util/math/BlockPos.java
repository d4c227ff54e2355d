package net.minecraft.util.math;

public abstract class BlockPos extends Vec3i {
    public native BlockPos east();
    public native BlockPos north();
    public static native BlockPos ofFloored(double x, double y, double z);
    public native BlockPos south();
    public native Vec3d toCenterPos();
    public native BlockPos toImmutable();
    public native BlockPos west();
}
