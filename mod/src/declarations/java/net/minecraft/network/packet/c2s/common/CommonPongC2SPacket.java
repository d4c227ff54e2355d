package net.minecraft.network.packet.c2s.common;

import net.minecraft.network.listener.ServerCommonPacketListener;
import net.minecraft.network.packet.Packet;

public class CommonPongC2SPacket implements Packet<ServerCommonPacketListener> {
    public CommonPongC2SPacket(int parameter) {}
    public native int getParameter();
}
