package net.minecraft.network.packet;

import net.minecraft.network.listener.PacketListener;

public interface Packet<T extends PacketListener> {}
