package net.minecraft.client.gui.hud;

public abstract class ChatHud {
    public native void clear(boolean clearHistory);
}
