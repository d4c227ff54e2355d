package demoreel.core.play;

import static demoreel.core.Refusal.Code.GAME_FAILED;
import static demoreel.core.Refusal.Code.NO_EPISODE;
import static demoreel.core.Refusal.Code.NO_WORLD;
import static demoreel.core.play.Control.ATTACK;
import static demoreel.core.play.Control.MOVE_Z;
import static demoreel.core.play.Control.PITCH_DELTA;
import static demoreel.core.play.Controls.IDLE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import demoreel.core.game.Key;
import demoreel.fake.Terrain;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LockstepTest extends Bench {
    private static final Controls FORWARD = IDLE.with(MOVE_Z, 1);
    private static final Controls DIG = IDLE.with(PITCH_DELTA, 90).with(ATTACK);
    private static final Terrain.Cell UNDERFOOT = new Terrain.Cell(0, Terrain.GROUND - 1, 0);

    @ParameterizedTest
    @EnumSource
    void clientAndServerTakeTurnsForExactlyTheTicksAskedFor(Mode mode) {
        assertEquals(0, reset().tick());
        long client = game.clientTicks;
        long server = game.serverTicks;
        List<Long> clientAtServersTick = new ArrayList<>();
        game.duringTick = () -> clientAtServersTick.add(game.clientTicks - client);
        assertEquals(3, step(FORWARD, 3, mode).transition().tick());
        frames(100);
        assertEquals(List.of(1L, 2L, 3L), clientAtServersTick);
        assertEquals(List.of(client + 3, server + 3), List.of(game.clientTicks, game.serverTicks));
    }

    @Test
    void aTickThatNobodyAskedForIsReported() {
        reset();
        game.tickClient();
        String why = assertRefused(GAME_FAILED, lockstep.step(IDLE, 2, Mode.AGENT));
        assertTrue(why.contains("client ran 3 ticks and its server 2"), why);
    }

    @Test
    void aLongStepLetsTheWindowDraw() {
        reset();
        game.duringTick = () -> now += Lockstep.SLICE / 5;
        long before = game.clientTicks;
        var step = lockstep.step(IDLE, 1000, Mode.AGENT);
        frames(1);
        assertEquals(before + 5, game.clientTicks);
        assertEquals(1000, finish(step).transition().tick());
    }

    @Test
    void aPersonsStepsKeepTimeAndDoNotHurryAfterAPause() {
        reset();
        List<Long> times = new ArrayList<>();
        game.duringTick = () -> times.add(now);
        step(IDLE, 2, Mode.HUMAN);
        frames(300);
        times.clear();
        step(IDLE, 2, Mode.HUMAN);
        step(IDLE, 3, Mode.DAGGER);
        assertEquals(5, times.size());
        for (int tick = 0; tick < times.size(); tick++) {
            assertEquals(tick * Pace.TICK, times.get(tick) - times.getFirst());
        }
        assertEquals(0, lockstep.tickProgress());
        frames(2);
        assertEquals(0.4, lockstep.tickProgress(), 1e-6);
    }

    @Test
    void theMenuHoldsAStepButNotARelease() {
        reset();
        game.paused = true;
        var step = lockstep.step(IDLE, 2, Mode.AGENT);
        assertWaits(step);
        game.paused = false;
        assertEquals(2, finish(step).transition().tick());
        game.paused = true;
        finish(lockstep.release());
        assertFalse(game.frozen);
    }

    @Test
    void onlyAPersonsStepWaitsForTheFocus() {
        game.focused = false;
        reset();
        step(IDLE, 1, Mode.AGENT);
        assertFalse(lockstep.listening());
        step(IDLE, 1, Mode.DAGGER);
        assertTrue(lockstep.listening());
        var step = lockstep.step(IDLE, 1, Mode.HUMAN);
        assertWaits(step);
        game.focused = true;
        assertEquals(3, finish(step).transition().tick());
    }

    @Test
    void aStepThatIsGivenUpGoesNoFurther() {
        reset();
        var step = lockstep.step(FORWARD, 100, Mode.DAGGER);
        frames(10);
        step.cancel(false);
        long ticks = game.clientTicks;
        frames(100);
        assertEquals(ticks, game.clientTicks);
    }

    @Test
    void aReleaseFreesTheKeysAndPutsAllBack() {
        player.slots[3] = 5;
        assertEquals(0, reset().snapshot().inventory().stacks().get(3).count());
        step(DIG, 15);
        assertEquals(Set.of(Key.ATTACK), player.down);
        finish(lockstep.release());
        assertFalse(game.frozen);
        assertEquals(Set.of(), player.down);
        assertTrue(game.terrain.solid(UNDERFOOT));
        assertEquals(5, player.slots[3]);
        assertRefused(NO_EPISODE, lockstep.observe());
    }

    @Test
    void aResetObeysItsSeedAndOptionsAndRestoresBlocks() {
        reset();
        step(DIG, 15);
        Transition kept = finish(lockstep.reset(new Start(9, 2, 2, true, List.of("time set 500"))));
        assertFalse(game.terrain.solid(UNDERFOOT));
        assertEquals(9, game.seed);
        assertEquals(500, kept.snapshot().around().dayTime());
        assertEquals(List.of(), kept.events());
        reset();
        assertTrue(game.terrain.solid(UNDERFOOT));
    }

    @Test
    void aResetWaitsForTheTerrainWithNoTickButNotForEver() {
        game.framesOfLoading = Integer.MAX_VALUE;
        var reset = lockstep.reset(START);
        assertWaits(reset);
        finish(reset);
        assertEquals(Episode.SETTLING_TICKS, game.clientTicks);
    }

    @Test
    void terrainThatBeganToLoadMustSeemDoneForSeveralFrames() {
        reset();
        game.framesOfLoading = 0;
        finish(lockstep.observe());
        assertEquals(-1, game.framesOfLoading);
        game.framesOfLoading = 2; // As after a teleport.
        finish(lockstep.observe());
        assertEquals(-Episode.CALM_FRAMES, game.framesOfLoading);
    }

    @Test
    void theTitleScreenIsRefused() {
        game.inWorld = false;
        String why = assertRefused(NO_WORLD, lockstep.reset(START));
        assertTrue(why.startsWith("Open a single-player world"), why);
        assertRefused(NO_WORLD, lockstep.step(IDLE, 1, Mode.AGENT));
        assertRefused(NO_WORLD, lockstep.check("/time set day"));
        assertFalse(game.frozen);
    }

    @Test
    void leavingTheWorldInMidStepEndsTheEpisodeAtOnce() {
        reset();
        game.duringTick = () -> {
            lockstep.leaveWorld();
            assertFalse(game.frozen);
        };
        assertRefused(NO_WORLD, lockstep.step(IDLE, 5, Mode.AGENT));
        assertEquals(Episode.SETTLING_TICKS + 1, game.clientTicks);
        assertRefused(NO_EPISODE, lockstep.step(IDLE, 5, Mode.AGENT));
    }

    @Test
    void quittingFromTheMenuAnswersTheStepThatWaits() {
        reset();
        game.paused = true;
        var step = lockstep.step(IDLE, 1, Mode.HUMAN);
        assertWaits(step);
        game.inWorld = false;
        assertRefused(NO_WORLD, step);
        assertFalse(game.frozen);
    }

    @Test
    void aGameThatThrowsIsFreedAndCanBeReset() {
        reset();
        game.duringTick = () -> {
            throw new IllegalStateException("100% broken");
        };
        String why = assertRefused(GAME_FAILED, lockstep.step(IDLE, 1, Mode.AGENT));
        assertTrue(why.contains("100% broken"), why);
        assertFalse(game.frozen);
        game.duringTick = () -> {};
        reset();
        assertEquals(1, step(IDLE, 1).tick());
    }
}
