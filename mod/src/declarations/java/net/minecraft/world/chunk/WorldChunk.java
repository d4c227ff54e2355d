package net.minecraft.world.chunk;

import net.minecraft.block.BlockState;
import net.minecraft.util.math.BlockPos;
import net.minecraft.world.World;

public abstract class WorldChunk extends Chunk {
    public native World getWorld();
    public native BlockState setBlockState(BlockPos pos, BlockState state, boolean moved);
}
