package net.minecraft.server;

import java.util.function.BooleanSupplier;
import net.minecraft.server.command.CommandManager;
import net.minecraft.server.command.CommandOutput;
import net.minecraft.server.world.ServerWorld;
import net.minecraft.util.thread.ThreadExecutor;
import net.minecraft.world.Difficulty;

public abstract class MinecraftServer extends ThreadExecutor<Runnable> implements CommandOutput {
    public native CommandManager getCommandManager();
    public native ServerWorld getOverworld();
    public native PlayerManager getPlayerManager();
    public native int getTicks();
    public native Iterable<ServerWorld> getWorlds();
    public native boolean isStopped();
    public native void sendTimeUpdatePackets();
    public native void setDifficulty(Difficulty difficulty, boolean forceUpdate);
    public native void tick(BooleanSupplier shouldKeepTicking);
}
