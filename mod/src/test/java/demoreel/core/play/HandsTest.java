package demoreel.core.play;

import static demoreel.core.play.Control.ATTACK;
import static demoreel.core.play.Control.CURSOR_X_DELTA;
import static demoreel.core.play.Control.CURSOR_Y_DELTA;
import static demoreel.core.play.Control.DROP;
import static demoreel.core.play.Control.HOTBAR_SLOT;
import static demoreel.core.play.Control.INVENTORY;
import static demoreel.core.play.Control.MOVE_X;
import static demoreel.core.play.Control.MOVE_Z;
import static demoreel.core.play.Control.PITCH_DELTA;
import static demoreel.core.play.Control.PRIMARY_CLICK;
import static demoreel.core.play.Control.SNEAK;
import static demoreel.core.play.Control.USE;
import static demoreel.core.play.Control.YAW_DELTA;
import static demoreel.core.play.Controls.IDLE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import demoreel.core.game.Cursor;
import demoreel.core.game.Key;
import demoreel.core.game.Ui;
import java.util.Arrays;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class HandsTest extends Bench {
    private static final Controls TO_SLOT_13 = IDLE.with(CURSOR_Y_DELTA, 0.05);

    @BeforeEach
    void begin() {
        reset();
    }

    @Test
    void aKeyIsDownOnlyBeyondAQuarter() {
        step(IDLE.with(MOVE_X, -0.26).with(MOVE_Z, 0.25), 1);
        assertEquals(Set.of(Key.LEFT), player.down);
    }

    @Test
    void aTurnAndADropHappenOnceAStepAndAfterTheSlotIsChosen() {
        player.slots[2] = 8;
        step(IDLE.with(YAW_DELTA, 10).with(HOTBAR_SLOT, 2).with(DROP), 4);
        assertEquals(10, player.body.yaw);
        assertEquals(7, player.slots[2]);
    }

    @Test
    void aHugeTurnDoesNotSwampLaterOnes() {
        step(IDLE.with(YAW_DELTA, 3e38).with(PITCH_DELTA, -3e38), 1);
        float yaw = player.body.yaw;
        step(IDLE.with(YAW_DELTA, 1), 1);
        assertEquals(yaw + 1, player.body.yaw, 1e-3);
        assertEquals(-90, player.body.pitch);
    }

    @Test
    void attackClicksAndWhileHeldStrikesEachTimeTheWeaponRecovers() {
        player.facesMob = true;
        step(IDLE.with(ATTACK), 1);
        assertEquals(1, player.blows);
        step(IDLE.with(ATTACK), 4);
        assertEquals(1, player.blows);
        step(IDLE.with(ATTACK), 8);
        assertEquals(3, player.blows);
    }

    @Test
    void aKeyHeldThroughTwoStepsIsStruckOnce() {
        player.slots[0] = 8;
        step(IDLE.with(PITCH_DELTA, 40).with(USE), 1);
        step(IDLE.with(USE), 1);
        assertEquals(7, player.slots[0]);
    }

    @Test
    void aContainerCanBeClosedAndTakesNoKeysOrTurns() {
        player.ui = Ui.CONTAINER;
        step(IDLE.with(MOVE_Z, 1).with(YAW_DELTA, 10), 1);
        assertEquals(Set.of(), player.down);
        assertEquals(0, player.body.yaw);
        assertEquals(Ui.GAME, step(IDLE.with(INVENTORY), 4).ui());
    }

    @Test
    void aClickComesAfterTheMoveAndSneakShiftsIt() {
        player.slots[13] = 6;
        step(IDLE.with(INVENTORY), 1);
        step(TO_SLOT_13.with(PRIMARY_CLICK).with(SNEAK), 4);
        assertEquals(6, player.slots[0]);
    }

    @Test
    void inAScreenTheHotbarAndDropActUnderTheCursor() {
        player.slots[4] = 6;
        step(IDLE.with(INVENTORY), 1);
        step(TO_SLOT_13.with(HOTBAR_SLOT, 4).with(DROP), 1);
        assertEquals(5, player.slots[13]);
        assertEquals(0, player.slot());
    }

    @Test
    void theCursorStaysInTheWindowShowsInTheFrameAndStartsInTheCentre() {
        byte[] without = step(IDLE, 1).frame().rgb();
        assertFalse(Arrays.equals(without, step(IDLE.with(INVENTORY), 1).frame().rgb()));
        step(IDLE.with(CURSOR_X_DELTA, 9).with(CURSOR_Y_DELTA, -9), 1);
        assertEquals(new Cursor(1, 0), lockstep.cursor());
        assertArrayEquals(without, step(IDLE.with(INVENTORY), 1).frame().rgb());
        assertTrue(step(IDLE.with(INVENTORY), 1).ui().isScreen());
        assertEquals(Cursor.CENTRE, lockstep.cursor());
    }
}
