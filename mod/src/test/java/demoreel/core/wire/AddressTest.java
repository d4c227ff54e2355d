package demoreel.core.wire;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.InetSocketAddress;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AddressTest {
    private static InetSocketAddress address(Map<String, String> settings) {
        return Address.of(settings::get, settings::get);
    }

    @Test
    void itIsLoopbackUnlessToldOtherwise() {
        assertEquals(new InetSocketAddress("127.0.0.1", 25570), address(Map.of()));
        assertEquals(address(Map.of()), address(Map.of("DEMOREEL_HOST", "", "demoreel.port", " ")));
        assertTrue(address(Map.of("demoreel.host", "0.0.0.0")).getAddress().isAnyLocalAddress());
    }

    @Test
    void aPropertyBeatsTheEnvironment() {
        assertEquals(2, address(Map.of("DEMOREEL_PORT", "2\r")).getPort());
        assertEquals(1, address(Map.of("DEMOREEL_PORT", "2", "demoreel.port", "1")).getPort());
    }

    @ParameterizedTest
    @ValueSource(strings = {"65536", "-1", "25,571", "99999999999"})
    void aBadPortIsQuoted(String port) {
        var failure = assertThrows(
                IllegalArgumentException.class, () -> address(Map.of("demoreel.port", port)));
        assertTrue(failure.getMessage().contains('"' + port + '"'));
    }
}
