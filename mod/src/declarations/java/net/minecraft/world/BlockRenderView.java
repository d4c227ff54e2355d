package net.minecraft.world;

import net.minecraft.util.math.BlockPos;

public interface BlockRenderView extends BlockView {
    boolean isSkyVisible(BlockPos pos);
}
