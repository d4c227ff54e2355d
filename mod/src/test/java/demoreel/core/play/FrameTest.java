package demoreel.core.play;

import static org.junit.jupiter.api.Assertions.assertEquals;

import demoreel.core.game.Cursor;
import demoreel.core.game.Picture;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

class FrameTest {
    /** Red and green along the bottom, and blue and white along the top. */
    private static final Picture FOUR =
            new Picture(2, 2, new int[] {0xFF0000FF, 0x0000FF00, 0x80FF0000, 0xFFFFFFFF});

    private static String hex(Frame frame) {
        return HexFormat.of().formatHex(frame.rgb()).replaceAll("(.{6})", "$1 ").strip();
    }

    @Test
    void rowsGoFromTheTopInRedGreenAndBlue() {
        assertEquals("0000ff ffffff ff0000 00ff00", hex(Frame.of(FOUR, 2, 2)));
    }

    @Test
    void shrinkingAveragesAndGrowingRepeats() {
        assertEquals("808080", hex(Frame.of(FOUR, 1, 1)));
        assertEquals("800080 800080 80ff80 80ff80", hex(Frame.of(FOUR, 4, 1)));
    }

    @Test
    void theWidestFrameDoesNotOverflow() {
        int[] pixels = new int[4000];
        pixels[3999] = 0x7F;
        byte[] rgb = Frame.of(new Picture(4000, 1, pixels), 4_194_304, 1).rgb();
        assertEquals(0x7F, rgb[rgb.length - 3]);
    }

    @Test
    void aCursorInTheCornerIsCutOffAndDoesNotWrap() {
        Frame frame = Frame.of(FOUR, 2, 2);
        frame.drawCursor(new Cursor(1, 0));
        assertEquals("0000ff 000000 ff0000 000000", hex(frame));
    }
}
