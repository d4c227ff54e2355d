package demoreel.core.play;

import demoreel.core.game.Snapshot;
import demoreel.core.game.Ui;
import java.util.List;
import java.util.Map;

/** What a client is told of the game. The tick counts from the reset. */
public record Transition(
        long tick,
        Snapshot snapshot,
        Ui ui,
        Frame frame,
        boolean terminated,
        List<Map<String, Object>> events) {

    /** A step's transition, and the controls that led to it. */
    public record Stepped(Transition transition, Controls executed, boolean byHuman) {}
}
