package net.minecraft.client.render;

public abstract class GameRenderer {
    public native Camera getCamera();
    public native LightmapTextureManager getLightmapTextureManager();
    public native void render(RenderTickCounter tickCounter, boolean tick);
    public native void updateCrosshairTarget(float tickDelta);
}
