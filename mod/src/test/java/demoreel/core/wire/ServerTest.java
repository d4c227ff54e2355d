package demoreel.core.wire;

import static demoreel.core.wire.Client.HELLO;
import static demoreel.core.wire.Client.RESET;
import static demoreel.core.wire.Client.STEP;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import demoreel.fake.FakeGame;
import demoreel.fake.Window;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;

/** Real sockets, and the fake game on its own thread. */
@Timeout(60)
class ServerTest {
    private static final Duration BRIEF = ofMillis(200);
    private static final Duration LONG = Duration.ofMinutes(5);
    private static final Limits PATIENT = new Limits(LONG, LONG, LONG, LONG);

    private final Window window = new Window();
    private final FakeGame game = window.game;
    private final List<AutoCloseable> open = new ArrayList<>(List.of(window));
    private Server server;

    @AfterEach
    void closeAll() throws Exception {
        for (AutoCloseable one : open) {
            one.close();
        }
    }

    private void serve(Limits limits) throws IOException {
        server = Server.start(
                new InetSocketAddress("127.0.0.1", 0), window.lockstep, FakeGame.GREETING, limits);
        open.add(server);
    }

    private Client connect() throws IOException {
        Client client = new Client(server.address());
        open.add(client);
        return client;
    }

    /** A client in mid-episode, with a key down. */
    private Client playing(Limits limits) throws IOException {
        serve(limits);
        Client client = connect();
        assertEquals(List.of("ok", "ok"), List.of(client.ask(RESET), client.ask(STEP)));
        return client;
    }

    private void assertFreedForTheNextClient() throws Exception {
        waitFor(() -> !game.frozen);
        assertEquals(Set.of(), game.player.down);
        assertEquals("no_episode", connect().ask(STEP));
    }

    private static void waitFor(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(2);
        }
    }

    @TestFactory
    Stream<DynamicTest> goldenFraming() throws IOException {
        serve(PATIENT);
        return Golden.tests("framing", one -> {
            Client client = connect();
            client.send(HexFormat.of().parseHex(one.get("hex").getAsString()));
            client.socket.shutdownOutput();
            assertEquals(one.get("valid").getAsBoolean(), !client.outcome().equals("bad_message"));
            assertTrue(client.isHungUpOn());
        });
    }

    @Test
    void aMessageMayComeAByteAtATimeOrWithTheNext() throws IOException {
        Client client = playing(PATIENT);
        client.socket.setTcpNoDelay(true);
        for (byte one : Client.framed(HELLO.getBytes(UTF_8))) {
            client.send(new byte[] {one});
        }
        client.send(STEP);
        assertEquals(List.of("ok", "ok"), List.of(client.outcome(), client.outcome()));
    }

    @Test
    void theLongestRequestIsTakenAndALongerOneIsAnsweredWhileItStillComes() throws Exception {
        Client client = playing(PATIENT);
        String longest = HELLO + " ".repeat(Connection.LONGEST_REQUEST - HELLO.length());
        assertEquals("ok", client.ask(longest));
        assertEquals("bad_message", client.ask(longest + " ".repeat(8 << 20)));
        assertFreedForTheNextClient();
    }

    @Test
    void deepNestingIsRefused() throws Exception {
        Client client = playing(PATIENT);
        assertEquals("bad_message", client.ask("{\"a\":" + "[".repeat(1_000_000)));
        assertFreedForTheNextClient();
    }

    @Test
    void halfAMessageIsNotWaitedForAndDoesNotRun() throws Exception {
        Client client = playing(new Limits(LONG, BRIEF, LONG, LONG));
        long ticks = game.clientTicks;
        client.send(Arrays.copyOf(Client.framed(STEP.getBytes(UTF_8)), STEP.length()));
        assertEquals("bad_message", client.outcome());
        assertFreedForTheNextClient();
        assertEquals(ticks, game.clientTicks);
    }

    @Test
    void aSilentClientIsDroppedButKeepaliveHoldsTheGame() throws Exception {
        Client client = playing(new Limits(ofMillis(1000), LONG, LONG, LONG));
        for (int times = 0; times < 12; times++) {
            Thread.sleep(100);
            assertEquals("ok", client.ask(Client.request("keepalive", "")));
        }
        assertTrue(game.frozen);
        assertTrue(client.isHungUpOn());
        assertFreedForTheNextClient();
    }

    @Test
    void aClientThatReadsNothingIsDropped() throws Exception {
        Client client = playing(new Limits(LONG, BRIEF, LONG, LONG));
        client.send(Client.reset(2048));
        client.send(STEP);
        assertFreedForTheNextClient();
    }

    @Test
    void aDroppedSocketFreesTheGame() throws Exception {
        Client client = playing(PATIENT);
        client.socket.setSoLinger(true, 0);
        client.close();
        assertFreedForTheNextClient();
    }

    @Test
    void aClientThatGivesUpOnAPausedGameFreesItAndItsStepNeverRuns() throws Exception {
        Client client = playing(PATIENT);
        long ticks = game.clientTicks;
        game.paused = true;
        client.send(STEP);
        client.send(Client.request("close", ""));
        client.close();
        waitFor(() -> !game.frozen);
        game.paused = false;
        assertFreedForTheNextClient();
        assertEquals(ticks, game.clientTicks);
    }

    @Test
    void aPauseIsNoStall() throws Exception {
        Client client = playing(new Limits(LONG, LONG, ofMillis(700), LONG));
        game.paused = true;
        client.send(STEP);
        Thread.sleep(1000);
        game.paused = false;
        assertEquals("ok", client.outcome());
    }

    @Test
    void aStalledGameIsReportedAndTheRestOfTheStepNeverRuns() throws Exception {
        Client client = playing(new Limits(LONG, LONG, ofMillis(700), LONG));
        long ticks = game.clientTicks;
        Semaphore stuck = new Semaphore(0);
        game.duringTick = stuck::acquireUninterruptibly;
        assertEquals("game_failed", client.ask(Client.step(5, "agent")));
        stuck.release(100);
        waitFor(() -> !game.frozen);
        assertEquals("no_episode", client.ask(STEP));
        assertEquals(ticks + 1, game.clientTicks);
    }

    @Test
    void theTitleScreenLeavesTheConnectionOpen() throws IOException {
        serve(PATIENT);
        game.inWorld = false;
        Client client = connect();
        assertEquals(List.of("ok", "no_world"), List.of(client.ask(HELLO), client.ask(RESET)));
        game.inWorld = true;
        assertEquals("ok", client.ask(RESET));
    }

    @Test
    void aCrowdOfOtherClientsIsTurnedAwayAndTheFirstPlaysOn() throws IOException {
        Client first = playing(new Limits(LONG, LONG, LONG, BRIEF));
        List<Client> crowd = new ArrayList<>();
        while (crowd.size() < 2 * Server.MOST_CONNECTIONS) {
            crowd.add(connect());
        }
        crowd.getFirst().send(RESET);
        for (Client other : crowd) {
            assertEquals("busy", other.outcome());
        }
        assertEquals("ok", first.ask(STEP));
    }

    @Test
    void aClientMayOvertakeItsOwnGoodbye() throws IOException {
        Client first = playing(PATIENT);
        Client again = connect();
        again.send(RESET);
        first.close();
        assertEquals(List.of("ok", "ok"), List.of(again.outcome(), again.ask(STEP)));
    }

    @Test
    void aPortInUseIsExplainedAndAnotherServes() throws IOException {
        serve(PATIENT);
        InetSocketAddress taken = server.address();
        IOException failure = assertThrows(
                IOException.class,
                () -> Server.start(taken, window.lockstep, FakeGame.GREETING, PATIENT));
        assertTrue(failure.getMessage().contains("-Ddemoreel.port="), failure.getMessage());
        serve(PATIENT);
        assertNotEquals(taken, server.address());
    }
}
