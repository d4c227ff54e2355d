package demoreel.core.game;

/** A position, or a velocity, in blocks. */
public record Place(double x, double y, double z) {}
