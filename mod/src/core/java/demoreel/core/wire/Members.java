package demoreel.core.wire;

import static demoreel.core.Refusal.Code.BAD_REQUEST;
import static demoreel.core.Refusal.brief;

import demoreel.core.Refusal;
import demoreel.core.wire.JsonParser.Numeral;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A JSON object in a request. The error for an invalid member names that member. */
record Members(Map<?, ?> values, String path) {
    private static final Pattern WHOLE = Pattern.compile("-?\\d{1,20}");
    /** Longer than any double's digits, and short enough to convert at once. */
    private static final int LONGEST_NUMBER = 2000;

    static Members of(Map<String, Object> request) {
        return new Members(request, "");
    }

    boolean has(String name) {
        return values.get(name) != null;
    }

    boolean is(String name, String text) {
        return text.equals(values.get(name));
    }

    boolean is(String name, long number) {
        return new Numeral(Long.toString(number)).equals(values.get(name));
    }

    boolean isNumber(String name) {
        return values.get(name) instanceof Numeral;
    }

    Members object(String name) {
        if (values.get(name) instanceof Map<?, ?> object) {
            return new Members(object, path + name + ".");
        }
        throw wrong(name, "an object");
    }

    String text(String name, Pattern form, String description) {
        if (values.get(name) instanceof String text && form.matcher(text).matches()) {
            return text;
        }
        throw wrong(name, description);
    }

    String choice(String name, List<String> choices) {
        if (values.get(name) instanceof String text && choices.contains(text)) {
            return text;
        }
        throw wrong(name, "one of " + String.join(", ", choices));
    }

    /** Reads a boolean member. A missing member is false. */
    boolean flag(String name) {
        if (has(name) && !(values.get(name) instanceof Boolean)) {
            throw wrong(name, "true or false");
        }
        return Boolean.TRUE.equals(values.get(name));
    }

    double number(String name) {
        if (values.get(name) instanceof Numeral(String text) && text.length() <= LONGEST_NUMBER) {
            double number = Double.parseDouble(text);
            if (Float.isFinite((float) number)) {
                return number;
            }
        }
        throw wrong(name, "a number that is finite as float32");
    }

    int whole(String name, int least, int most) {
        return whole(name, BigInteger.valueOf(least), BigInteger.valueOf(most)).intValue();
    }

    BigInteger whole(String name, BigInteger least, BigInteger most) {
        if (values.get(name) instanceof Numeral(String text) && WHOLE.matcher(text).matches()) {
            BigInteger number = new BigInteger(text);
            if (number.compareTo(least) >= 0 && number.compareTo(most) <= 0) {
                return number;
            }
        }
        throw wrong(name, "a whole number from " + least + " to " + most);
    }

    /** The member's value, for a message. */
    String show(String name) {
        return switch (values.get(name)) {
            case null -> "missing";
            case String text -> '"' + brief(text) + '"';
            case Numeral(String text) -> brief(text);
            case Boolean flag -> flag.toString();
            case List<?> array -> "an array";
            default -> "an object";
        };
    }

    private Refusal wrong(String name, String description) {
        return BAD_REQUEST.because("%s%s is %s. Make it %s.", path, name, show(name), description);
    }
}
