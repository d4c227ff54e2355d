package demoreel.core.wire;

import com.google.gson.JsonObject;
import demoreel.core.Refusal;
import demoreel.core.Words;

/** A message, and the raw bytes that follow it, if any. */
record Reply(JsonObject message, byte[] after) {
    static Reply ok() {
        return ok(new byte[0]);
    }

    static Reply ok(byte[] after) {
        JsonObject message = new JsonObject();
        message.addProperty("ok", true);
        return new Reply(message, after);
    }

    static Reply of(Refusal refusal) {
        JsonObject message = new JsonObject();
        message.addProperty("ok", false);
        message.addProperty("code", Words.of(refusal.code()));
        message.addProperty("error", refusal.getMessage());
        return new Reply(message, new byte[0]);
    }
}
