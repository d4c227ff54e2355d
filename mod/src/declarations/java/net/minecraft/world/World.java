package net.minecraft.world;

import net.minecraft.block.BlockState;
import net.minecraft.block.entity.BlockEntity;
import net.minecraft.registry.DynamicRegistryManager;
import net.minecraft.util.math.BlockPos;
import net.minecraft.util.math.random.Random;

public abstract class World implements WorldAccess {
    public native void calculateAmbientDarkness();
    public native BlockEntity getBlockEntity(BlockPos pos);
    public native WorldProperties getLevelProperties();
    public native Random getRandom();
    public native DynamicRegistryManager getRegistryManager();
    public native long getTimeOfDay();
    public native boolean isRaining();
    public native void removeBlockEntity(BlockPos pos);
    public native boolean setBlockState(BlockPos pos, BlockState state, int flags);
    public native void setRainGradient(float rainGradient);
    public native void setThunderGradient(float thunderGradient);
}
