package net.minecraft.server;

import java.util.UUID;
import net.minecraft.server.network.ServerPlayerEntity;

public abstract class PlayerManager {
    public native ServerPlayerEntity getPlayer(UUID uuid);
}
