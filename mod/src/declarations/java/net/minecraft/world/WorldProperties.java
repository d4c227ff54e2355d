package net.minecraft.world;

public interface WorldProperties {
    Difficulty getDifficulty();
    long getTimeOfDay();
    boolean isRaining();
    boolean isThundering();
}
