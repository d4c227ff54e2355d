package net.minecraft.world;

import net.minecraft.block.BlockState;
import net.minecraft.block.entity.BlockEntity;
import net.minecraft.util.math.BlockPos;

public interface BlockView extends HeightLimitView {
    BlockEntity getBlockEntity(BlockPos pos);
    BlockState getBlockState(BlockPos pos);
}
