package demoreel.core.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import demoreel.core.Refusal;
import demoreel.fake.FakeGame;
import demoreel.fake.Window;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Damages the golden requests at random. {@code make junit FUZZ=N} does N times as much. */
class FuzzTest {
    private static final int EFFORT = Integer.getInteger("fuzz", 1);
    private static final List<String> SPLINTERS = List.of(
            "{", "}", "[", "]", "\"", "\\", "\\u", "\\ud800", ",", ":", "-", ".", "e",
            "0", "\0", "ÿ");
    private static final List<String> VALUES = List.of(
            "null", "true", "[]", "{}", "\"\"", "\"%s\"", "-0", "-1", "0", "2", "9", "0.5", "1e999",
            "-1e-999", "2147483648", "9".repeat(30), "\"step\"", "\"observe\"", "\"check\"");

    private final Random random = new Random(0);
    private final List<String> requests = new ArrayList<>();

    FuzzTest() throws IOException {
        for (JsonObject conversation : Golden.cases("conversations")) {
            for (JsonObject exchange : Golden.objects(conversation.get("exchanges"))) {
                requests.add(exchange.get("text").getAsString());
            }
        }
    }

    private <T> T pick(List<T> from) {
        return from.get(random.nextInt(from.size()));
    }

    private byte[] damaged(byte[] whole) {
        StringBuilder bytes = new StringBuilder(new String(whole, ISO_8859_1));
        for (int times = random.nextInt(1, 4); times > 0 && !bytes.isEmpty(); times--) {
            int at = random.nextInt(bytes.length());
            switch (random.nextInt(4)) {
                case 0 -> bytes.setCharAt(at, (char) random.nextInt(256));
                case 1 -> bytes.delete(at, at + random.nextInt(1, 20));
                case 2 -> bytes.insert(at, pick(SPLINTERS).repeat(random.nextInt(1, 40)));
                default -> bytes.insert(at, pick(SPLINTERS));
            }
        }
        return bytes.toString().getBytes(ISO_8859_1);
    }

    private static Optional<Map<String, Object>> parse(byte[] message) {
        try {
            return Optional.of(JsonParser.parse(message));
        } catch (Refusal refusal) {
            assertEquals(Refusal.Code.BAD_MESSAGE, refusal.code());
            return Optional.empty();
        }
    }

    @Test
    void theParserRefusesAMessageOrReadsWhatGsonReads() {
        int read = 0;
        for (int round = 0; round < 20_000 * EFFORT; round++) {
            byte[] message = damaged(pick(requests).getBytes(UTF_8));
            Optional<Map<String, Object>> request = parse(message);
            if (request.isPresent()) {
                read++;
                var theirs = Golden.object(new String(message, UTF_8));
                theirs.remove(Checksum.MEMBER);
                assertEquals(theirs, Golden.object(Checksum.canonical(request.get())));
            }
        }
        assertTrue(read > 1000, "Too few were left readable to tell anything: " + read);
    }

    @Test
    void aRequestWithAnyValueSucceedsOrIsRefusedWithNoTick() throws IOException {
        Set<String> outcomes = new TreeSet<>();
        try (Window window = new Window(); Session session = SessionTest.newSession(window)) {
            for (int round = 0; round < 2000 * EFFORT; round++) {
                String text = pick(requests).replace("version\":2", "version\":1").replaceFirst(
                        "^((?:[^:]*+:){" + random.nextInt(1, 12) + "})[^{,}]+",
                        "$1" + pick(VALUES));
                Optional<Map<String, Object>> request = parse(text.getBytes(UTF_8));
                if (request.isPresent()) {
                    long ticks = window.game.clientTicks;
                    JsonObject reply = session.answer(request.get()).message();
                    String outcome = reply.has("code") ? reply.get("code").getAsString() : "ok";
                    assertNotEquals("game_failed", outcome, text);
                    assertTrue(outcome.equals("ok") || ticks == window.game.clientTicks, text);
                    outcomes.add(outcome);
                }
            }
        }
        assertTrue(outcomes.containsAll(Set.of("ok", "bad_request", "bad_version")));
    }

    @Test
    void theServerAnswersDamagedStreamsAndThenHangsUp() throws IOException {
        var address = new InetSocketAddress("127.0.0.1", 0);
        try (Window window = new Window();
                Server server =
                        Server.start(address, window.lockstep, FakeGame.GREETING, Limits.USUAL)) {
            for (int round = 0; round < 300 * EFFORT; round++) {
                try (Client client = new Client(server.address())) {
                    assertEquals("ok", client.ask(Client.HELLO));
                    client.send(damaged(Client.framed(Client.STEP.getBytes(UTF_8))));
                    client.socket.shutdownOutput();
                    assertNotEquals("ok", client.outcome());
                    client.socket.getInputStream().readAllBytes();
                }
            }
            assertEquals(0, window.game.clientTicks);
        }
    }

    /** An algorithm that took quadratic time would need far longer for a mebibyte. */
    @ParameterizedTest
    @CsvSource(quoteCharacter = '`', delimiter = '|', value = {
        "'frame_skip':|9|``", "'action':{'move_x':0.|1|}", "'a':[|0,|0]", "'type':'|\\u0041|'",
        "'a':0|,'a':0|``"})
    @Timeout(20)
    void theLargestRequestsAreQuickToJudge(String before, String repeated, String after)
            throws IOException {
        String member = before + repeated.repeat(1_000_000 / repeated.length()) + after;
        String text = Client.with(Client.STEP, member);
        try (Window window = new Window(); Session session = SessionTest.newSession(window)) {
            var request = JsonParser.parse(text.getBytes(UTF_8));
            assertEquals(64, Checksum.of(request).length());
            assertTrue(session.answer(request).message().get("error").getAsString().length() < 300);
        }
    }
}
