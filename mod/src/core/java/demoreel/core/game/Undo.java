package demoreel.core.game;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.slf4j.LoggerFactory;

/** Remembers what was at each place before its first change. This class is not thread-safe. */
public final class Undo<P, T> {
    private final Map<P, T> originals = new LinkedHashMap<>();
    private final int limit;
    private boolean undoing;

    public Undo(int limit) {
        this.limit = limit;
    }

    /** Call this before each change. */
    public void note(P place, Supplier<T> original) {
        if (undoing || originals.size() >= limit || originals.containsKey(place)) {
            return;
        }
        originals.put(place, original.get());
        if (originals.size() == limit) {
            LoggerFactory.getLogger(Undo.class)
                    .warn("{} blocks have changed. Any more will not be restored.", limit);
        }
    }

    /** Gives each original to {@code restore}, whose own changes are not noted. */
    public void undo(BiConsumer<P, T> restore) {
        undoing = true;
        try {
            originals.forEach(restore);
            originals.clear();
        } finally {
            undoing = false;
        }
    }
}
