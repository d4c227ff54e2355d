package demoreel.core.game;

/** A frame as OpenGL gives it: rows from the bottom, and red in each pixel's lowest byte. */
public record Picture(int width, int height, int[] pixels) {}
