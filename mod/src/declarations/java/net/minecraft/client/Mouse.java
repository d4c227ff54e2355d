package net.minecraft.client;

public abstract class Mouse {
    private double x;
    private double y;
    public native double getX();
    public native double getY();
    public native boolean isCursorLocked();
    public native void lockCursor();
    private native void onCursorPos(long window, double x, double y);
    private native void onMouseButton(long window, int button, int action, int mods);
    private native void onMouseScroll(long window, double horizontal, double vertical);
    public native void tick();
    public native void unlockCursor();
}
