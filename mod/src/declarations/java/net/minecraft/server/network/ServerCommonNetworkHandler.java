package net.minecraft.server.network;

import net.minecraft.network.listener.ServerCommonPacketListener;
import net.minecraft.network.packet.Packet;
import net.minecraft.network.packet.c2s.common.CommonPongC2SPacket;

public abstract class ServerCommonNetworkHandler implements ServerCommonPacketListener {
    public native void enableFlush();
    public native void onPong(CommonPongC2SPacket packet);
    public native void sendPacket(Packet<?> packet);
}
