package demoreel.core.play;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** A request's work, in stages of at most one tick. The window can be drawn between stages. */
final class Plan<T> {
    private final Deque<BooleanSupplier> stages = new ArrayDeque<>();
    private final Supplier<T> result;

    Plan(Supplier<T> result) {
        this.result = result;
    }

    static Plan<Void> withNoResult() {
        return new Plan<>(() -> null);
    }

    Plan<T> then(Runnable work) {
        return until(() -> {
            work.run();
            return true;
        });
    }

    /** Adds a stage that is tried once a frame, until it returns true. */
    Plan<T> until(BooleanSupplier stage) {
        return times(1, stage);
    }

    Plan<T> times(int count, BooleanSupplier stage) {
        stages.addAll(Collections.nCopies(count, stage));
        return this;
    }

    boolean finished() {
        return stages.isEmpty();
    }

    /** Tries the next stage. Returns false if it must wait for the next frame. */
    boolean advance() {
        boolean done = stages.getFirst().getAsBoolean();
        if (done) {
            stages.removeFirst();
        }
        return done;
    }

    T result() {
        return result.get();
    }
}
