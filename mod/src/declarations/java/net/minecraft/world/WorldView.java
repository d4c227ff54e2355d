package net.minecraft.world;

import net.minecraft.util.math.BlockPos;

public interface WorldView extends BlockRenderView {
    int getLightLevel(BlockPos pos);
}
