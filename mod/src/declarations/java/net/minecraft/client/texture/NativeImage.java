package net.minecraft.client.texture;

public class NativeImage implements AutoCloseable {
    public NativeImage(int width, int height, boolean useStb) {}
    public native void close();
    public native int[] copyPixelsRgba();
    public native void loadFromTextureImage(int level, boolean removeAlpha);
}
