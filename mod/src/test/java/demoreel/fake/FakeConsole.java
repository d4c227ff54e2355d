package demoreel.fake;

import demoreel.core.game.Game.Complaint;
import demoreel.fake.Terrain.Cell;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A few of 1.21's commands, in its syntax and with its complaints. */
final class FakeConsole {
    private static final String DIRT = "(?:minecraft:)?dirt (\\d\\d?)";

    private final FakeGame game;
    private final Map<String, Consumer<MatchResult>> commands;
    private Complaint complaint;

    FakeConsole(FakeGame game) {
        this.game = game;
        FakePlayer player = game.player;
        this.commands = Map.of(
                "give @s " + DIRT, words -> player.slots[0] += number(words, 1),
                "item replace entity @s (hotbar|inventory)\\.(\\d\\d?) with " + DIRT, this::replace,
                "fill" + " ~(-?\\d?)".repeat(6) + " (air|dirt)", this::fill,
                "damage @s (\\d\\d?)", this::damage,
                "time set (day|\\d+)", this::setTime,
                "weather (clear|rain)", words -> game.raining = words.group(1).equals("rain"),
                "kill @e\\[type=!player]", words -> complain("argument.entity.notfound.entity"),
                "spreadplayers (\\S+) (\\S+) 0 16 false @s", this::spread,
                "difficulty peaceful|locate biome desert", words -> {});
    }

    Optional<Complaint> take(String command, boolean run) {
        complaint = new Complaint("command.unknown.command", "Unknown or incomplete command");
        commands.forEach((form, effect) -> {
            Matcher words = Pattern.compile(form).matcher(command);
            if (words.matches()) {
                complaint = null;
                if (run) {
                    effect.accept(words);
                }
            }
        });
        return Optional.ofNullable(complaint);
    }

    private void damage(MatchResult words) {
        game.player.health = Math.max(game.player.health - number(words, 1), 0);
    }

    private void setTime(MatchResult words) {
        game.time = words.group(1).equals("day") ? 1000 : number(words, 1);
    }

    private void replace(MatchResult words) {
        int first = words.group(1).equals("hotbar") ? 0 : FakePlayer.HOTBAR_SLOTS;
        game.player.slots[first + number(words, 2)] = number(words, 3);
    }

    private void fill(MatchResult words) {
        Body body = game.player.body;
        boolean changed = false;
        for (int x = number(words, 1); x <= number(words, 4); x++) {
            for (int y = number(words, 2); y <= number(words, 5); y++) {
                for (int z = number(words, 3); z <= number(words, 6); z++) {
                    Cell cell = Cell.at(body.x + x, body.y + y, body.z + z);
                    changed |= game.terrain.set(cell, words.group(7).equals("dirt"));
                }
            }
        }
        if (!changed) {
            complain("commands.fill.failed");
        }
    }

    private void spread(MatchResult words) {
        game.player.body.x = Double.parseDouble(words.group(1));
        game.player.body.z = Double.parseDouble(words.group(2));
    }

    private void complain(String key) {
        complaint = new Complaint(key, "Nothing was found to act on");
    }

    private static int number(MatchResult words, int group) {
        return words.group(group).isEmpty() ? 0 : Integer.parseInt(words.group(group));
    }
}
