package demoreel.core.game;

import java.util.Set;

/** What a keyboard and a mouse can do. All but {@link #hold} take effect at once. */
public interface Player {
    int HOTBAR_SLOTS = 9;

    Ui ui();

    int slot();

    float health();

    /** Whether a mob is under the crosshair, and the weapon has recovered from the last blow. */
    boolean readyToStrike();

    /** Sets the keys that are down in the next tick. A key in {@code struck} also clicks. */
    void hold(Set<Key> down, Set<Key> struck);

    /** In degrees, to the right and down. */
    void turn(double yaw, double pitch);

    void select(int slot);

    void drop();

    void openInventory();

    void closeScreen();

    /** Presses a button in the open screen, and releases it. */
    void click(Cursor at, boolean primary, boolean shifted);

    /** Swaps the stack under the cursor with a slot of the hotbar. */
    void swap(Cursor at, int slot);

    void dropFrom(Cursor at);
}
