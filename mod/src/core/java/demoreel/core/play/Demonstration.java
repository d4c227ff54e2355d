package demoreel.core.play;

import static demoreel.core.play.Control.CURSOR_X_DELTA;
import static demoreel.core.play.Control.CURSOR_Y_DELTA;
import static demoreel.core.play.Control.DROP;
import static demoreel.core.play.Control.HOTBAR_SLOT;
import static demoreel.core.play.Control.INVENTORY;
import static demoreel.core.play.Control.PRIMARY_CLICK;
import static demoreel.core.play.Control.SECONDARY_CLICK;
import static demoreel.core.play.Control.SNEAK;
import static demoreel.core.play.Controls.IDLE;

import demoreel.core.game.Cursor;
import demoreel.core.game.Player;
import java.util.List;

/**
 * A person's part in one step. Their input acts as it arrives, and the label sums all input that
 * has acted. Input that does not fit in one step's controls, such as a second click, waits for the
 * next step.
 */
final class Demonstration {
    /** These controls act on the slot under the cursor, so the cursor must then stay still. */
    private static final List<Control> AT_CURSOR =
            List.of(PRIMARY_CLICK, SECONDARY_CLICK, HOTBAR_SLOT, DROP);

    private final Input input;
    private final Player player;
    private final Hands hands;
    private final boolean inScreen;
    private Controls label = IDLE;

    Demonstration(Input input, Player player, Hands hands) {
        this.input = input;
        this.player = player;
        this.hands = hands;
        this.inScreen = player.ui().isScreen();
    }

    Controls label() {
        return label;
    }

    /** Called for every frame, so that the camera and the cursor do not wait for a tick. */
    void follow() {
        if (!inSameView()) {
            return;
        }
        Controls turn = input.takeTurn();
        if (!inScreen) {
            act(turn);
        }
        while (input.hasGesture() && inSameView() && hasRoom()) {
            act(meaningOf(input.takeGesture()));
        }
    }

    /** Takes the keys for one tick. */
    Controls keys() {
        Controls keys = input.takeKeys();
        if (player.ui().isScreen()) {
            return IDLE;
        }
        label = label.then(keys);
        return keys;
    }

    private boolean inSameView() {
        return player.ui().isScreen() == inScreen && !label.has(INVENTORY);
    }

    private void act(Controls controls) {
        hands.act(controls);
        label = label.then(controls);
    }

    /** Turns a gesture into controls. A gesture for a view that has since closed does nothing. */
    private Controls meaningOf(Input.Gesture gesture) {
        return switch (gesture) {
            case Input.Point(Cursor to) -> !inScreen ? IDLE : IDLE
                    .with(CURSOR_X_DELTA, to.x() - hands.cursor().x())
                    .with(CURSOR_Y_DELTA, to.y() - hands.cursor().y());
            case Input.Click(boolean primary, boolean shifted) -> !inScreen ? IDLE : IDLE
                    .with(primary ? PRIMARY_CLICK : SECONDARY_CLICK)
                    .with(SNEAK, shifted ? 1 : 0);
            case Input.Scroll(int notches) -> inScreen ? IDLE : IDLE
                    .with(HOTBAR_SLOT, Math.floorMod(player.slot() + notches, Player.HOTBAR_SLOTS));
            case Input.Select(int slot) -> IDLE.with(HOTBAR_SLOT, slot);
            case Input.Drop() -> IDLE.with(DROP);
            case Input.Toggle() -> IDLE.with(INVENTORY);
        };
    }

    /** Whether the label can take another gesture and still replay the gestures in order. */
    private boolean hasRoom() {
        return inScreen ? AT_CURSOR.stream().noneMatch(label::has) : !label.has(DROP);
    }
}
