package demoreel.core.game;

/** A point in the window, in fractions of its width and height from the top left. */
public record Cursor(double x, double y) {
    public static final Cursor CENTRE = new Cursor(0.5, 0.5);

    public Cursor {
        x = Math.clamp(x, 0.0, 1.0);
        y = Math.clamp(y, 0.0, 1.0);
    }
}
