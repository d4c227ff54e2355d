package net.minecraft.client.gl;

public abstract class Framebuffer {
    public int textureHeight;
    public int textureWidth;
    public native void beginRead();
    public native void beginWrite(boolean setViewport);
    public native void endRead();
    public native void endWrite();
}
