package net.minecraft.network.packet.s2c.play;

import net.minecraft.network.listener.PacketListener;
import net.minecraft.network.packet.Packet;
import net.minecraft.util.math.BlockPos;
import net.minecraft.world.BlockView;

public class BlockUpdateS2CPacket implements Packet<PacketListener> {
    public BlockUpdateS2CPacket(BlockView world, BlockPos pos) {}
}
