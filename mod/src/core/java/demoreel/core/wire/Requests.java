package demoreel.core.wire;

import static demoreel.core.Refusal.Code.BAD_REQUEST;

import demoreel.core.Words;
import demoreel.core.game.Player;
import demoreel.core.play.Control;
import demoreel.core.play.Controls;
import demoreel.core.play.Mode;
import demoreel.core.play.Start;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Reads and checks all of a request, before any of it reaches the game. */
final class Requests {
    static final String ENCODING = "raw_rgb8";
    static final List<String> RESET_OPTIONS =
            List.of("keep_world", "time", "weather", "difficulty");

    private static final int MOST_PIXELS = 4_194_304;
    private static final int MOST_TICKS = 1000;
    private static final BigInteger LEAST_SEED = BigInteger.valueOf(Long.MIN_VALUE);
    private static final BigInteger MOST_SEED = BigInteger.TWO.pow(64).subtract(BigInteger.ONE);
    private static final List<String> MODES = Arrays.stream(Mode.values()).map(Words::of).toList();
    private static final List<String> DIFFICULTIES = List.of("peaceful", "easy", "normal", "hard");
    private static final Pattern NOTICE = Pattern.compile(".{0,200}", Pattern.DOTALL);
    private static final Pattern COMMAND = Pattern.compile(".{1,32500}", Pattern.DOTALL);
    private static final Pattern TIME =
            Pattern.compile("day|noon|night|midnight|\\d{1,9}t?|\\d{1,4}(\\.\\d{1,9})?[ds]");
    private static final Pattern WEATHER =
            Pattern.compile("(clear|rain|thunder)( [1-9](\\d{0,8}t?|\\d{0,3}[ds]))?");

    record Reset(Start start, BigInteger seed, boolean binary) {}

    record Step(Controls action, int frameSkip, Mode mode) {}

    private Requests() {}

    static Reset reset(Members request) {
        BigInteger seed = request.whole("seed", LEAST_SEED, MOST_SEED);
        Members image = request.object("image");
        int width = image.whole("width", 1, MOST_PIXELS);
        int height = image.whole("height", 1, MOST_PIXELS);
        if ((long) width * height > MOST_PIXELS) {
            throw BAD_REQUEST.because(
                    "An image of %dx%d is too large. Ask for %d pixels at most.",
                    width, height, MOST_PIXELS);
        }
        image.choice("format", List.of(ENCODING));
        Members options = request.has("options") ? request.object("options") : Members.of(Map.of());
        boolean keepWorld = options.flag("keep_world");
        Start start = new Start(seed.longValue(), width, height, keepWorld, commandsFor(options));
        return new Reset(start, seed, image.flag("binary"));
    }

    static Step step(Members request) {
        int frameSkip = request.whole("frame_skip", 1, MOST_TICKS);
        Mode mode = Mode.values()[MODES.indexOf(request.choice("control_mode", MODES))];
        return new Step(controls(request.object("action")), frameSkip, mode);
    }

    static String command(Members request) {
        return request.text("command", COMMAND, "text of 1 to 32,500 characters");
    }

    static String notice(Members request) {
        return request.text("notice", NOTICE, "text of up to 200 characters");
    }

    private static List<String> commandsFor(Members options) {
        List<String> commands = new ArrayList<>();
        if (options.isNumber("time")) {
            commands.add("time set " + options.whole("time", 0, 999_999_999));
        } else if (options.has("time")) {
            String time = options.text("time", TIME, "ticks, day, noon, night or midnight");
            commands.add("time set " + time);
        }
        if (options.has("weather")) {
            commands.add("weather " + options.text("weather", WEATHER, "clear, rain or thunder"));
        }
        if (options.has("difficulty")) {
            commands.add("difficulty " + options.choice("difficulty", DIFFICULTIES));
        }
        return commands;
    }

    private static Controls controls(Members action) {
        Controls controls = Controls.IDLE;
        for (Control control : Control.values()) {
            String name = Words.of(control);
            if (action.has(name)) {
                controls = controls.with(control, switch (control.kind) {
                    case NUMBER -> action.number(name);
                    case BUTTON -> action.flag(name) ? 1 : 0;
                    case SLOT -> action.whole(name, -1, Player.HOTBAR_SLOTS - 1);
                });
            }
        }
        return controls;
    }
}
