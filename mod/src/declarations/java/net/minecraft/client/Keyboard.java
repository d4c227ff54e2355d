package net.minecraft.client;

public abstract class Keyboard {
    private native void onChar(long window, int codePoint, int modifiers);
    public native void onKey(long window, int key, int scancode, int action, int modifiers);
}
