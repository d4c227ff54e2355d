package demoreel.fake;

import demoreel.core.play.Input;
import demoreel.core.play.Lockstep;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/** The fake game's own thread, which draws frames and hears the window's events between them. */
public final class Window implements AutoCloseable {
    private static final long NANOS_BETWEEN_FRAMES = 1_000_000;

    public final FakeGame game = new FakeGame();
    public final Input input = new Input();
    public final Lockstep lockstep = new Lockstep(game, input, System::nanoTime);
    private final Queue<Runnable> events = new ConcurrentLinkedQueue<>();
    private volatile boolean open = true;

    public Window() {
        Thread.ofPlatform().daemon().start(this::loop);
    }

    /** Runs the work on the game's thread, and waits for it. */
    public void happen(Runnable event) {
        CompletableFuture.runAsync(event, events::add).join();
    }

    @Override
    public void close() {
        open = false;
    }

    private void loop() {
        while (open) {
            lockstep.frame();
            for (Runnable event = events.poll(); event != null; event = events.poll()) {
                event.run();
            }
            LockSupport.parkNanos(NANOS_BETWEEN_FRAMES);
        }
    }
}
