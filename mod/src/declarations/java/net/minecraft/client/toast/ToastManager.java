package net.minecraft.client.toast;

public abstract class ToastManager {
    public native void clear();
}
