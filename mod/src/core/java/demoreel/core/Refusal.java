package demoreel.core;

import java.util.Locale;

/** Why a request was not carried out. The message gives the cause and the remedy. */
public final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int LONGEST_QUOTE = 80;

    /** The protocol's error codes. */
    public enum Code {
        BUSY,
        BAD_MESSAGE,
        BAD_VERSION,
        BAD_SESSION,
        BAD_CHECKSUM,
        BAD_STEP_ID,
        BAD_REQUEST,
        NO_WORLD,
        NO_EPISODE,
        COMMAND_FAILED,
        GAME_FAILED;

        public Refusal because(String format, Object... values) {
            return new Refusal(this, String.format(Locale.ROOT, format, values));
        }
    }

    private final Code code;

    private Refusal(Code code, String message) {
        super(message, null, false, false);
        this.code = code;
    }

    public Code code() {
        return code;
    }

    /** Shortens a client's text for an error message, keeping enough to recognise it. */
    public static String brief(String text) {
        if (text.codePointCount(0, text.length()) <= LONGEST_QUOTE) {
            return text;
        }
        return text.substring(0, text.offsetByCodePoints(0, LONGEST_QUOTE)) + "...";
    }
}
