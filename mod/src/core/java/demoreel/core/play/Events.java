package demoreel.core.play;

import demoreel.core.Words;
import demoreel.core.game.Deed;
import demoreel.core.game.Snapshot;
import demoreel.core.game.Ui;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Finds what has happened since the last report. */
public final class Events {
    public static final List<String> TYPES = List.of(
            "damage", "health_lost", "vital_delta", "inventory_delta", "inventory_increased",
            "recipe_unlocked", "ui_changed", "death", "craft_item", "pickup", "drop", "use_item",
            "place_block", "mine_block", "kill_entity");

    private List<Map<String, Object>> found = new ArrayList<>();
    private Snapshot last;
    private Ui ui;
    private float health;
    private float lost;
    private boolean dead;
    private boolean mourned;

    Events(Snapshot first, Ui ui) {
        this.last = first;
        this.ui = ui;
        this.health = first.vitals().health();
    }

    boolean dead() {
        return dead;
    }

    /** Called after every tick, so that healing cannot hide a blow in the same step. */
    void watch(float now) {
        lost += Math.max(health - now, 0);
        health = now;
        dead |= now <= 0;
    }

    List<Map<String, Object>> report(Snapshot now, Ui uiNow, List<Deed> deeds) {
        watch(now.vitals().health());
        deeds.forEach(this::tell);
        compareItems(totals(last), totals(now));
        compareVitals(last.vitals(), now.vitals());
        if (dead && !mourned) {
            mourned = true;
            add("death");
        }
        if (uiNow != ui) {
            add("ui_changed", "before", ui.mode, "after", uiNow.mode);
        }
        List<Map<String, Object>> events = found;
        found = new ArrayList<>();
        last = now;
        ui = uiNow;
        lost = 0;
        return events;
    }

    private void tell(Deed deed) {
        switch (deed) {
            case Deed.Mined(String block) -> add("mine_block", "block", block);
            case Deed.Killed(String entity) -> add("kill_entity", "entity", entity);
            case Deed.Handled(Deed.Verb verb, String item, int count) ->
                    add(Words.of(verb), "item", item, "count", count);
            case Deed.Unlocked(String recipe, String result) ->
                    add("recipe_unlocked", "recipe", recipe, "result_item", result);
            // A world may bring the player back at once, before their health is seen to be 0.
            case Deed.Died() -> dead = true;
        }
    }

    private static SortedMap<String, Integer> totals(Snapshot snapshot) {
        SortedMap<String, Integer> totals = new TreeMap<>();
        for (Snapshot.Stack stack : snapshot.inventory().stacks()) {
            totals.merge(stack.item(), stack.count(), Integer::sum);
        }
        return totals;
    }

    private void compareItems(Map<String, Integer> before, SortedMap<String, Integer> after) {
        before.keySet().forEach(item -> after.putIfAbsent(item, 0));
        after.forEach((item, now) -> {
            int was = before.getOrDefault(item, 0);
            if (now != was) {
                add("inventory_delta",
                        "item", item, "before", was, "after", now, "delta", now - was);
            }
            if (now > was) {
                add("inventory_increased", "item", item, "count", now - was);
            }
        });
    }

    private void compareVitals(Snapshot.Vitals before, Snapshot.Vitals after) {
        if (lost > 0) {
            add("damage", "amount", lost);
            add("health_lost", "amount", lost);
        }
        compare("health", before.health(), after.health());
        compare("food", before.food(), after.food());
        compare("armor", before.armor(), after.armor());
        compare("air", Math.max(before.air(), 0), Math.max(after.air(), 0));
        compare("experience", before.experience(), after.experience());
    }

    private void compare(String vital, float was, float now) {
        if (now != was) {
            add("vital_delta", "vital", vital, "before", was, "after", now, "delta", now - was);
        }
    }

    private void add(String type, Object... namesAndValues) {
        Map<String, Object> event = new LinkedHashMap<>(Map.of("type", type));
        for (int at = 0; at < namesAndValues.length; at += 2) {
            event.put((String) namesAndValues[at], namesAndValues[at + 1]);
        }
        found.add(event);
    }
}
