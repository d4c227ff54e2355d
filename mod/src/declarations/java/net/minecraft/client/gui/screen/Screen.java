package net.minecraft.client.gui.screen;

import net.minecraft.client.gui.Element;

public abstract class Screen implements Element {
    public int height;
    public int width;
    public native void close();
    public native boolean shouldCloseOnEsc();
}
