package demoreel.core;

import java.util.Locale;

/** The protocol's word for each constant is its name in lower case. */
public final class Words {
    private Words() {}

    public static String of(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }
}
