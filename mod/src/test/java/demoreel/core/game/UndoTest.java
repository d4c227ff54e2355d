package demoreel.core.game;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class UndoTest {
    private final Map<String, Integer> world = new HashMap<>(Map.of("a", 1, "b", 2, "c", 3));
    private final Undo<String, Integer> undo = new Undo<>(2);

    private void set(String place, int value) {
        undo.note(place, () -> world.get(place));
        world.put(place, value);
    }

    @Test
    void theFirstValueComesBackAndRestoringIsNoChange() {
        set("a", 7);
        set("a", 8);
        undo.undo((place, was) -> {
            set(place, was);
            set("b", 9);
        });
        undo.undo(this::set);
        assertEquals(Map.of("a", 1, "b", 9, "c", 3), world);
    }

    @Test
    void pastItsLimitItNotesNoMore() {
        "abc".chars().forEach(place -> set(Character.toString(place), 0));
        undo.undo(this::set);
        assertEquals(Map.of("a", 1, "b", 2, "c", 0), world);
    }
}
