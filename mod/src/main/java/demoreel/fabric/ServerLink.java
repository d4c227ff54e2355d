package demoreel.fabric;

import static demoreel.core.Refusal.Code.GAME_FAILED;
import static demoreel.core.Refusal.Code.NO_WORLD;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import net.minecraft.client.MinecraftClient;
import net.minecraft.network.packet.c2s.common.CommonPongC2SPacket;
import net.minecraft.network.packet.s2c.common.CommonPingS2CPacket;
import net.minecraft.server.MinecraftServer;
import net.minecraft.server.network.ServerPlayerEntity;

/**
 * Runs work on the integrated server's thread while the client's thread waits.
 *
 * <p>Even in single player, client and server exchange packets, which other threads carry. Packets
 * keep their order, so each side sends a marker after its other packets. Once the marker has
 * arrived, so have the other packets.
 */
public final class ServerLink {
    private static final int MILLIS_BETWEEN_LOOKS = 100;
    private static final int MOST_LOOKS = 600;
    /** How long a tick may spend on saving and unloading chunks. */
    private static final long SPARE_NANOS = MILLISECONDS.toNanos(2);

    private record Trip(int mark, CompletableFuture<Void> there, CompletableFuture<Void> back) {
        Trip(int mark) {
            this(mark, new CompletableFuture<>(), new CompletableFuture<>());
        }
    }

    private final MinecraftClient client;
    private volatile Trip trip = new Trip(Integer.MIN_VALUE);
    private volatile boolean frozen;
    private boolean ticking; // The server's thread alone uses this.

    ServerLink(MinecraftClient client) {
        this.client = client;
    }

    /** The server's loop goes on, to run our work and to load chunks. It only skips its ticks. */
    public boolean skipsTick() {
        return frozen && !ticking;
    }

    public boolean markReachedServer(int mark) {
        return mark == trip.mark && trip.there.complete(null);
    }

    public boolean markReachedClient(int mark) {
        return mark == trip.mark && trip.back.complete(null);
    }

    void setFrozen(boolean frozen) {
        this.frozen = frozen;
    }

    boolean connected() {
        return client.player != null
                && client.getServer() != null
                && !client.getServer().isStopped()
                && client.player.networkHandler.getConnection().isOpen();
    }

    /** Call this from within {@link #run}. */
    void tick(ServerPlayerEntity player) {
        long deadline = System.nanoTime() + SPARE_NANOS;
        ticking = true;
        try {
            player.server.tick(() -> System.nanoTime() - deadline < 0);
        } finally {
            ticking = false;
            // A tick holds packets back until it ends. If the tick threw, no marker would arrive.
            player.networkHandler.enableFlush();
        }
    }

    void run(Consumer<ServerPlayerEntity> work) {
        call(player -> {
            work.accept(player);
            return null;
        });
    }

    <T> T call(Function<ServerPlayerEntity, T> work) {
        requireConnection();
        MinecraftServer server = client.getServer();
        UUID id = client.player.getUuid();
        Trip now = new Trip(trip.mark + 1);
        trip = now;
        client.player.networkHandler.sendPacket(new CommonPongC2SPacket(now.mark));
        await(now.there);
        T result = await(server.submit(() -> {
            ServerPlayerEntity player = server.getPlayerManager().getPlayer(id);
            T made = work.apply(player);
            player.networkHandler.sendPacket(new CommonPingS2CPacket(now.mark));
            return made;
        }));
        await(now.back);
        while (client.runTask()) {
            // Each task applies one of the server's packets.
        }
        requireConnection();
        return result;
    }

    private <T> T await(Future<T> work) {
        for (int looks = 0; looks < MOST_LOOKS; looks++) {
            try {
                return work.get(MILLIS_BETWEEN_LOOKS, MILLISECONDS);
            } catch (TimeoutException notYet) {
                requireConnection();
            } catch (ExecutionException failed) {
                throw new IllegalStateException(failed.getCause());
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
                break;
            }
        }
        throw GAME_FAILED.because("The game's server does not respond. Open the world again.");
    }

    private void requireConnection() {
        if (!connected()) {
            throw NO_WORLD.because("The world has closed. Open it again, and reset.");
        }
    }
}
