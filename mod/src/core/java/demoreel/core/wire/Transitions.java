package demoreel.core.wire;

import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import demoreel.core.Words;
import demoreel.core.game.Place;
import demoreel.core.game.Snapshot;
import demoreel.core.play.Control;
import demoreel.core.play.Controls;
import demoreel.core.play.Frame;
import demoreel.core.play.Transition;
import java.math.BigInteger;
import java.util.Base64;
import java.util.List;

/** Writes transitions, scaling the game's units to the observation's. */
final class Transitions {
    private static final Gson GSON = new Gson();
    private static final int LARGEST_STACK = 64;

    private Transitions() {}

    static Reply ofReset(Transition transition, BigInteger seed, boolean binary) {
        Reply reply = of(transition, binary);
        JsonObject info = reply.message().getAsJsonObject("info");
        info.addProperty("reset_mode", "soft");
        info.addProperty("requested_seed", seed);
        boolean matches = seed.longValue() == transition.snapshot().worldSeed();
        info.addProperty("requested_seed_matches_world", matches);
        return reply;
    }

    static Reply ofStep(Transition.Stepped step, Controls action, boolean binary) {
        Reply reply = of(step.transition(), binary);
        JsonObject info = reply.message().getAsJsonObject("info");
        info.addProperty("control_source", step.byHuman() ? "human" : "agent");
        info.add("policy_action", controls(action));
        info.add("executed_action", controls(step.executed()));
        if (step.byHuman()) {
            info.add("human_action", controls(step.executed()));
        }
        return reply;
    }

    static Reply of(Transition transition, boolean binary) {
        Reply reply = binary ? Reply.ok(transition.frame().rgb()) : Reply.ok();
        JsonObject info = new JsonObject();
        info.add("privileged_context", context(transition.snapshot().around()));
        JsonObject message = reply.message();
        message.add("observation", observation(transition, binary));
        message.addProperty("terminated", transition.terminated());
        message.addProperty("truncated", false);
        message.add("events", GSON.toJsonTree(transition.events()));
        message.add("info", info);
        return reply;
    }

    private static JsonObject observation(Transition transition, boolean binary) {
        Snapshot now = transition.snapshot();
        JsonArray ids = new JsonArray();
        JsonArray counts = new JsonArray();
        for (var stack : now.inventory().stacks().subList(0, Snapshot.Inventory.OBSERVED)) {
            ids.add(stack.id());
            counts.add(Math.min(stack.count(), LARGEST_STACK));
        }
        JsonObject observation = new JsonObject();
        observation.add("rgb", rgb(transition.frame(), binary));
        observation.add("vitals", vitals(now));
        observation.add("pose", pose(now.pose()));
        observation.add("inventory_ids", ids);
        observation.add("inventory_counts", counts);
        observation.addProperty("equipped_slot", now.inventory().slot());
        observation.addProperty("ui_mode", transition.ui().mode);
        observation.addProperty("tick", transition.tick());
        observation.addProperty("world_seed", now.worldSeed());
        return observation;
    }

    private static JsonObject rgb(Frame frame, boolean binary) {
        JsonObject rgb = new JsonObject();
        rgb.addProperty("encoding", Requests.ENCODING);
        rgb.addProperty("width", frame.width());
        rgb.addProperty("height", frame.height());
        if (binary) {
            rgb.addProperty("bytes", frame.rgb().length);
        } else {
            rgb.addProperty("data", Base64.getEncoder().encodeToString(frame.rgb()));
        }
        return rgb;
    }

    private static JsonArray vitals(Snapshot now) {
        Snapshot.Vitals vitals = now.vitals();
        return within(
                0,
                vitals.health() / vitals.maxHealth(),
                vitals.food() / 20.0,
                vitals.armor() / 20.0,
                vitals.air() / 300.0,
                vitals.levelProgress(),
                now.pose().onGround() ? 1 : 0,
                vitals.onFire() ? 1 : 0,
                now.around().submerged() ? 1 : 0);
    }

    private static JsonArray pose(Snapshot.Pose pose) {
        Place place = pose.place();
        Place velocity = pose.velocity();
        double yaw = pose.yaw() - 360 * Math.floor((pose.yaw() + 180.0) / 360);
        return within(
                -1,
                Math.tanh(place.x() / 1024),
                (place.y() - 128) / 192,
                Math.tanh(place.z() / 1024),
                Math.tanh(velocity.x()),
                Math.tanh(velocity.y()),
                Math.tanh(velocity.z()),
                yaw / 180,
                pose.pitch() / 90.0,
                pose.onGround() ? 1 : -1,
                pose.fallen() / 40.0);
    }

    /** JSON has no NaN, and a command can make the game produce one. */
    private static JsonArray within(double least, double... values) {
        JsonArray array = new JsonArray();
        for (double value : values) {
            array.add(Double.isNaN(value) ? 0 : (float) Math.clamp(value, least, 1.0));
        }
        return array;
    }

    private static JsonObject context(Snapshot.Surroundings around) {
        List<Float> distances = around.hostileDistances();
        JsonObject context = new JsonObject();
        context.addProperty("day_time", around.dayTime());
        context.addProperty("raining", around.raining());
        context.addProperty("light_level", around.light());
        context.addProperty("can_see_sky", around.seesSky());
        context.addProperty("submerged", around.submerged());
        context.addProperty("hostile_count", distances.size());
        context.addProperty(
                "nearest_hostile_distance", distances.stream().min(Float::compare).orElse(-1f));
        return context;
    }

    private static JsonObject controls(Controls controls) {
        JsonObject named = new JsonObject();
        for (Control control : Control.values()) {
            switch (control.kind) {
                case NUMBER -> named.addProperty(Words.of(control), controls.get(control));
                case BUTTON -> named.addProperty(Words.of(control), controls.has(control));
                case SLOT -> named.addProperty(Words.of(control), (int) controls.get(control));
            }
        }
        return named;
    }
}
