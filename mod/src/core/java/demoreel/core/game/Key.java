package demoreel.core.game;

/** The keys that act for as long as they are down. */
public enum Key {
    FORWARD,
    BACK,
    LEFT,
    RIGHT,
    JUMP,
    SPRINT,
    SNEAK,
    ATTACK,
    USE
}
