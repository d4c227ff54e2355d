package demoreel.fabric;

import demoreel.core.game.Cursor;
import demoreel.core.game.EpisodeKey;
import demoreel.core.game.Key;
import demoreel.core.game.Player;
import demoreel.core.play.Input;
import demoreel.core.play.Lockstep;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import net.minecraft.client.MinecraftClient;
import net.minecraft.client.option.GameOptions;
import net.minecraft.client.option.KeyBinding;
import net.minecraft.client.util.Window;

/**
 * The person's keyboard and mouse. While the game is frozen their events go to the core, by the
 * person's own key bindings, and never to the game. Each method says whether it took the event.
 */
public final class Devices {
    // GLFW's numbers.
    private static final int RELEASE = 0;
    private static final int PRESS = 1;
    private static final int ESCAPE = 256;
    private static final int ENTER = 257;
    private static final int BACKSPACE = 259;
    private static final int LEFT_BUTTON = 0;
    private static final int RIGHT_BUTTON = 1;

    // GLFW numbers a letter's key as ASCII does.
    private static final Map<Integer, EpisodeKey> EPISODE_KEYS = Map.of(
            (int) 'Y', EpisodeKey.SUCCESS,
            (int) 'N', EpisodeKey.FAILURE,
            (int) 'M', EpisodeKey.UNMARKED,
            (int) 'U', EpisodeKey.TAKE_BACK,
            BACKSPACE, EpisodeKey.DISCARD,
            ENTER, EpisodeKey.GO_ON);

    private final MinecraftClient client;
    private final Lockstep lockstep;
    private final Input input;
    private final Menu menu;

    Devices(MinecraftClient client, Lockstep lockstep, Input input, Menu menu) {
        this.client = client;
        this.lockstep = lockstep;
        this.input = input;
        this.menu = menu;
    }

    public boolean taken() {
        return lockstep.frozen() && !menu.isOpen();
    }

    /** While a policy plays alone, the person's mouse stays free. */
    public boolean mayGrabMouse() {
        return !taken() || lockstep.listening();
    }

    public void beforeFrame() {
        if (!taken()) {
            return;
        }
        if (lockstep.listening() && client.isWindowFocused() && client.currentScreen == null) {
            client.mouse.lockCursor();
        } else {
            client.mouse.unlockCursor();
        }
        client.mouse.tick(); // The game would do this later, and the turn would come a frame late.
    }

    public boolean key(int code, int scancode, int action) {
        Predicate<KeyBinding> struck = binding -> binding.matchesKey(code, scancode);
        if (action == RELEASE) {
            release(struck);
        }
        if (!taken() || struck.test(client.options.fullscreenKey)) {
            return false;
        }
        if (action == PRESS && code == ESCAPE && client.currentScreen == null) {
            menu.open();
        } else if (action == PRESS && code == ESCAPE) {
            input.toggleInventory();
        } else if (action == PRESS && !press(struck) && EPISODE_KEYS.containsKey(code)) {
            input.press(EPISODE_KEYS.get(code));
        }
        return true;
    }

    public boolean button(int button, int action, double x, double y) {
        Predicate<KeyBinding> struck = binding -> binding.matchesMouse(button);
        if (action == RELEASE) {
            release(struck);
        }
        if (!taken()) {
            return false;
        }
        boolean inScreen = client.currentScreen != null;
        if (action == PRESS && inScreen && (button == LEFT_BUTTON || button == RIGHT_BUTTON)) {
            point(x, y);
            input.click(button == LEFT_BUTTON);
        } else if (action == PRESS && (inScreen || client.mouse.isCursorLocked())) {
            press(struck); // Not the click that gives the window the focus.
        }
        return true;
    }

    public boolean scroll(double up) {
        if (taken()) {
            boolean discrete = client.options.getDiscreteMouseScroll().getValue();
            input.scroll(discrete ? -Math.signum(up) : -up);
        }
        return taken();
    }

    /** In degrees, after the game has applied the person's sensitivity. */
    public boolean turn(double yaw, double pitch) {
        if (taken()) {
            input.turn(yaw, pitch);
        }
        return taken();
    }

    public void point(double x, double y) {
        if (taken() && client.currentScreen != null && client.isWindowFocused()) {
            Window window = client.getWindow();
            input.point(new Cursor(
                    x / Math.max(window.getWidth(), 1), y / Math.max(window.getHeight(), 1)));
        }
    }

    /**
     * Presses each control that is bound to this key or button, and returns whether there was any.
     * A bound key is never used to end an episode.
     */
    private boolean press(Predicate<KeyBinding> struck) {
        GameOptions options = client.options;
        List<Runnable> presses = new ArrayList<>();
        for (Key key : Key.values()) {
            if (struck.test(Avatar.bindingOf(options, key))) {
                presses.add(() -> input.press(key));
            }
        }
        IntStream.range(0, Player.HOTBAR_SLOTS)
                .filter(slot -> struck.test(options.hotbarKeys[slot]))
                .forEach(slot -> presses.add(() -> input.select(slot)));
        if (struck.test(options.dropKey)) {
            presses.add(input::drop);
        }
        if (struck.test(options.inventoryKey)) {
            presses.add(input::toggleInventory);
        }
        presses.forEach(Runnable::run);
        return !presses.isEmpty();
    }

    /**
     * Runs even in the menu. Otherwise a key that was down when the menu opened would stay down.
     */
    private void release(Predicate<KeyBinding> struck) {
        for (Key key : Key.values()) {
            if (struck.test(Avatar.bindingOf(client.options, key))) {
                input.release(key);
            }
        }
    }
}
