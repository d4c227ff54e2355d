package demoreel.core.play;

/** Whose input a step takes. */
public enum Mode {
    AGENT,
    HUMAN,
    DAGGER
}
