package demoreel.core.wire;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** The golden messages, which the Python tests read too. */
final class Golden {
    private Golden() {}

    static List<JsonObject> cases(String name) throws IOException {
        String text = Files.readString(Path.of(System.getProperty("golden"), name + ".json"));
        return objects(com.google.gson.JsonParser.parseString(text));
    }

    /** A test of each case, under its name. */
    static Stream<DynamicTest> tests(String name, ThrowingConsumer<JsonObject> test)
            throws IOException {
        return DynamicTest.stream(cases(name).stream(), one -> one.get("name").getAsString(), test);
    }

    /** Parses with Gson, so that the expected value does not come from the parser under test. */
    static JsonObject object(String text) {
        return com.google.gson.JsonParser.parseString(text).getAsJsonObject();
    }

    static List<JsonObject> objects(JsonElement array) {
        return array.getAsJsonArray().asList().stream().map(JsonElement::getAsJsonObject).toList();
    }
}
