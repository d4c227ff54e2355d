package net.minecraft.server.integrated;

import java.util.function.BooleanSupplier;
import net.minecraft.server.MinecraftServer;

public abstract class IntegratedServer extends MinecraftServer {
    public native boolean isRemote();
    public native void tick(BooleanSupplier shouldKeepTicking);
}
