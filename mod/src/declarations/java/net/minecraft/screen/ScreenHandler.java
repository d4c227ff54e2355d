package net.minecraft.screen;

import net.minecraft.item.ItemStack;

public abstract class ScreenHandler {
    public int syncId;
    public native ItemStack getCursorStack();
    public native void sendContentUpdates();
}
