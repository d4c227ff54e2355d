package net.minecraft.client.gui.screen;

public class GameMenuScreen extends Screen {
    public GameMenuScreen(boolean showMenu) {}
}
