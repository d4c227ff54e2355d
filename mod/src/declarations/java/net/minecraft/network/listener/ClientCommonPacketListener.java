package net.minecraft.network.listener;

public interface ClientCommonPacketListener extends PacketListener {}
