package demoreel.core.play;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Twenty ticks a second, for steps that a person takes part in. */
final class Pace {
    static final long TICK = TimeUnit.MILLISECONDS.toNanos(50);
    /** Ticks catch up after a delay up to this long. A longer delay counts as a pause. */
    private static final long LATEST = 2 * TICK;

    private final LongSupplier clock;
    private long next;

    Pace(LongSupplier clock) {
        this.clock = clock;
        this.next = clock.getAsLong() - 2 * LATEST; // As after a pause.
    }

    /** Returns whether a tick is due, and if so counts it as run. */
    boolean takeTick() {
        long late = clock.getAsLong() - next;
        if (late < 0) {
            return false;
        }
        next += TICK + (late > LATEST ? late : 0);
        return true;
    }

    /** How much of the time from the last tick to the next has passed, from 0 to 1. */
    float progress() {
        return Math.clamp(1 + (float) (clock.getAsLong() - next) / TICK, 0f, 1f);
    }
}
