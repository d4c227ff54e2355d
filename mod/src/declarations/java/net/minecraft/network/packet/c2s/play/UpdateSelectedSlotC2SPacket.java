package net.minecraft.network.packet.c2s.play;

import net.minecraft.network.listener.PacketListener;
import net.minecraft.network.packet.Packet;

public class UpdateSelectedSlotC2SPacket implements Packet<PacketListener> {
    public UpdateSelectedSlotC2SPacket(int selectedSlot) {}
}
