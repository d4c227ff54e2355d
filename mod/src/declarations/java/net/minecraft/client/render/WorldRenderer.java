package net.minecraft.client.render;

import net.minecraft.util.math.BlockPos;

public abstract class WorldRenderer {
    public native boolean isRenderingReady(BlockPos pos);
    public native boolean isTerrainRenderComplete();
}
