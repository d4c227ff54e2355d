package demoreel.core.game;

/**
 * Something the player did that two snapshots cannot reliably show, such as mining a block. Names
 * have the form {@code minecraft:stone}.
 */
public sealed interface Deed {
    record Mined(String block) implements Deed {}

    record Killed(String entity) implements Deed {}

    record Handled(Verb verb, String item, int count) implements Deed {}

    record Unlocked(String recipe, String result) implements Deed {}

    record Died() implements Deed {}

    enum Verb {
        CRAFT_ITEM,
        PICKUP,
        DROP,
        USE_ITEM,
        PLACE_BLOCK
    }
}
