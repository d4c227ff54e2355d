package demoreel.core.play;

import static demoreel.core.Refusal.Code.COMMAND_FAILED;
import static demoreel.core.Refusal.brief;

import demoreel.core.game.Game;
import demoreel.core.game.Place;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs the game's commands, and adds three that task files and callbacks use but 1.21 lacks. */
final class Commands {
    private static final int LONGEST_WAIT = 24_000;
    private static final String COORDINATE = " (~|~?-?\\d{1,8}(?:\\.\\d+)?)";
    private static final Pattern WAIT = Pattern.compile("tick step (\\d{1,9})");
    private static final Pattern REPLACE =
            Pattern.compile("^((?:execute .*? run )?)replaceitem (entity \\S+ \\S+) ");
    private static final Pattern TO_BIOME =
            Pattern.compile("teleportbiome @[spar] ([a-z0-9_:/.-]+)" + COORDINATE.repeat(3));

    /** The game complains when a command finds nothing to do. The protocol calls that success. */
    private static final Set<String> NOTHING_TO_DO = Set.of(
            "argument.entity.notfound.entity",
            "clear.failed.multiple",
            "clear.failed.single",
            "commands.advancement.revoke.many.to.one.failure",
            "commands.difficulty.failure",
            "commands.effect.clear.everything.failed",
            "commands.effect.clear.specific.failed",
            "commands.fill.failed",
            "commands.recipe.give.failed",
            "commands.recipe.take.failed",
            "commands.setblock.failed");

    private Commands() {}

    /** Returns the number of ticks if the command is {@code tick step}, and otherwise nothing. */
    static OptionalInt ticksOf(String command) {
        Matcher wait = WAIT.matcher(bare(command));
        if (!wait.matches()) {
            return OptionalInt.empty();
        }
        int ticks = Integer.parseInt(wait.group(1));
        if (ticks > LONGEST_WAIT) {
            throw COMMAND_FAILED.because(
                    "/tick step takes up to %d ticks, not %d. Send several.", LONGEST_WAIT, ticks);
        }
        return OptionalInt.of(ticks);
    }

    static void run(Game game, String command) {
        Matcher toBiome = TO_BIOME.matcher(bare(command));
        heed(game.run(toBiome.matches() ? spreadInBiome(game, toBiome) : modern(command)), command);
    }

    static void check(Game game, String command) {
        Matcher toBiome = TO_BIOME.matcher(bare(command));
        if (toBiome.matches()) {
            heed(game.check("locate biome " + toBiome.group(1)), command);
        } else if (ticksOf(command).isEmpty()) {
            heed(game.check(modern(command)), command);
        }
    }

    private static void heed(Optional<Game.Complaint> complaint, String command) {
        if (complaint.isPresent() && !NOTHING_TO_DO.contains(complaint.get().key())) {
            throw COMMAND_FAILED.because(
                    "The game refused \"%s\": %s. Try the command in its chat.",
                    brief(command), complaint.get().text());
        }
    }

    private static String modern(String command) {
        return REPLACE.matcher(bare(command)).replaceFirst("$1item replace $2 with ");
    }

    private static String bare(String command) {
        String words = command.strip();
        return words.startsWith("/") ? words.substring(1) : words;
    }

    /** {@code spreadplayers} is the game's way to find safe ground. */
    private static String spreadInBiome(Game game, Matcher words) {
        Place here = game.look().pose().place();
        Place from = new Place(
                coordinate(words.group(2), here.x()),
                coordinate(words.group(3), here.y()),
                coordinate(words.group(4), here.z()));
        Place found = game.findBiome(words.group(1), from).orElseThrow(() -> COMMAND_FAILED.because(
                "There is no biome %s nearby. Name one that /locate biome finds.",
                brief(words.group(1))));
        return String.format(
                Locale.ROOT, "spreadplayers %.1f %.1f 0 16 false @s", found.x(), found.z());
    }

    private static double coordinate(String word, double here) {
        if (!word.startsWith("~")) {
            return Double.parseDouble(word);
        }
        return word.length() == 1 ? here : here + Double.parseDouble(word.substring(1));
    }
}
