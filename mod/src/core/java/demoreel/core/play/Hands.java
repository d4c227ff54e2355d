package demoreel.core.play;

import static demoreel.core.play.Control.CURSOR_X_DELTA;
import static demoreel.core.play.Control.CURSOR_Y_DELTA;
import static demoreel.core.play.Control.DROP;
import static demoreel.core.play.Control.HOTBAR_SLOT;
import static demoreel.core.play.Control.INVENTORY;
import static demoreel.core.play.Control.PITCH_DELTA;
import static demoreel.core.play.Control.PRIMARY_CLICK;
import static demoreel.core.play.Control.SECONDARY_CLICK;
import static demoreel.core.play.Control.SNEAK;
import static demoreel.core.play.Control.YAW_DELTA;

import demoreel.core.game.Cursor;
import demoreel.core.game.Key;
import demoreel.core.game.Player;
import java.util.EnumSet;
import java.util.Set;

/** Applies controls to the game. A policy's controls and a person's both pass through here. */
final class Hands {
    private final Player player;
    private Set<Key> down = Set.of();
    private Cursor cursor = Cursor.CENTRE;

    Hands(Player player) {
        this.player = player;
    }

    Cursor cursor() {
        return cursor;
    }

    /**
     * Applies the controls that act once a step. Motion is meant for the view that was seen, so the
     * inventory opens or closes last.
     */
    void act(Controls controls) {
        boolean inScreen = player.ui().isScreen();
        if (inScreen) {
            workScreen(controls);
        } else {
            workWorld(controls);
        }
        if (controls.has(INVENTORY) && inScreen) {
            player.closeScreen();
        } else if (controls.has(INVENTORY)) {
            cursor = Cursor.CENTRE;
            player.openInventory();
        }
    }

    /** Holds the keys for one tick. */
    void hold(Controls controls) {
        Set<Key> keys = EnumSet.noneOf(Key.class);
        if (!player.ui().isScreen()) {
            keys = controls.keys();
            cursor = Cursor.CENTRE;
        }
        Set<Key> struck = EnumSet.copyOf(keys);
        struck.removeAll(down);
        // The game hits a mob only on a click, and controls cannot say "click again".
        if (keys.contains(Key.ATTACK) && player.readyToStrike()) {
            struck.add(Key.ATTACK);
        }
        down = keys;
        player.hold(keys, struck);
    }

    private void workWorld(Controls controls) {
        if (controls.has(YAW_DELTA) || controls.has(PITCH_DELTA)) {
            double pitch = Math.clamp(controls.get(PITCH_DELTA), -180.0, 180.0);
            player.turn(controls.get(YAW_DELTA) % 360, pitch);
        }
        if (controls.has(HOTBAR_SLOT)) {
            player.select((int) controls.get(HOTBAR_SLOT));
        }
        if (controls.has(DROP)) {
            player.drop();
        }
    }

    private void workScreen(Controls controls) {
        cursor = new Cursor(
                cursor.x() + controls.get(CURSOR_X_DELTA),
                cursor.y() + controls.get(CURSOR_Y_DELTA));
        if (controls.has(PRIMARY_CLICK)) {
            player.click(cursor, true, controls.has(SNEAK));
        }
        if (controls.has(SECONDARY_CLICK)) {
            player.click(cursor, false, controls.has(SNEAK));
        }
        if (controls.has(HOTBAR_SLOT)) {
            player.swap(cursor, (int) controls.get(HOTBAR_SLOT));
        }
        if (controls.has(DROP)) {
            player.dropFrom(cursor);
        }
    }
}
