package net.minecraft.client.network;

import net.minecraft.network.listener.ClientCommonPacketListener;
import net.minecraft.network.packet.Packet;
import net.minecraft.network.packet.s2c.common.CommonPingS2CPacket;

public abstract class ClientCommonNetworkHandler implements ClientCommonPacketListener {
    public native void onPing(CommonPingS2CPacket packet);
    public native void sendPacket(Packet<?> packet);
}
