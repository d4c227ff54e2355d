package demoreel.fake;

import demoreel.core.game.Deed;
import demoreel.core.game.Game;
import demoreel.core.game.Picture;
import demoreel.core.game.Place;
import demoreel.core.game.Player;
import demoreel.core.game.Snapshot;
import demoreel.core.wire.Greeting;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Stands in for the adapter and the game behind it. Tests set and read its fields. */
public final class FakeGame implements Game {
    public static final long WORLD_SEED = -42;
    public static final Greeting GREETING = new Greeting("0.0.0", "fake", () -> List.of(
            new Greeting.Item("minecraft:air", 64), new Greeting.Item(FakePlayer.DIRT, 64)));
    private static final int WIDTH = 160;
    private static final int HEIGHT = 90;

    public final Terrain terrain = new Terrain();
    public final FakePlayer player = new FakePlayer();
    public volatile boolean inWorld = true;
    public volatile boolean paused;
    public volatile boolean focused = true;
    public volatile boolean frozen;
    public volatile String notice = "";
    public volatile long clientTicks;
    public volatile long serverTicks = 1000;
    public volatile Runnable duringTick = () -> {};
    public int framesOfLoading;
    public long seed;
    long time;
    boolean raining;
    private final FakeConsole console = new FakeConsole(this);
    private int[] belongings;

    @Override
    public boolean inWorld() {
        return inWorld;
    }

    @Override
    public boolean paused() {
        return paused;
    }

    @Override
    public boolean focused() {
        return focused;
    }

    @Override
    public void show(String notice) {
        this.notice = notice;
    }

    @Override
    public void freeze() {
        belongings = player.slots;
        frozen = true;
    }

    @Override
    public void putBack() {
        if (inWorld) {
            renew(seed, false);
            player.slots = belongings;
        }
    }

    @Override
    public void thaw() {
        player.hold(Set.of(), Set.of());
        frozen = false;
    }

    @Override
    public void renew(long seed, boolean keepWorld) {
        this.seed = seed;
        player.renew();
        if (!keepWorld) {
            terrain.restore();
            time = 0;
            raining = false;
        }
    }

    @Override
    public boolean catchUp() {
        return framesOfLoading-- <= 0;
    }

    @Override
    public void tickClient() {
        clientTicks++;
        player.tick(terrain);
    }

    @Override
    public void tickServer() {
        serverTicks++;
        time++;
        duringTick.run();
    }

    @Override
    public Optional<Complaint> run(String command) {
        return console.take(command, true);
    }

    @Override
    public Optional<Complaint> check(String command) {
        return console.take(command, false);
    }

    /** There is always a desert 100 blocks to the east. */
    @Override
    public Optional<Place> findBiome(String name, Place from) {
        return Optional.of(new Place(from.x() + 100, from.y(), from.z()))
                .filter(to -> name.equals("desert"));
    }

    @Override
    public Player player() {
        return player;
    }

    @Override
    public List<Deed> deeds() {
        List<Deed> taken = new ArrayList<>(player.deeds);
        player.deeds.clear();
        return taken;
    }

    @Override
    public Snapshot look() {
        List<Snapshot.Stack> stacks = IntStream
                .concat(Arrays.stream(player.slots), IntStream.of(player.onCursor))
                .mapToObj(count -> count == 0
                        ? new Snapshot.Stack(0, "minecraft:air", 0)
                        : new Snapshot.Stack(1, FakePlayer.DIRT, count))
                .toList();
        return new Snapshot(
                new Snapshot.Ticks(clientTicks, serverTicks),
                WORLD_SEED,
                new Snapshot.Vitals(player.health, 20, 20, 0, 300, 0, 0, false),
                player.body.pose(),
                new Snapshot.Inventory(stacks, player.slot()),
                new Snapshot.Surroundings(time, raining, 15, true, false, List.of()));
    }

    /** Blue sky over green ground, and a white mark for the chosen slot along the bottom. */
    @Override
    public Picture draw() {
        int[] pixels = new int[WIDTH * HEIGHT];
        int horizon = (int) (HEIGHT * (0.5 + player.body.pitch / 180));
        Arrays.fill(pixels, 0, horizon * WIDTH, 0xFF208020);
        Arrays.fill(pixels, horizon * WIDTH, pixels.length, 0xFFFFA060);
        for (int row = 0; row < HEIGHT / 10; row++) {
            int left = row * WIDTH + player.slot() * WIDTH / 9;
            Arrays.fill(pixels, left, left + WIDTH / 9, 0xFFFFFFFF);
        }
        return new Picture(WIDTH, HEIGHT, pixels);
    }
}
