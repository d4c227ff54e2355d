package demoreel.core.wire;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import demoreel.core.play.Events;
import java.util.List;
import java.util.function.Supplier;

/** The reply to {@code hello}. Items are listed on demand, since other mods may add more. */
public record Greeting(String modVersion, String gameVersion, Supplier<List<Item>> items) {
    private static final List<String> CAPABILITIES = List.of(
            "rgb", "human_input", "dagger", "survival_soft_reset", "frozen_tick_step",
            "semantic_events", "privileged_context", "checksummed_requests", "contiguous_step_ack",
            "keepalive", "commands", "command_checks", "binary_frames", "gathered_input",
            "real_time", "restore_blocks", "episode_keys");

    /** An item's id is its index in the list. */
    public record Item(String name, int stackSize) {}

    Reply reply(int protocol) {
        Gson gson = new Gson();
        List<Item> all = items.get();
        var names = all.stream().map(item -> item.name.replaceFirst("^minecraft:", ""));
        Reply reply = Reply.ok();
        JsonObject message = reply.message();
        message.addProperty("protocol_version", protocol);
        message.addProperty("minecraft_version", gameVersion);
        message.addProperty("bridge_name", "demoreel-mod");
        message.addProperty("bridge_version", modVersion);
        message.addProperty("tick_rate_hz", 20);
        message.add("capabilities", gson.toJsonTree(CAPABILITIES));
        message.add("reset_options", gson.toJsonTree(Requests.RESET_OPTIONS));
        message.add("event_types", gson.toJsonTree(Events.TYPES));
        message.add("item_names", gson.toJsonTree(names.toList()));
        message.add("stack_sizes", gson.toJsonTree(all.stream().map(Item::stackSize).toList()));
        return reply;
    }
}
