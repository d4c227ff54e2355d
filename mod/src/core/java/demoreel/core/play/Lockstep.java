package demoreel.core.play;

import static demoreel.core.Refusal.Code.COMMAND_FAILED;
import static demoreel.core.Refusal.Code.GAME_FAILED;
import static demoreel.core.Refusal.Code.NO_EPISODE;
import static demoreel.core.Refusal.Code.NO_WORLD;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import demoreel.core.Refusal;
import demoreel.core.game.Cursor;
import demoreel.core.game.EpisodeKey;
import demoreel.core.game.Game;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes requests from a connection's thread, and carries them out on the game's thread.
 *
 * <p>The game runs freely until a reset freezes it. After that, only this class ticks it. The game
 * is unfrozen by {@link #release}, by the player's leaving the world, or by a failure.
 */
public final class Lockstep {
    private static final Logger LOG = LoggerFactory.getLogger(Lockstep.class);
    /** The longest that the window goes without a frame, and so without its events. */
    static final long SLICE = MILLISECONDS.toNanos(50);
    /**
     * How long to wait for the next request before drawing, since drawing waits for the monitor.
     */
    private static final long LINGER = MILLISECONDS.toNanos(5);

    private final BlockingQueue<Job<?>> jobs = new LinkedBlockingQueue<>();
    private final Game game;
    private final Input input;
    private final LongSupplier clock;
    private volatile long lastSignOfLife;
    private Job<?> job;
    private Episode episode; // The game is frozen exactly when there is one.
    private boolean listening;

    /** The clock is in nanoseconds. */
    public Lockstep(Game game, Input input, LongSupplier clock) {
        this.game = game;
        this.input = input;
        this.clock = clock;
        this.lastSignOfLife = clock.getAsLong();
    }

    // Any thread may call these. A request whose future is cancelled goes no further.

    public Future<Transition> reset(Start start) {
        return submit(true, () -> {
            requireWorld();
            input.takeEpisodeKeys(); // They were meant for the last episode.
            boolean free = episode == null;
            episode = new Episode(game, input, clock, start);
            if (free) {
                game.freeze();
            }
            return episode.begin();
        });
    }

    public Future<Transition.Stepped> step(Controls action, int frameSkip, Mode mode) {
        return submit(true, () -> {
            Plan<Transition.Stepped> plan = running().step(action, frameSkip, mode);
            listening = mode != Mode.AGENT;
            return plan;
        });
    }

    public Future<Void> command(String command) {
        return submit(true, () -> running().command(command));
    }

    public Future<Void> check(String command) {
        return submit(false, () -> {
            requireWorld();
            return Plan.withNoResult().then(() -> Commands.check(game, command));
        });
    }

    public Future<Transition> observe() {
        return submit(true, () -> running().observe());
    }

    public Future<List<EpisodeKey>> keys(String notice) {
        return submit(false, () -> {
            running();
            game.show(notice);
            return new Plan<>(input::takeEpisodeKeys);
        });
    }

    public Future<Void> release() {
        return submit(false, () -> Plan.withNoResult().then(this::free));
    }

    /** How long the game's thread has not been heard from. */
    public Duration silence() {
        return Duration.ofNanos(clock.getAsLong() - lastSignOfLife);
    }

    // Only the game's thread may call these.

    /** Call this before drawing each frame of the window. */
    public void frame() {
        long began = clock.getAsLong();
        lastSignOfLife = began;
        if (episode != null && !game.inWorld()) {
            leaveWorld();
        }
        job = job == null ? jobs.poll() : job;
        while (job != null && job.advance()) {
            lastSignOfLife = clock.getAsLong();
            boolean timeLeft = lastSignOfLife - began < SLICE;
            if (job.reply.isDone()) {
                job = timeLeft ? linger() : null;
            }
            if (!timeLeft) {
                return;
            }
        }
    }

    /** Call this as the world is about to close, since a frozen server would never notice. */
    public void leaveWorld() {
        if (episode != null && job != null && job.plan != null) {
            job.reply.completeExceptionally(noWorld());
        }
        free();
    }

    public boolean frozen() {
        return episode != null;
    }

    /** Whether the last step was one that the person could take part in. */
    public boolean listening() {
        return listening;
    }

    public Cursor cursor() {
        return episode == null ? Cursor.CENTRE : episode.cursor();
    }

    /** How much of the last tick's motion the window should show, from 0 to 1. */
    public float tickProgress() {
        return episode == null ? 1 : episode.tickProgress();
    }

    private <T> Future<T> submit(boolean pausable, Supplier<Plan<T>> planner) {
        Job<T> added = new Job<>(pausable, planner);
        jobs.add(added);
        return added.reply;
    }

    private Job<?> linger() {
        try {
            return jobs.poll(episode == null ? 0 : LINGER, NANOSECONDS);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            return null;
        }
    }

    private Episode running() {
        requireWorld();
        if (episode == null) {
            throw NO_EPISODE.because("No episode is running. Send a reset first.");
        }
        return episode;
    }

    private void requireWorld() {
        if (!game.inWorld()) {
            throw noWorld();
        }
    }

    private static Refusal noWorld() {
        return NO_WORLD.because("Open a single-player world before using the bridge, "
                + "and do not open it to LAN.");
    }

    private void free() {
        if (episode == null) {
            return;
        }
        episode = null;
        listening = false;
        input.releaseAll();
        try {
            game.putBack();
        } catch (RuntimeException failure) {
            LOG.error("The world could not be put back as it was.", failure);
        } finally {
            game.thaw();
        }
    }

    private final class Job<T> {
        final CompletableFuture<T> reply = new CompletableFuture<>();
        private final boolean pausable;
        private final Supplier<Plan<T>> planner;
        private Plan<T> plan;

        Job(boolean pausable, Supplier<Plan<T>> planner) {
            this.pausable = pausable;
            this.planner = planner;
        }

        /** Does the next stage of the work. Returns false if it must wait for the next frame. */
        boolean advance() {
            try {
                return tryToAdvance();
            } catch (Refusal refusal) {
                if (refusal.code() != COMMAND_FAILED || episode == null || !episode.begun()) {
                    free();
                }
                reply.completeExceptionally(refusal);
            } catch (RuntimeException failure) {
                LOG.error("A request failed.", failure);
                free();
                reply.completeExceptionally(GAME_FAILED.because(
                        "The game threw %s. Its log has more. Reset to go on.", failure));
            }
            return true;
        }

        private boolean tryToAdvance() {
            if (reply.isDone()) {
                return true;
            }
            if (pausable && episode != null && game.paused()) {
                return false;
            }
            if (plan == null) {
                plan = planner.get();
            }
            if (!plan.finished()) {
                return plan.advance();
            }
            reply.complete(plan.result());
            return true;
        }
    }
}
