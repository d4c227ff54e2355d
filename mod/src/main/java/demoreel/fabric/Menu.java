package demoreel.fabric;

import net.minecraft.client.MinecraftClient;
import net.minecraft.client.gui.screen.GameMenuScreen;

/** A frozen game's pause menu and its submenus. Only the person uses them, never the policy. */
final class Menu {
    private final MinecraftClient client;
    private boolean opened;

    Menu(MinecraftClient client) {
        this.client = client;
    }

    void open() {
        client.setScreen(new GameMenuScreen(true));
        opened = true;
    }

    /** The overlay is the splash that shows while resources load. */
    boolean isOpen() {
        opened &= client.currentScreen != null;
        return opened || client.getOverlay() != null;
    }

    void forget() {
        opened = false;
    }
}
