package net.minecraft.client.world;

import net.minecraft.world.World;

public abstract class ClientWorld extends World {
    public native void disconnect();
}
