package demoreel.core.wire;

import static demoreel.core.Refusal.Code.BAD_CHECKSUM;
import static demoreel.core.Refusal.Code.BAD_SESSION;
import static demoreel.core.Refusal.Code.BAD_STEP_ID;
import static demoreel.core.Refusal.Code.BAD_VERSION;
import static demoreel.core.Refusal.Code.GAME_FAILED;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.gson.JsonArray;
import demoreel.core.Refusal;
import demoreel.core.play.Lockstep;
import demoreel.core.play.Transition;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/** One client's conversation, in either protocol. */
final class Session implements AutoCloseable {
    private static final List<String> TYPES = List.of(
            "hello", "reset", "step", "close", "keepalive", "command", "observe", "check", "keys");
    private static final List<String> NUMBERED = List.of("reset", "step", "command", "observe");
    private static final Map<String, String> CONTRACTS = Map.of(
            "action_contract", "minecraft-native-control/v2",
            "observation_contract", "minecraft-observation/v2");
    private static final int MILLIS_BETWEEN_LOOKS = 100;

    private final String id;
    private final Lockstep lockstep;
    private final Greeting greeting;
    private final Duration stall;
    private final BooleanSupplier clientGone;
    private long nextStep;
    private String episodeId;
    private boolean binary;

    Session(
            String id,
            Lockstep lockstep,
            Greeting greeting,
            Duration stall,
            BooleanSupplier clientGone) {
        this.id = id;
        this.lockstep = lockstep;
        this.greeting = greeting;
        this.stall = stall;
        this.clientGone = clientGone;
    }

    /** Throws if the client goes away while the game is at work. */
    Reply answer(Map<String, Object> message) throws IOException {
        Members request = Members.of(message);
        try {
            int protocol = protocolOf(request);
            if (request.is("type", "hello")) {
                return greet(request, protocol);
            }
            return protocol == 1 ? carryOut(request) : checkAndCarryOut(request, message);
        } catch (Refusal refusal) {
            return Reply.of(refusal);
        }
    }

    @Override
    public void close() {
        lockstep.release();
    }

    private static int protocolOf(Members request) {
        if (!request.is("protocol_version", 1) && !request.is("protocol_version", 2)) {
            throw BAD_VERSION.because(
                    "protocol_version is %s. Make it 1 or 2.", request.show("protocol_version"));
        }
        return request.is("protocol_version", 1) ? 1 : 2;
    }

    private Reply greet(Members request, int protocol) {
        Reply reply = greeting.reply(protocol);
        if (protocol == 2) {
            CONTRACTS.forEach((name, contract) -> {
                if (!request.is(name, contract)) {
                    throw BAD_VERSION.because(
                            "%s is %s. Make it %s, or use protocol 1.",
                            name, request.show(name), contract);
                }
                reply.message().addProperty(name, contract);
            });
            reply.message().addProperty("session_id", id);
        }
        return reply;
    }

    private Reply checkAndCarryOut(Members request, Map<String, Object> message)
            throws IOException {
        if (!request.is("session_id", id)) {
            throw BAD_SESSION.because(
                    "session_id is %s. Send hello, and use the id in its reply.",
                    request.show("session_id"));
        }
        if (!request.is(Checksum.MEMBER, Checksum.of(message))) {
            throw BAD_CHECKSUM.because(
                    "%s does not match the request. Hash all its other members, "
                            + "with sorted names and no spaces.",
                    Checksum.MEMBER);
        }
        boolean numbered = NUMBERED.stream().anyMatch(type -> request.is("type", type));
        if (numbered && !request.is("step_id", nextStep)) {
            throw BAD_STEP_ID.because(
                    "step_id is %s, but the next is %d. Never send a request twice: "
                            + "connect again and reset.",
                    request.show("step_id"), nextStep);
        }
        Reply reply = carryOut(request);
        reply.message().addProperty("session_id", id);
        if (numbered) {
            reply.message().addProperty("episode_id", episodeId);
            reply.message().addProperty("step_id", nextStep++);
        }
        return reply;
    }

    private Reply carryOut(Members request) throws IOException {
        return switch (request.choice("type", TYPES)) {
            case "reset" -> reset(Requests.reset(request));
            case "step" -> step(Requests.step(request));
            case "observe" -> Transitions.of(await(lockstep.observe()), binary);
            case "command" -> done(lockstep.command(Requests.command(request)));
            case "check" -> done(lockstep.check(Requests.command(request)));
            case "keys" -> keys(Requests.notice(request));
            case "close" -> done(lockstep.release());
            default -> Reply.ok();
        };
    }

    private Reply reset(Requests.Reset reset) throws IOException {
        Transition first = await(lockstep.reset(reset.start()));
        episodeId = "episode:" + UUID.randomUUID();
        binary = reset.binary();
        return Transitions.ofReset(first, reset.seed(), binary);
    }

    private Reply step(Requests.Step step) throws IOException {
        var stepped = await(lockstep.step(step.action(), step.frameSkip(), step.mode()));
        return Transitions.ofStep(stepped, step.action(), binary);
    }

    private Reply keys(String notice) throws IOException {
        JsonArray names = new JsonArray();
        await(lockstep.keys(notice)).forEach(key -> names.add(key.name().toLowerCase(Locale.ROOT)));
        Reply reply = Reply.ok();
        reply.message().add("keys", names);
        return reply;
    }

    private Reply done(Future<Void> work) throws IOException {
        await(work);
        return Reply.ok();
    }

    /** A paused game may take any time, so long as it is alive and the client is still there. */
    private <T> T await(Future<T> work) throws IOException {
        while (true) {
            try {
                return work.get(MILLIS_BETWEEN_LOOKS, MILLISECONDS);
            } catch (ExecutionException failed) {
                throw (Refusal) failed.getCause();
            } catch (InterruptedException interrupted) {
                work.cancel(false);
                throw new InterruptedIOException();
            } catch (TimeoutException notYet) {
                giveUpIfHopeless(work);
            }
        }
    }

    private void giveUpIfHopeless(Future<?> work) throws EOFException {
        if (clientGone.getAsBoolean()) {
            work.cancel(false);
            throw new EOFException("The client left before its reply.");
        }
        Duration silence = lockstep.silence();
        if (silence.compareTo(stall) > 0 && work.cancel(false)) {
            lockstep.release(); // Half a step may have run, so the episode cannot go on.
            throw GAME_FAILED.because(
                    "The game has not responded for %d s. Look at its window and its log, "
                            + "and then reset.",
                    silence.toSeconds());
        }
    }
}
