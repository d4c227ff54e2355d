package demoreel.core.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Protocol 2's digest of a request. */
final class Checksum {
    static final String MEMBER = "payload_sha256";

    /** UTF-8 sorts by code point, as Python does. Java's strings sort by UTF-16 unit. */
    private static final Comparator<String> BY_CODE_POINT =
            Comparator.comparing(name -> name.getBytes(UTF_8), Arrays::compareUnsigned);

    private Checksum() {}

    static String of(Map<String, Object> request) {
        try {
            byte[] text = canonical(request).getBytes(UTF_8);
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text));
        } catch (NoSuchAlgorithmException impossible) {
            throw new AssertionError("Every Java has SHA-256", impossible);
        }
    }

    static String canonical(Map<String, Object> request) {
        Map<String, Object> covered = new HashMap<>(request);
        covered.remove(MEMBER);
        StringBuilder out = new StringBuilder();
        write(covered, out);
        return out.toString();
    }

    private static void write(Object value, StringBuilder out) {
        switch (value) {
            case Map<?, ?> object -> writeObject(object, out);
            case List<?> array -> writeArray(array, out);
            case String text -> writeString(text, out);
            case JsonParser.Numeral number -> out.append(number.text());
            case null, default -> out.append(value);
        }
    }

    private static void writeObject(Map<?, ?> object, StringBuilder out) {
        var names = object.keySet().stream().map(String.class::cast).sorted(BY_CODE_POINT).toList();
        out.append('{');
        for (int at = 0; at < names.size(); at++) {
            writeString(names.get(at), out.append(at == 0 ? "" : ","));
            write(object.get(names.get(at)), out.append(':'));
        }
        out.append('}');
    }

    private static void writeArray(List<?> array, StringBuilder out) {
        out.append('[');
        for (int at = 0; at < array.size(); at++) {
            write(array.get(at), out.append(at == 0 ? "" : ","));
        }
        out.append(']');
    }

    private static void writeString(String text, StringBuilder out) {
        out.append('"');
        for (char next : text.toCharArray()) {
            int simple = "\"\\\b\f\n\r\t".indexOf(next);
            if (simple >= 0) {
                out.append('\\').append("\"\\bfnrt".charAt(simple));
            } else if (next < ' ') {
                out.append("\\u").append(HexFormat.of().toHexDigits(next));
            } else {
                out.append(next);
            }
        }
        out.append('"');
    }
}
