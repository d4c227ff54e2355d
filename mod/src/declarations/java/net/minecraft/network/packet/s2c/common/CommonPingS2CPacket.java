package net.minecraft.network.packet.s2c.common;

import net.minecraft.network.listener.ClientCommonPacketListener;
import net.minecraft.network.packet.Packet;

public class CommonPingS2CPacket implements Packet<ClientCommonPacketListener> {
    public CommonPingS2CPacket(int parameter) {}
    public native int getParameter();
}
