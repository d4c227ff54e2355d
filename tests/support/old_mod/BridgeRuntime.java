package dev.minecraftgym.bridge;

import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Takes the place of the class in minecraft-gym's jar that touches the game, so that the jar's own
 * server runs with no game. It has that mod's defects, and a script for a person's hands.
 *
 * <p>It prints its port. Each line of input is a JSON object of changes, answered with the state.
 */
final class BridgeRuntime {
    private static final Gson GSON = new Gson();
    private static final List<String> KEYS = List.of("move_z", "attack", "primary_click");

    private JsonArray hands = new JsonArray(); // What the person does during each step.
    private boolean atTitle;
    private boolean frozen;
    private int steps;
    private int width;
    private int height;
    private int slot;
    private int screen;
    private long tick;
    private float yaw;
    private float pitch;
    private float sampledYaw;
    private float sampledPitch;

    public static void main(String[] arguments) throws Exception {
        BridgeRuntime runtime = new BridgeRuntime();
        BridgeServer server = new BridgeServer(runtime, 0);
        server.start();
        Field listener = BridgeServer.class.getDeclaredField("serverSocket");
        listener.setAccessible(true);
        while (listener.get(server) == null) {
            Thread.sleep(5);
        }
        System.out.println(((ServerSocket) listener.get(server)).getLocalPort());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(runtime.arrange(JsonParser.parseString(line).getAsJsonObject()));
        }
    }

    synchronized CompletableFuture<JsonObject> submit(JsonObject request) {
        String type = request.get("type").getAsString();
        if (type.equals("close")) {
            frozen = false;
            return reply(Map.of("ok", true));
        }
        if (atTitle) {
            throw new IllegalStateException("Open a single-player world before using the bridge");
        }
        return switch (type) {
            case "reset" -> reset(request.getAsJsonObject("image"));
            case "step" -> step(request);
            default -> throw new IllegalArgumentException("Unknown request type: " + type);
        };
    }

    void releaseControls() {} // A dropped socket leaves the game frozen.

    public void close() {}

    private synchronized String arrange(JsonObject changes) {
        if (changes.has("hands")) {
            hands = changes.getAsJsonArray("hands");
        }
        if (changes.has("at_title")) {
            atTitle = changes.get("at_title").getAsBoolean();
        }
        return GSON.toJson(Map.of("frozen", frozen, "steps", steps));
    }

    private CompletableFuture<JsonObject> reset(JsonObject image) {
        width = image.get("width").getAsInt();
        height = image.get("height").getAsInt();
        yaw = pitch = sampledYaw = sampledPitch = steps = slot = screen = 0;
        frozen = true;
        return transition(Map.of("reset_mode", "soft_anchor"), new JsonArray());
    }

    private CompletableFuture<JsonObject> step(JsonObject request) {
        JsonObject hand = steps < hands.size() ? hands.get(steps).getAsJsonObject() : new JsonObject();
        JsonObject action = request.getAsJsonObject("action");
        Map<String, Object> sample = sample(hand);
        boolean touched = KEYS.stream().anyMatch(hand::has) || yaw != sampledYaw || pitch != sampledPitch;
        sampledYaw = yaw;
        sampledPitch = pitch;
        String mode = request.get("control_mode").getAsString();
        boolean byHuman = mode.equals("human") || mode.equals("dagger") && touched;
        if (!byHuman) {
            yaw = wrapped(yaw + number(action, "yaw_delta", 0));
            pitch += number(action, "pitch_delta", 0);
        }
        yaw += number(hand, "yaw_delta", 0); // The mouse always works, and is never wrapped.
        pitch = Math.clamp(pitch + number(hand, "pitch_delta", 0), -90, 90);
        slot = (int) number(hand, "slot", slot);
        screen = (int) number(hand, "screen", screen);
        tick += request.get("frame_skip").getAsInt();
        steps++;
        return transition(
                Map.of(
                        "control_source", byHuman ? "human" : "agent",
                        "policy_action", action,
                        "human_action", sample,
                        "executed_action", byHuman ? sample : action),
                hand.has("events") ? hand.getAsJsonArray("events") : new JsonArray());
    }

    /** The keys that are down as the step starts, and the turn since the last one started. */
    private Map<String, Object> sample(JsonObject hand) {
        Map<String, Object> sample = new HashMap<>();
        KEYS.stream().filter(hand::has).forEach(key -> sample.put(key, hand.get(key)));
        sample.put("yaw_delta", wrapped(yaw - sampledYaw));
        sample.put("pitch_delta", pitch - sampledPitch);
        return sample;
    }

    private CompletableFuture<JsonObject> transition(Map<String, Object> info, JsonArray events) {
        byte[] pixels = new byte[3 * width * height];
        Arrays.fill(pixels, (byte) steps);
        String data = Base64.getEncoder().encodeToString(pixels);
        float clampedYaw = Math.clamp(yaw / 180, -1, 1);
        Map<String, Object> observation = Map.of(
                "rgb", Map.of("encoding", "raw_rgb8", "width", width, "height", height, "data", data),
                "vitals", List.of(1.0, 1.0, 0.0, 1.0, 0.0, 1, 0, 0),
                "pose", List.of(0, 0, 0, 0, 0, 0, clampedYaw, pitch / 90, 1, 0),
                "inventory_ids", new int[36],
                "inventory_counts", new int[36],
                "equipped_slot", slot,
                "ui_mode", screen,
                "tick", tick,
                "world_seed", Long.MIN_VALUE);
        return reply(Map.of(
                "ok", true, "observation", observation, "terminated", screen == 4,
                "truncated", false, "events", events, "info", info));
    }

    private static CompletableFuture<JsonObject> reply(Map<String, Object> members) {
        return CompletableFuture.completedFuture(GSON.toJsonTree(members).getAsJsonObject());
    }

    private static float number(JsonObject object, String name, float otherwise) {
        return object.has(name) ? object.get(name).getAsFloat() : otherwise;
    }

    private static float wrapped(float degrees) {
        return (float) Math.IEEEremainder(degrees, 360);
    }
}
