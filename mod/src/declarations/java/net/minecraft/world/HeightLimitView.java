package net.minecraft.world;

import net.minecraft.util.math.BlockPos;

public interface HeightLimitView {
    boolean isOutOfHeightLimit(BlockPos pos);
}
