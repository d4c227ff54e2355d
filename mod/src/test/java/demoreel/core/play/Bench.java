package demoreel.core.play;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import demoreel.core.Refusal;
import demoreel.fake.FakeGame;
import demoreel.fake.FakePlayer;
import java.util.List;
import java.util.concurrent.Future;

/** The lockstep on the test's own thread, with a clock that moves 10 ms a frame. */
class Bench {
    static final long FRAME = MILLISECONDS.toNanos(10);
    static final Start START = new Start(7, 64, 48, false, List.of());

    final FakeGame game = new FakeGame();
    final FakePlayer player = game.player;
    final Input input = new Input();
    long now;
    final Lockstep lockstep = new Lockstep(game, input, () -> now);

    void frames(int count) {
        for (int frame = 0; frame < count; frame++) {
            now += FRAME;
            lockstep.frame();
        }
    }

    <T> T finish(Future<T> work) {
        return done(work).resultNow();
    }

    String assertRefused(Refusal.Code code, Future<?> work) {
        Refusal refusal = (Refusal) done(work).exceptionNow();
        assertEquals(code, refusal.code());
        return refusal.getMessage();
    }

    void assertWaits(Future<?> work) {
        long ticks = game.clientTicks;
        frames(100);
        assertFalse(work.isDone());
        assertEquals(ticks, game.clientTicks);
    }

    Transition reset() {
        return finish(lockstep.reset(START));
    }

    Transition step(Controls action, int ticks) {
        return step(action, ticks, Mode.AGENT).transition();
    }

    Transition.Stepped step(Controls action, int ticks, Mode mode) {
        return finish(lockstep.step(action, ticks, mode));
    }

    void command(String command) {
        finish(lockstep.command(command));
    }

    private <T> Future<T> done(Future<T> work) {
        for (int frame = 0; frame < 5000 && !work.isDone(); frame++) {
            frames(1);
        }
        assertTrue(work.isDone());
        return work;
    }
}
