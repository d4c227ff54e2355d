package net.minecraft.client.util;

public abstract class Window {
    public native int getHeight();
    public native int getWidth();
    public native void setTitle(String title);
}
