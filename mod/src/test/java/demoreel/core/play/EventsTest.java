package demoreel.core.play;

import static demoreel.core.play.Control.CURSOR_Y_DELTA;
import static demoreel.core.play.Control.DROP;
import static demoreel.core.play.Control.INVENTORY;
import static demoreel.core.play.Control.PRIMARY_CLICK;
import static demoreel.core.play.Controls.IDLE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import demoreel.core.game.Deed;
import demoreel.core.game.Ui;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class EventsTest extends Bench {
    @BeforeEach
    void begin() {
        reset();
    }

    private static void assertEvents(Transition transition, String... wanted) {
        var told = transition.events().stream().map(event -> event.values().toString());
        assertEquals(List.of(wanted), told.map(text -> text.replaceAll("[\\[\\],]", "")).toList());
        transition.events().forEach(event -> assertTrue(Events.TYPES.contains(event.get("type"))));
    }

    @Test
    void itemsAreCountedOverAllSlotsAndEachChangeIsToldOnce() {
        player.slots[0] = 1;
        player.slots[13] = 2;
        assertEvents(
                step(IDLE, 1),
                "inventory_delta minecraft:dirt 0 3 3",
                "inventory_increased minecraft:dirt 3");
        assertEvents(step(IDLE, 1));
        player.slots[13] = 0;
        assertEvents(
                step(IDLE.with(DROP), 1),
                "drop minecraft:dirt 1",
                "inventory_delta minecraft:dirt 3 0 -3");
    }

    @Test
    void liftingAStackGainsAndLosesNothing() {
        player.slots[13] = 2;
        step(IDLE.with(INVENTORY), 1);
        assertEvents(step(IDLE.with(CURSOR_Y_DELTA, 0.05).with(PRIMARY_CLICK), 1));
        assertEquals(2, player.onCursor);
    }

    @Test
    void healingDoesNotHideABlowInTheSameStep() {
        var healths = List.of(17f, 19f).iterator();
        game.duringTick = () -> player.health = healths.next();
        assertEvents(
                step(IDLE, 2),
                "damage 3.0",
                "health_lost 3.0",
                "vital_delta health 20.0 19.0 -1.0");
    }

    @Test
    void deathEndsTheEpisodeAndIsToldOnce() {
        command("/damage @s 99");
        Transition last = finish(lockstep.observe());
        assertEvents(
                last,
                "damage 20.0",
                "health_lost 20.0",
                "vital_delta health 20.0 0.0 -20.0",
                "death",
                "ui_changed 0 4");
        assertEquals(Ui.DEATH, last.ui());
        assertEvents(step(IDLE, 1));
        assertTrue(step(IDLE, 1).terminated());
        assertEquals(false, reset().terminated());
    }

    @Test
    void aDeathCountsEvenIfThePlayerIsAlreadyBack() {
        player.deeds.add(new Deed.Died());
        Transition last = step(IDLE, 1);
        assertEvents(last, "death");
        assertTrue(last.terminated());
    }

    @Test
    void deedsAreToldInOrderButNotThoseFromBeforeTheReset() {
        player.deeds.add(new Deed.Died());
        assertEvents(reset());
        player.deeds.addAll(List.of(
                new Deed.Mined("a:stone"),
                new Deed.Killed("a:cow"),
                new Deed.Handled(Deed.Verb.CRAFT_ITEM, "a:stick", 4),
                new Deed.Unlocked("a:recipe", "a:torch")));
        assertEvents(
                step(IDLE, 1),
                "mine_block a:stone",
                "kill_entity a:cow",
                "craft_item a:stick 4",
                "recipe_unlocked a:recipe a:torch");
    }
}
