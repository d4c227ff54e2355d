package demoreel.core.play;

import static demoreel.core.Refusal.Code.COMMAND_FAILED;
import static demoreel.core.play.Control.MOVE_Z;
import static demoreel.core.play.Controls.IDLE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandsTest extends Bench {
    @Test
    void onlyTickStepLetsTimePassAndThenWithIdleKeys() {
        reset();
        step(IDLE.with(MOVE_Z, 1), 1);
        double z = player.body.z;
        command(" give @s dirt 3\n");
        command("/tick step 5");
        assertEquals(6, finish(lockstep.observe()).tick());
        assertEquals(z, player.body.z);
        assertEquals(3, player.slots[0]);
    }

    @Test
    void theCommandsOfOlderTaskFilesWork() {
        reset();
        command("/replaceitem entity @s hotbar.2 minecraft:dirt 5");
        assertEquals(5, player.slots[2]);
        command("/teleportbiome @s desert ~-10 ~ 7.5");
        assertEquals(List.of(90.5, 7.5), List.of(player.body.x, player.body.z));
    }

    @Test
    void findingNothingToActOnIsNoFailure() {
        reset();
        assertTrue(game.run("kill @e[type=!player]").isPresent());
        command("/kill @e[type=!player]");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/dance %s", "/teleportbiome @s moon ~ ~ ~", "/tick step 24001"})
    void aRefusedCommandLeavesTheEpisodeRunning(String command) {
        reset();
        assertRefused(COMMAND_FAILED, lockstep.check(command));
        assertRefused(COMMAND_FAILED, lockstep.command(command));
        assertEquals(1, step(IDLE, 1).tick());
    }

    @ParameterizedTest
    @ValueSource(strings = {
        "/replaceitem entity @s hotbar.0 dirt 5", "/teleportbiome @s desert ~ ~ ~", "tick step 9"})
    void aCheckNeedsNoEpisodeAndChangesNothing(String command) {
        var before = game.look();
        finish(lockstep.check(command));
        assertEquals(before, game.look());
    }

    @Test
    void aResetWhoseOptionFailsBeginsNoEpisode() {
        assertRefused(COMMAND_FAILED, lockstep.reset(new Start(0, 2, 2, false, List.of("dance"))));
        assertFalse(game.frozen);
    }
}
