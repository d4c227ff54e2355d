package net.minecraft.network.packet.s2c.play;

import net.minecraft.network.listener.PacketListener;
import net.minecraft.network.packet.Packet;

public class GameStateChangeS2CPacket implements Packet<PacketListener> {
    public static GameStateChangeS2CPacket.Reason RAIN_GRADIENT_CHANGED;
    public static GameStateChangeS2CPacket.Reason THUNDER_GRADIENT_CHANGED;
    public GameStateChangeS2CPacket(GameStateChangeS2CPacket.Reason reason, float value) {}

    public abstract static class Reason {}
}
