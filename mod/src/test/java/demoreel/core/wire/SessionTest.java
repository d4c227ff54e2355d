package demoreel.core.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import demoreel.fake.FakeGame;
import demoreel.fake.Window;
import java.io.IOException;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SessionTest {
    private final Window window = new Window();
    private Session session = newSession(window);

    static Session newSession(Window window) {
        return new Session(
                "session:golden", window.lockstep, FakeGame.GREETING, Limits.USUAL.stall(),
                () -> false);
    }

    @AfterEach
    void closeWindow() {
        window.close();
    }

    private JsonObject ask(String text) throws IOException {
        return session.answer(JsonParser.parse(text.getBytes(UTF_8))).message();
    }

    private JsonObject reset(String members) throws IOException {
        return ask(Client.with(Client.RESET, members));
    }

    @TestFactory
    Stream<DynamicTest> goldenChecksums() throws IOException {
        return Golden.tests("checksums", one -> {
            var request = JsonParser.parse(one.get("text").getAsString().getBytes(UTF_8));
            assertEquals(one.get("canonical").getAsString(), Checksum.canonical(request));
            assertEquals(one.get("sha256").getAsString(), Checksum.of(request));
        });
    }

    @TestFactory
    Stream<DynamicTest> goldenConversations() throws IOException {
        return Golden.tests("conversations", one -> {
            session.close();
            session = newSession(window);
            for (JsonObject exchange : Golden.objects(one.get("exchanges"))) {
                replay(exchange);
            }
        });
    }

    private void replay(JsonObject exchange) throws IOException {
        String text = exchange.get("text").getAsString();
        long before = window.game.clientTicks;
        JsonObject reply = ask(text);
        JsonElement code = exchange.get("code");
        assertEquals(code.isJsonNull() ? null : code, reply.get("code"), text);
        boolean settled = code.isJsonNull() && text.contains("\"reset\"");
        if (!settled) {
            assertEquals(exchange.get("ticks").getAsLong(), window.game.clientTicks - before, text);
        }
    }

    @Test
    void aPersonsStepHasTheMembersOfTheGoldenOne() throws IOException {
        JsonObject golden = Golden.cases("replies").stream()
                .filter(one -> one.get("name").getAsString().equals("a person's step"))
                .map(one -> Golden.object(one.get("text").getAsString()))
                .findFirst().orElseThrow();
        ask(Client.RESET);
        assertEquals(paths("", golden), paths("", ask(Client.step(1, "human"))));
    }

    private static Set<String> paths(String path, JsonElement value) {
        Set<String> paths = new TreeSet<>(Set.of(path));
        if (value instanceof JsonObject object) {
            object.asMap().forEach(
                    (name, member) -> paths.addAll(paths(path + "." + name, member)));
        }
        return paths;
    }

    @ParameterizedTest
    @CsvSource({"agent", "dagger"})
    void thePolicysStepHasNoHumanAction(String mode) throws IOException {
        ask(Client.RESET);
        JsonObject info = ask(Client.step(1, mode)).getAsJsonObject("info");
        assertEquals("agent", info.get("control_source").getAsString());
        assertEquals(info.get("policy_action"), info.get("executed_action"));
        assertFalse(info.has("human_action"));
    }

    @ParameterizedTest
    @CsvSource({"270, -0.5", "-270, 0.5", "180, -1", "3690, 0.5", "NaN, 0"})
    void yawIsWrapped(float degrees, float wanted) throws IOException {
        ask(Client.RESET);
        window.happen(() -> window.game.player.body.yaw = degrees);
        JsonObject seen = ask(Client.request("observe", "")).getAsJsonObject("observation");
        assertEquals(wanted, seen.getAsJsonArray("pose").get(6).getAsFloat());
    }

    @ParameterizedTest
    @CsvSource({"-42, true", "18446744073709551574, true", "42, false"})
    void aSeedMatchesTheWorldsModulo2To64(String seed, boolean matches) throws IOException {
        JsonObject info = reset("'seed':" + seed).getAsJsonObject("info");
        assertEquals(seed, info.get("requested_seed").toString());
        assertEquals(matches, info.get("requested_seed_matches_world").getAsBoolean());
    }

    @ParameterizedTest
    @CsvSource(quoteCharacter = '`', value = {
        "time, 'day run kill'", "time, -1", "time, 1.5", "weather, 'fog'", "difficulty, 3",
        "keep_world, 1"})
    void aBadOptionIsRefusedByNameBeforeTheGameIsTouched(String name, String value)
            throws IOException {
        JsonObject reply = reset("'options':{'%s':%s}".formatted(name, value));
        assertEquals("bad_request", reply.get("code").getAsString());
        assertTrue(reply.get("error").getAsString().startsWith("options." + name + " is "));
        assertEquals(0, window.game.clientTicks);
    }

    @Test
    void protocol2EchoesItsIdsAndEachResetIsANewEpisode() throws IOException {
        JsonObject[] replies = new JsonObject[3];
        String[] requests = {Client.RESET, Client.STEP, Client.RESET};
        for (int id = 0; id < requests.length; id++) {
            String text = Client.with(
                    requests[id],
                    "'protocol_version':2,'session_id':'session:golden','step_id':" + id);
            String digest = Checksum.of(JsonParser.parse(text.getBytes(UTF_8)));
            replies[id] = ask(Client.with(text, "'payload_sha256':'" + digest + "'"));
            assertEquals(id, replies[id].get("step_id").getAsInt());
            assertEquals("session:golden", replies[id].get("session_id").getAsString());
        }
        assertEquals(replies[0].get("episode_id"), replies[1].get("episode_id"));
        assertNotEquals(replies[0].get("episode_id"), replies[2].get("episode_id"));
    }
}
