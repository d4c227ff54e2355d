package net.minecraft.server.network;

public abstract class ChunkDataSender {
    public native void sendChunkBatches(ServerPlayerEntity player);
}
