package demoreel.core.wire;

import static demoreel.core.Refusal.Code.BAD_MESSAGE;
import static java.nio.charset.StandardCharsets.UTF_8;

import demoreel.core.Refusal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads JSON by RFC 8259 into maps, lists, strings, booleans, nulls and {@link Numeral}s.
 *
 * <p>The game's Gson has no strict mode: it takes {@code TRUE}, {@code \'} and raw line breaks, and
 * refuses some long integers.
 */
final class JsonParser {
    static final int DEEPEST = 32;
    private static final Pattern NUMBER =
            Pattern.compile("-?(?:0|[1-9]\\d*+)(?:\\.\\d++)?(?:[eE][-+]?\\d++)?");

    /** A number as it was written, which is what the checksum covers. */
    record Numeral(String text) {}

    private final String text;
    private final Matcher number;
    private int at;

    private JsonParser(String text) {
        this.text = text;
        this.number = NUMBER.matcher(text);
    }

    static Map<String, Object> parse(byte[] message) {
        JsonParser parser;
        try {
            parser = new JsonParser(UTF_8.newDecoder().decode(ByteBuffer.wrap(message)).toString());
        } catch (CharacterCodingException notText) {
            throw BAD_MESSAGE.because("The message is not UTF-8. Send one JSON object, in UTF-8.");
        }
        parser.expect('{');
        Map<String, Object> object = parser.object(1);
        parser.skipSpace();
        if (parser.at < parser.text.length()) {
            throw parser.expected("the end");
        }
        return object;
    }

    private Object value(int depth) {
        if (take('{')) {
            return object(deeper(depth));
        } else if (take('[')) {
            return array(deeper(depth));
        } else if (take('"')) {
            return string();
        } else if (take("true")) {
            return true;
        } else if (take("false")) {
            return false;
        } else if (take("null")) {
            return null;
        } else if (number.region(at, text.length()).lookingAt()) {
            at = number.end();
            return new Numeral(number.group());
        }
        throw expected("a value");
    }

    private static int deeper(int depth) {
        if (depth == DEEPEST) {
            throw BAD_MESSAGE.because("The message nests over %d deep. Flatten it.", DEEPEST);
        }
        return depth + 1;
    }

    private Map<String, Object> object(int depth) {
        Map<String, Object> members = new HashMap<>();
        if (!take('}')) {
            do {
                expect('"');
                String name = string();
                expect(':');
                members.put(name, value(depth));
            } while (take(','));
            expect('}');
        }
        return members;
    }

    private List<Object> array(int depth) {
        List<Object> values = new ArrayList<>();
        if (!take(']')) {
            do {
                values.add(value(depth));
            } while (take(','));
            expect(']');
        }
        return values;
    }

    private String string() {
        StringBuilder read = new StringBuilder();
        for (char next = next(); next != '"'; next = next()) {
            if (next < ' ') {
                throw expected("an escape for the control character");
            }
            read.append(next == '\\' ? escape() : next);
        }
        if (read.codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE)) {
            throw expected("a string with no lone surrogate");
        }
        return read.toString();
    }

    private char escape() {
        char kind = next();
        int simple = "\"\\/bfnrt".indexOf(kind);
        if (simple >= 0) {
            return "\"\\/\b\f\n\r\t".charAt(simple);
        }
        int unit = 0;
        for (int digits = 0; digits < 4; digits++) {
            char digit = next();
            if (kind != 'u' || !HexFormat.isHexDigit(digit)) {
                throw expected("an escape");
            }
            unit = unit << 4 | HexFormat.fromHexDigit(digit);
        }
        return (char) unit;
    }

    private char next() {
        if (at == text.length()) {
            throw expected("the rest of a string");
        }
        return text.charAt(at++);
    }

    private boolean take(char token) {
        return take(String.valueOf(token));
    }

    private boolean take(String token) {
        skipSpace();
        boolean there = text.startsWith(token, at);
        at += there ? token.length() : 0;
        return there;
    }

    private void expect(char token) {
        if (!take(token)) {
            throw expected("'" + token + "'");
        }
    }

    private void skipSpace() {
        while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
    }

    private Refusal expected(String what) {
        return BAD_MESSAGE.because(
                "The message lacks %s at character %d. Send one JSON object, by RFC 8259.",
                what, at);
    }
}
