package net.minecraft.util.hit;

import net.minecraft.util.math.BlockPos;

public abstract class BlockHitResult {
    public native BlockPos getBlockPos();
}
