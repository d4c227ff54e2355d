package demoreel.core.play;

import java.util.List;

/** How an episode begins. The commands carry out the reset's options. */
public record Start(long seed, int width, int height, boolean keepWorld, List<String> commands) {}
