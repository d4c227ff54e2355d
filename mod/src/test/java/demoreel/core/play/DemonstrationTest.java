package demoreel.core.play;

import static demoreel.core.play.Control.ATTACK;
import static demoreel.core.play.Control.DROP;
import static demoreel.core.play.Control.HOTBAR_SLOT;
import static demoreel.core.play.Control.INVENTORY;
import static demoreel.core.play.Control.JUMP;
import static demoreel.core.play.Control.MOVE_X;
import static demoreel.core.play.Control.MOVE_Z;
import static demoreel.core.play.Control.PRIMARY_CLICK;
import static demoreel.core.play.Control.SECONDARY_CLICK;
import static demoreel.core.play.Control.SNEAK;
import static demoreel.core.play.Control.YAW_DELTA;
import static demoreel.core.play.Controls.IDLE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import demoreel.core.game.Key;
import demoreel.fake.FakePlayer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DemonstrationTest extends Bench {
    private static final Controls POLICY = IDLE.with(MOVE_Z, 1).with(YAW_DELTA, 20);

    @BeforeEach
    void begin() {
        reset();
    }

    private void tap(Key key) {
        input.press(key);
        input.release(key);
    }

    private Controls play(int ticks) {
        Transition.Stepped step = step(POLICY, ticks, Mode.HUMAN);
        assertTrue(step.byHuman());
        return step.executed();
    }

    @Test
    void aTapWithinAFrameActsAndIsLabelledInThatStepAlone() {
        player.facesMob = true;
        var step = lockstep.step(IDLE, 4, Mode.HUMAN);
        frames(7);
        tap(Key.ATTACK);
        assertEquals(IDLE.with(ATTACK), finish(step).executed());
        assertEquals(1, player.blows);
        assertEquals(IDLE, play(4));
    }

    @Test
    void aTurnShowsInTheNextFrameAndIsLabelledInTheStepThatItChanged() {
        var step = lockstep.step(IDLE, 4, Mode.HUMAN);
        for (int turns = 1; turns <= 8; turns++) {
            input.turn(1.5, 0);
            frames(1);
            assertEquals(1.5 * turns, player.body.yaw);
        }
        assertEquals(IDLE.with(YAW_DELTA, 12), finish(step).executed());
        input.turn(5, 0);
        frames(3);
        assertEquals(12, player.body.yaw);
        assertEquals(IDLE.with(YAW_DELTA, 5), play(1));
    }

    @Test
    void heldKeysLastAndOppositeOnesCancel() {
        List.of(Key.FORWARD, Key.BACK, Key.LEFT).forEach(input::press);
        assertEquals(IDLE.with(MOVE_X, -1), play(1));
        input.release(Key.FORWARD);
        assertEquals(IDLE.with(MOVE_X, -1).with(MOVE_Z, -1), play(1));
    }

    @Test
    void theWheelWrapsAndItsFractionsAddUp() {
        input.scroll(-0.6);
        assertEquals(IDLE, play(1));
        input.scroll(-0.6);
        input.scroll(-1);
        assertEquals(IDLE.with(HOTBAR_SLOT, 7), play(1));
    }

    @Test
    void whatOneStepCannotSayWaitsForTheNext() {
        player.slots[9] = 8;
        input.drop();
        input.drop();
        input.toggleInventory();
        input.point(FakePlayer.over(9));
        input.click(true);
        input.point(FakePlayer.over(20));
        input.click(false);
        assertEquals(IDLE.with(DROP), play(4));
        assertEquals(IDLE.with(DROP), play(4));
        assertEquals(IDLE.with(INVENTORY), play(4));
        assertTrue(play(4).has(PRIMARY_CLICK));
        assertEquals(FakePlayer.over(9), lockstep.cursor());
        assertTrue(play(4).has(SECONDARY_CLICK));
        assertEquals(List.of(0, 1, 7), List.of(player.slots[9], player.slots[20], player.onCursor));
    }

    @Test
    void sneakingAfterAScreenClosesDoesNotShiftTheClickBeforeIt() {
        step(IDLE.with(INVENTORY), 1);
        input.click(true);
        input.toggleInventory();
        input.press(Key.SNEAK);
        assertEquals(IDLE.with(PRIMARY_CLICK), play(1));
        assertEquals(IDLE.with(INVENTORY).with(SNEAK), play(1));
    }

    @Test
    void inputFromBeforeAResetIsDroppedButAKeyStaysDown() {
        tap(Key.JUMP);
        input.press(Key.RIGHT);
        input.turn(30, 0);
        input.drop();
        reset();
        assertEquals(IDLE.with(MOVE_X, 1), play(1));
    }

    @Test
    void inputCannotPileUpWithoutBound() {
        for (int presses = 0; presses < 10_000; presses++) {
            input.drop();
        }
        for (int steps = 0; steps < Input.MOST_GESTURES; steps++) {
            assertEquals(IDLE.with(DROP), play(1));
        }
        assertEquals(IDLE, play(1));
    }

    @Test
    void inAnAgentsStepThePersonHasNoEffectThenOrLater() {
        tap(Key.JUMP);
        input.turn(30, 0);
        assertFalse(step(IDLE, 1, Mode.AGENT).byHuman());
        assertEquals(Set.of(), player.down);
        assertEquals(IDLE, play(1));
    }

    @Test
    void thePolicysOwnActionsAreNeverATakeover() {
        Controls toggle = IDLE.with(INVENTORY);
        for (Controls action : List.of(POLICY, toggle, toggle, POLICY)) {
            Transition.Stepped step = step(action, 2, Mode.DAGGER);
            assertFalse(step.byHuman());
            assertEquals(action, step.executed());
        }
        assertEquals(40, player.body.yaw);
    }

    @Test
    void aTouchTakesTheWholeOfAStepThatThePolicyHasNotBegun() {
        step(IDLE, 1, Mode.DAGGER);
        var step = lockstep.step(POLICY, 2, Mode.DAGGER);
        frames(2);
        tap(Key.JUMP);
        assertTrue(finish(step).byHuman());
        assertEquals(IDLE.with(JUMP), finish(step).executed());
        assertEquals(0, player.body.yaw);
        assertFalse(step(POLICY, 2, Mode.DAGGER).byHuman());
    }

    @Test
    void aNudgeOfTheMouseTakesNothingOver() {
        step(IDLE, 1, Mode.DAGGER);
        input.turn(0.3, 0.15);
        assertFalse(step(POLICY, 2, Mode.DAGGER).byHuman());
        input.turn(1.5, 0);
        assertTrue(step(POLICY, 2, Mode.DAGGER).byHuman());
    }

    @Test
    void aTouchDuringThePolicysStepTakesTheNext() {
        var step = lockstep.step(POLICY, 4, Mode.DAGGER);
        frames(7);
        input.turn(3, 0);
        assertFalse(finish(step).byHuman());
        assertEquals(20, player.body.yaw);
        assertEquals(IDLE.with(YAW_DELTA, 3), step(POLICY, 4, Mode.DAGGER).executed());
    }

    /** In a longer step, a key may be down for only some ticks, so the path may differ. */
    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void theLabelsOfRandomPlayDoTheSameWhenAPolicySendsThem(int ticks) {
        Bench twin = new Bench();
        twin.reset();
        Arrays.setAll(player.slots, slot -> slot);
        Arrays.setAll(twin.player.slots, slot -> slot);
        Random random = new Random(ticks);
        for (int steps = 0; steps < 2000; steps++) {
            var step = lockstep.step(IDLE, ticks, Mode.HUMAN);
            while (!step.isDone()) {
                fidget(random);
                frames(1);
            }
            twin.step(step.resultNow().executed(), ticks);
            assertArrayEquals(player.slots, twin.player.slots);
            assertEquals(player.ui, twin.player.ui);
            assertEquals(player.slot(), twin.player.slot());
            assertEquals(player.body.yaw, twin.player.body.yaw);
            assertTrue(ticks > 1 || game.look().pose().equals(twin.game.look().pose()));
        }
    }

    private void fidget(Random random) {
        Key key = Key.values()[random.nextInt(Key.ATTACK.ordinal())];
        switch (random.nextInt(30)) {
            case 0 -> input.press(key);
            case 1, 2 -> input.release(key);
            case 3, 4 -> input.turn(random.nextInt(-9, 9), 0);
            case 5, 6, 7 -> input.point(FakePlayer.over(random.nextInt(9, 36)));
            case 8, 9 -> input.click(random.nextBoolean());
            case 10 -> input.select(random.nextInt(9));
            case 11 -> input.scroll(1);
            case 12 -> input.drop();
            case 13 -> input.toggleInventory();
            default -> {}
        }
    }
}
