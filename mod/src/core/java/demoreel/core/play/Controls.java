package demoreel.core.play;

import static demoreel.core.play.Control.ATTACK;
import static demoreel.core.play.Control.JUMP;
import static demoreel.core.play.Control.MOVE_X;
import static demoreel.core.play.Control.MOVE_Z;
import static demoreel.core.play.Control.SNEAK;
import static demoreel.core.play.Control.SPRINT;
import static demoreel.core.play.Control.USE;

import demoreel.core.game.Key;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;

/** A value for each control. A button is 0 or 1. */
public final class Controls {
    public static final Controls IDLE = new Controls(new EnumMap<>(Control.class));
    private static final double KEY_DOWN_BEYOND = 0.25;

    private final EnumMap<Control, Double> active;

    private Controls(EnumMap<Control, Double> active) {
        this.active = active;
    }

    /** The controls that hold these keys. Opposite keys cancel, as they do in the game. */
    static Controls holding(Set<Key> keys) {
        Controls held = IDLE;
        for (Key key : keys) {
            Binding binding = Binding.of(key);
            held = held.with(binding.control, held.get(binding.control) + binding.sign);
        }
        return held;
    }

    public double get(Control control) {
        return active.getOrDefault(control, control.idle());
    }

    public boolean has(Control control) {
        return active.containsKey(control);
    }

    public Controls with(Control control, double value) {
        EnumMap<Control, Double> changed = active.clone();
        if (value == control.idle()) {
            changed.remove(control);
        } else {
            changed.put(control, value);
        }
        return new Controls(changed);
    }

    public Controls with(Control button) {
        return with(button, 1);
    }

    Set<Key> keys() {
        Set<Key> keys = EnumSet.noneOf(Key.class);
        for (Key key : Key.values()) {
            Binding binding = Binding.of(key);
            if (get(binding.control) * binding.sign > KEY_DOWN_BEYOND) {
                keys.add(key);
            }
        }
        return keys;
    }

    /**
     * Merges later controls into these, as one step. Motion adds up. For any other control that is
     * active in both, the later value wins.
     */
    Controls then(Controls later) {
        Controls both = this;
        for (Map.Entry<Control, Double> entry : later.active.entrySet()) {
            Control control = entry.getKey();
            double earlier = switch (control) {
                case YAW_DELTA, PITCH_DELTA, CURSOR_X_DELTA, CURSOR_Y_DELTA -> get(control);
                default -> 0;
            };
            both = both.with(control, earlier + entry.getValue());
        }
        return both;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Controls controls && active.equals(controls.active);
    }

    @Override
    public int hashCode() {
        return active.hashCode();
    }

    @Override
    public String toString() {
        return active.toString();
    }

    private record Binding(Control control, int sign) {
        static Binding of(Key key) {
            return switch (key) {
                case FORWARD -> new Binding(MOVE_Z, 1);
                case BACK -> new Binding(MOVE_Z, -1);
                case RIGHT -> new Binding(MOVE_X, 1);
                case LEFT -> new Binding(MOVE_X, -1);
                case JUMP -> new Binding(JUMP, 1);
                case SPRINT -> new Binding(SPRINT, 1);
                case SNEAK -> new Binding(SNEAK, 1);
                case ATTACK -> new Binding(ATTACK, 1);
                case USE -> new Binding(USE, 1);
            };
        }
    }
}
