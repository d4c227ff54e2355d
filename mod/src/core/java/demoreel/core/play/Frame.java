package demoreel.core.play;

import demoreel.core.game.Cursor;
import demoreel.core.game.Picture;
import java.util.Arrays;

/** An observation's picture: rows from the top, and three bytes a pixel. */
public record Frame(int width, int height, byte[] rgb) {
    private static final int SMALLEST_CURSOR = 5;
    private static final int CURSORS_IN_HEIGHT = 24;

    /** Stretches the whole picture to this size. Each pixel is the mean of those that it covers. */
    static Frame of(Picture picture, int width, int height) {
        byte[] rgb = new byte[3 * width * height];
        int at = 0;
        for (int y = 0; y < height; y++) {
            int top = edge(y, height, picture.height());
            int bottom = Math.max(top + 1, edge(y + 1, height, picture.height()));
            for (int x = 0; x < width; x++, at += 3) {
                int left = edge(x, width, picture.width());
                int right = Math.max(left + 1, edge(x + 1, width, picture.width()));
                average(picture, left, right, top, bottom, rgb, at);
            }
        }
        return new Frame(width, height, rgb);
    }

    /** The desktop draws the real cursor, so the game's own picture lacks it. */
    void drawCursor(Cursor cursor) {
        int size = Math.max(SMALLEST_CURSOR, height / CURSORS_IN_HEIGHT);
        int left = Math.min((int) (cursor.x() * width), width - 1);
        int top = Math.min((int) (cursor.y() * height), height - 1);
        for (int down = 0; down < Math.min(size, height - top); down++) {
            for (int across = 0; across <= Math.min(down, width - left - 1); across++) {
                boolean outline = across == 0 || across == down || down == size - 1;
                int at = 3 * ((top + down) * width + left + across);
                Arrays.fill(rgb, at, at + 3, (byte) (outline ? 0 : 255));
            }
        }
    }

    private static int edge(int index, int count, int across) {
        return (int) ((long) index * across / count);
    }

    private static void average(
            Picture picture, int left, int right, int top, int bottom, byte[] rgb, int at) {
        int[] pixels = picture.pixels();
        long red = 0;
        long green = 0;
        long blue = 0;
        for (int y = top; y < bottom; y++) {
            int row = (picture.height() - 1 - y) * picture.width();
            for (int x = left; x < right; x++) {
                int pixel = pixels[row + x];
                red += pixel & 0xFF;
                green += pixel >> 8 & 0xFF;
                blue += pixel >> 16 & 0xFF;
            }
        }
        int count = (right - left) * (bottom - top);
        rgb[at] = (byte) ((red + count / 2) / count);
        rgb[at + 1] = (byte) ((green + count / 2) / count);
        rgb[at + 2] = (byte) ((blue + count / 2) / count);
    }
}
