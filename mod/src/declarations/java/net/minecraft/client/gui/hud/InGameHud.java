package net.minecraft.client.gui.hud;

public abstract class InGameHud {
    public native ChatHud getChatHud();
}
