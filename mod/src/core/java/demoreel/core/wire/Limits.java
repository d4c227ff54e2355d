package demoreel.core.wire;

import java.time.Duration;

/**
 * How long the server waits.
 *
 * @param idle for a request to begin
 * @param message for the rest of a request, or for a client to take any more of a reply
 * @param stall for a sign of life from the game. Clients give up after 30 s, so this is less
 * @param farewell for one client to make way for the next, or to read an error
 */
public record Limits(Duration idle, Duration message, Duration stall, Duration farewell) {
    public static final Limits USUAL = new Limits(
            Duration.ofSeconds(130),
            Duration.ofSeconds(10),
            Duration.ofSeconds(25),
            Duration.ofSeconds(1));
}
