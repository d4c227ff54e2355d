package net.minecraft.client.network;

import net.minecraft.network.ClientConnection;

public abstract class ClientPlayNetworkHandler extends ClientCommonNetworkHandler {
    public native ClientConnection getConnection();
}
