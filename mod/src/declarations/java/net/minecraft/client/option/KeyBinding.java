package net.minecraft.client.option;

public abstract class KeyBinding {
    private boolean pressed;
    private int timesPressed;
    public native boolean matchesKey(int keyCode, int scanCode);
    public native boolean matchesMouse(int code);
    public static native void unpressAll();
}
