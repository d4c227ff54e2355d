package demoreel.core.play;

import demoreel.core.game.Cursor;
import demoreel.core.game.EpisodeKey;
import demoreel.core.game.Key;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * The person's input that no step has taken yet. Only the window's own events come here, so a
 * policy's action can never look like the person's. Only the game's thread uses this class.
 */
public final class Input {
    /** This limit bounds the queue between steps. A person makes far fewer gestures in a step. */
    static final int MOST_GESTURES = 64;

    // Less motion than this, about eight pixels, does not take control from a policy.
    private static final double NUDGE_DEGREES = 1.2;
    private static final double NUDGE_SCREENS = 0.01;

    /** Input whose order matters. */
    sealed interface Gesture {}

    record Point(Cursor to) implements Gesture {}

    record Click(boolean primary, boolean shifted) implements Gesture {}

    record Select(int slot) implements Gesture {}

    record Scroll(int notches) implements Gesture {}

    record Drop() implements Gesture {}

    record Toggle() implements Gesture {}

    private final Deque<Gesture> gestures = new ArrayDeque<>();
    private final Set<Key> down = EnumSet.noneOf(Key.class);
    private final Set<Key> tapped = EnumSet.noneOf(Key.class);
    private final List<EpisodeKey> episodeKeys = new ArrayList<>();
    private double yaw;
    private double pitch;
    private double wheel;
    private Cursor pointer;
    private double strayed; // How far the pointer has gone since a gesture was last taken.

    public void press(Key key) {
        down.add(key);
        tapped.add(key);
    }

    public void press(EpisodeKey key) {
        if (episodeKeys.size() < MOST_GESTURES) {
            episodeKeys.add(key);
        }
    }

    public void release(Key key) {
        down.remove(key);
    }

    /** In degrees, to the right and down. */
    public void turn(double yaw, double pitch) {
        this.yaw += yaw;
        this.pitch += pitch;
    }

    public void point(Cursor to) {
        if (pointer != null) {
            strayed += Math.hypot(to.x() - pointer.x(), to.y() - pointer.y());
        }
        pointer = to;
        if (gestures.peekLast() instanceof Point) {
            gestures.removeLast();
        }
        add(new Point(to));
    }

    public void click(boolean primary) {
        add(new Click(primary, down.contains(Key.SNEAK)));
    }

    public void select(int slot) {
        add(new Select(slot));
    }

    /** In slots to the right. A touchpad gives fractions, which add up. */
    public void scroll(double notches) {
        wheel += notches;
        int whole = (int) wheel;
        if (whole != 0) {
            wheel -= whole;
            add(new Scroll(whole));
        }
    }

    public void drop() {
        add(new Drop());
    }

    public void toggleInventory() {
        add(new Toggle());
    }

    boolean touched() {
        boolean moved = Math.hypot(yaw, pitch) >= NUDGE_DEGREES || strayed >= NUDGE_SCREENS;
        boolean clicked = gestures.stream().anyMatch(gesture -> !(gesture instanceof Point));
        return moved || clicked || !down.isEmpty() || !tapped.isEmpty();
    }

    /** The keys that are down, or have been since the last call, however briefly. */
    Controls takeKeys() {
        tapped.addAll(down);
        Controls keys = Controls.holding(tapped);
        tapped.clear();
        return keys;
    }

    List<EpisodeKey> takeEpisodeKeys() {
        List<EpisodeKey> taken = List.copyOf(episodeKeys);
        episodeKeys.clear();
        return taken;
    }

    Controls takeTurn() {
        Controls turn = Controls.IDLE.with(Control.YAW_DELTA, yaw).with(Control.PITCH_DELTA, pitch);
        yaw = pitch = 0;
        return turn;
    }

    boolean hasGesture() {
        return !gestures.isEmpty();
    }

    Gesture takeGesture() {
        strayed = 0;
        return gestures.removeFirst();
    }

    /** Drops the pending input. A key that is still down stays down. */
    void forget() {
        gestures.clear();
        tapped.clear();
        yaw = pitch = wheel = strayed = 0;
    }

    void releaseAll() {
        forget();
        down.clear();
    }

    private void add(Gesture gesture) {
        if (gestures.size() < MOST_GESTURES) {
            gestures.addLast(gesture);
        }
    }
}
