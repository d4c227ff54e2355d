package demoreel.core.wire;

import java.net.InetSocketAddress;
import java.util.Locale;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Where to listen: from a system property, or else the environment, or else the default. */
public final class Address {
    static final String EXAMPLE = "-Ddemoreel.port=25571";

    private Address() {}

    public static InetSocketAddress configured() {
        return of(System::getProperty, System::getenv);
    }

    static InetSocketAddress of(
            UnaryOperator<String> properties, UnaryOperator<String> environment) {
        String host = setting("host", "127.0.0.1", properties, environment);
        String port = setting("port", "25570", properties, environment);
        if (!port.matches("\\d{1,5}") || Integer.parseInt(port) > 65535) {
            throw new IllegalArgumentException(
                    "The bridge's port is \"%s\". Make it a number up to 65535, as in %s."
                            .formatted(port, EXAMPLE));
        }
        InetSocketAddress address = new InetSocketAddress(host, Integer.parseInt(port));
        if (address.isUnresolved()) {
            throw new IllegalArgumentException(
                    "The bridge's host is \"%s\". Make it one of this machine's addresses."
                            .formatted(host));
        }
        return address;
    }

    private static String setting(
            String name,
            String usual,
            UnaryOperator<String> properties,
            UnaryOperator<String> environment) {
        return Stream.of(
                        properties.apply("demoreel." + name),
                        environment.apply("DEMOREEL_" + name.toUpperCase(Locale.ROOT)))
                .filter(Objects::nonNull)
                .map(String::strip)
                .filter(value -> !value.isEmpty())
                .findFirst()
                .orElse(usual);
    }
}
