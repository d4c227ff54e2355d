package net.minecraft.network.listener;

public interface PacketListener {}
