package net.minecraft.server.network;

public abstract class ServerPlayNetworkHandler extends ServerCommonNetworkHandler {
    public ChunkDataSender chunkDataSender;
}
