package net.minecraft.client.util;

public abstract class InputUtil {
    public static int GLFW_KEY_LEFT_SHIFT;
    public static native boolean isKeyPressed(long handle, int code);
}
