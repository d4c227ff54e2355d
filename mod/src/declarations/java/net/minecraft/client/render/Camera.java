package net.minecraft.client.render;

import net.minecraft.util.math.BlockPos;

public abstract class Camera {
    public native BlockPos getBlockPos();
}
