package demoreel.fake;

import demoreel.core.game.EpisodeKey;
import demoreel.core.game.Key;
import demoreel.core.wire.Address;
import demoreel.core.wire.Limits;
import demoreel.core.wire.Server;
import java.io.IOException;
import java.util.Scanner;

/**
 * The core with the fake game behind it, for clients in other processes. It prints its port.
 * Then each line that it reads is something that happens at the window, and is answered with the
 * game's state.
 */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws IOException {
        try (Window window = new Window();
                Server server = Server.start(
                        Address.configured(), window.lockstep, FakeGame.GREETING, Limits.USUAL);
                Scanner lines = new Scanner(System.in)) {
            System.out.println(server.address().getPort());
            while (lines.hasNextLine()) {
                String[] words = lines.nextLine().split(" ");
                window.happen(() -> {
                    carryOut(window, words);
                    FakeGame game = window.game;
                    System.out.printf(
                            "{\"frozen\": %b, \"keys_down\": %d, \"ticks\": %d, "
                                    + "\"notice\": \"%s\"}%n",
                            game.frozen, game.player.down.size(), game.clientTicks, game.notice);
                });
            }
        }
    }

    private static void carryOut(Window window, String[] words) {
        switch (words[0]) {
            case "press" -> window.input.press(Key.valueOf(words[1]));
            case "release" -> window.input.release(Key.valueOf(words[1]));
            case "key" -> window.input.press(EpisodeKey.valueOf(words[1]));
            case "turn" -> window.input.turn(Double.parseDouble(words[1]), 0);
            case "world" -> window.game.inWorld = words[1].equals("open");
            case "menu" -> window.game.paused = words[1].equals("open");
            case "nothing" -> {}
            default -> throw new IllegalArgumentException(words[0]);
        }
    }
}
