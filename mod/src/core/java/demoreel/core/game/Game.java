package demoreel.core.game;

import java.util.List;
import java.util.Optional;

/**
 * All that the core needs from a game. The core calls these methods on the thread that draws the
 * window, between two frames. Each call returns once the game's client and server have received all
 * of each other's packets.
 */
public interface Game {
    /** Whether a single-player world is open, with the player in it and nobody else. */
    boolean inWorld();

    /** Whether the person has paused the game since it was frozen. */
    boolean paused();

    /** Whether the person's keys and mouse reach the window. */
    boolean focused();

    /** Shows the person a line of text outside the rendered frame, until {@link #thaw}. */
    void show(String notice);

    /** Stops the clocks of client and server, and starts noting what changes. */
    void freeze();

    /** Restores the world and the player as {@link #freeze} found them, if the world is open. */
    void putBack();

    /** Releases every key and starts both clocks. It must work with no world, too. */
    void thaw();

    /**
     * Moves the player to where the game was frozen, with full health and no items. Restores the
     * world too, unless {@code keepWorld} is set.
     */
    void renew(long seed, boolean keepWorld);

    /** Shows the client what has changed, with no tick. Returns whether the terrain is drawn. */
    boolean catchUp();

    void tickClient();

    void tickServer();

    /** Runs one of the game's own commands as the player. Returns why it failed, if it did. */
    Optional<Complaint> run(String command);

    /** Parses a command without running it. The game need not be frozen. */
    Optional<Complaint> check(String command);

    Optional<Place> findBiome(String name, Place from);

    Player player();

    /** What the player has done since the last call. */
    List<Deed> deeds();

    Snapshot look();

    /** Renders the view as it is at the end of the last tick. */
    Picture draw();

    /** A command's error. The key is the game's translation key, which no language changes. */
    record Complaint(String key, String text) {}
}
