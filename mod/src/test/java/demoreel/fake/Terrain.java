package demoreel.fake;

import demoreel.core.game.Undo;
import java.util.HashMap;
import java.util.Map;

/** Endless level dirt, and whatever has been dug from it or put on it. */
public final class Terrain {
    public static final int GROUND = 64;

    public record Cell(int x, int y, int z) {
        static Cell at(double x, double y, double z) {
            return new Cell((int) Math.floor(x), (int) Math.floor(y), (int) Math.floor(z));
        }
    }

    private final Map<Cell, Boolean> changed = new HashMap<>();
    private final Undo<Cell, Boolean> undo = new Undo<>(100_000);

    public boolean solid(Cell cell) {
        return changed.getOrDefault(cell, cell.y < GROUND);
    }

    /** Returns whether that changed anything. */
    boolean set(Cell cell, boolean solid) {
        boolean was = solid(cell);
        undo.note(cell, () -> was);
        changed.put(cell, solid);
        return was != solid;
    }

    void restore() {
        undo.undo(this::set);
    }
}
