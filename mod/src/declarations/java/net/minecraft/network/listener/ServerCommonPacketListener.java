package net.minecraft.network.listener;

public interface ServerCommonPacketListener extends PacketListener {}
