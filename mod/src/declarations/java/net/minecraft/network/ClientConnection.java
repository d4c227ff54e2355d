package net.minecraft.network;

public abstract class ClientConnection {
    public native boolean isOpen();
}
