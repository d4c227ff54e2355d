package net.minecraft.server.world;

import com.mojang.datafixers.util.Pair;
import java.util.function.Predicate;
import net.minecraft.entity.Entity;
import net.minecraft.registry.entry.RegistryEntry;
import net.minecraft.server.MinecraftServer;
import net.minecraft.util.math.BlockPos;
import net.minecraft.world.StructureWorldAccess;
import net.minecraft.world.World;
import net.minecraft.world.biome.Biome;

public abstract class ServerWorld extends World implements StructureWorldAccess {
    private native boolean addEntity(Entity entity);
    public native long getSeed();
    public native MinecraftServer getServer();
    public native Iterable<Entity> iterateEntities();
    public native Pair<BlockPos, RegistryEntry<Biome>> locateBiome(
            Predicate<RegistryEntry<Biome>> predicate,
            BlockPos pos,
            int radius,
            int horizontalBlockCheckInterval,
            int verticalBlockCheckInterval);
    public native void setTimeOfDay(long timeOfDay);
    public native void setWeather(
            int clearDuration, int rainDuration, boolean raining, boolean thundering);
}
