package net.minecraft.client.render;

public abstract class LightmapTextureManager {
    public native void tick();
}
