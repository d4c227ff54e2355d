package demoreel.fabric;

import demoreel.core.game.Undo;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import net.minecraft.block.Block;
import net.minecraft.block.BlockState;
import net.minecraft.block.entity.BlockEntity;
import net.minecraft.entity.Entity;
import net.minecraft.nbt.NbtCompound;
import net.minecraft.network.packet.s2c.play.BlockUpdateS2CPacket;
import net.minecraft.server.MinecraftServer;
import net.minecraft.server.network.ServerPlayerEntity;
import net.minecraft.server.world.ServerWorld;
import net.minecraft.util.math.BlockPos;
import net.minecraft.world.BlockView;

/** The blocks that have changed, and the entities that have appeared, since the game was frozen. */
public final class Changes {
    private static final int MOST_BLOCKS = 1_000_000;
    /** These flags tell the client of a change, but no neighbour reacts and nothing drops. */
    private static final int QUIETLY =
            Block.NOTIFY_LISTENERS | Block.FORCE_STATE | Block.SKIP_DROPS;

    private record Spot(ServerWorld world, BlockPos pos) {}

    /** The contents, such as a chest's, may be null. */
    private record Original(BlockState state, NbtCompound contents) {}

    /**
     * The tag marks new entities, and stays on them even in a saved chunk. Only the server's thread
     * uses the other fields.
     */
    private record Log(Undo<Spot, Original> blocks, Set<Spot> unsent, String tag) {}

    private volatile Log log;

    public void blockWillChange(ServerWorld world, BlockView chunk, BlockPos pos) {
        Log now = log;
        if (now != null && world.getServer().isOnThread()) {
            Spot spot = new Spot(world, pos.toImmutable());
            now.unsent.add(spot);
            now.blocks.note(spot, () -> original(world, chunk, pos));
        }
    }

    /**
     * Saves the contents of a container that is about to be used, because emptying it changes no
     * block. Saves its neighbours too, since one may be the other half of a large chest.
     */
    public void blockWillBeUsed(ServerWorld world, BlockPos pos) {
        for (BlockPos near : List.of(pos, pos.north(), pos.south(), pos.east(), pos.west())) {
            if (log != null && world.getBlockEntity(near) != null) {
                blockWillChange(world, world, near);
            }
        }
    }

    public void entityWillAppear(Entity entity) {
        Log now = log;
        if (now != null) {
            entity.addCommandTag(now.tag);
        }
    }

    void start() {
        log = new Log(new Undo<>(MOST_BLOCKS), new HashSet<>(), "demoreel." + UUID.randomUUID());
    }

    void stop() {
        log = null;
    }

    void undo(MinecraftServer server) {
        log.blocks.undo(Changes::restore);
        List<Entity> all = new ArrayList<>();
        server.getWorlds().forEach(world -> world.iterateEntities().forEach(all::add));
        all.stream().filter(one -> one.getCommandTags().contains(log.tag)).forEach(Entity::discard);
    }

    /** The game itself sends changed blocks only in a tick. */
    void send(ServerPlayerEntity player) {
        for (Spot spot : List.copyOf(log.unsent)) {
            if (spot.world == player.getServerWorld()) {
                player.networkHandler.sendPacket(new BlockUpdateS2CPacket(spot.world, spot.pos));
            }
        }
        markSent();
    }

    void markSent() {
        log.unsent.clear();
    }

    private static Original original(ServerWorld world, BlockView chunk, BlockPos pos) {
        BlockEntity entity = chunk.getBlockEntity(pos);
        return new Original(
                chunk.getBlockState(pos),
                entity == null ? null : entity.createNbt(world.getRegistryManager()));
    }

    private static void restore(Spot spot, Original original) {
        ServerWorld world = spot.world;
        world.removeBlockEntity(spot.pos); // Else a chest would spill what it holds.
        world.setBlockState(spot.pos, original.state, QUIETLY);
        BlockEntity entity = world.getBlockEntity(spot.pos); // This makes an empty one.
        if (entity != null && original.contents != null) {
            entity.read(original.contents, world.getRegistryManager());
            entity.markDirty();
        }
    }
}
