package net.minecraft.server.network;

import java.util.Collection;
import net.minecraft.entity.player.PlayerEntity;
import net.minecraft.recipe.RecipeEntry;
import net.minecraft.server.MinecraftServer;
import net.minecraft.server.world.ServerWorld;
import net.minecraft.stat.Stat;
import net.minecraft.world.GameMode;

public abstract class ServerPlayerEntity extends PlayerEntity {
    public ServerPlayerInteractionManager interactionManager;
    private int joinInvulnerabilityTicks;
    public ServerPlayNetworkHandler networkHandler;
    public MinecraftServer server;
    public native boolean changeGameMode(GameMode gameMode);
    public native ServerRecipeBook getRecipeBook();
    public native ServerWorld getServerWorld();
    public native void increaseStat(Stat<?> stat, int amount);
    public native void setExperienceLevel(int level);
    public native void teleport(
            ServerWorld targetWorld, double x, double y, double z, float yaw, float pitch);
    public native int unlockRecipes(Collection<RecipeEntry<?>> recipes);
}
