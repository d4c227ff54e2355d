package demoreel.core.game;

import java.util.List;
import java.util.Optional;

/**
 * All that the core asks of a game. Every call comes on the thread that draws its window, between
 * two frames, and returns once the game's client and server have heard all of each other's news.
 */
public interface Game {
    /** Whether a single-player world is open, with the player in it and nobody else. */
    boolean inWorld();

    /** Whether the person has paused the game since it was frozen. */
    boolean paused();

    /** Whether the person's keys and mouse reach the window. */
    boolean focused();

    /** Shows the person a line of text where no picture has it, until {@link #thaw}. */
    void show(String notice);

    /** Stops the clocks of client and server, and starts noting what changes. */
    void freeze();

    /** Leaves the world and the player as {@link #freeze} found them, if it is still open. */
    void putBack();

    /** Releases every key and starts both clocks. It must work with no world, too. */
    void thaw();

    /** Stands the player where they were frozen, whole and empty-handed, in the world as it was. */
    void renew(long seed, boolean keepWorld);

    /** Shows the client what has changed, with no tick. Returns whether the terrain is drawn. */
    boolean catchUp();

    void tickClient();

    void tickServer();

    /** Runs one of the game's own commands as the player. Returns why it failed, if it did. */
    Optional<Complaint> run(String command);

    /** Only parses it. The game need not be frozen. */
    Optional<Complaint> check(String command);

    Optional<Place> findBiome(String name, Place from);

    Player player();

    /** What the player has done since the last call. */
    List<Deed> deeds();

    Snapshot look();

    /** Renders the view as it is at the end of the last tick. */
    Picture draw();

    /** The key is that of the game's translation, and so the same in every language. */
    record Complaint(String key, String text) {}
}
