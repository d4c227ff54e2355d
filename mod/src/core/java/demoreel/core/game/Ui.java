package demoreel.core.game;

/** What fills the window. */
public enum Ui {
    GAME(0),
    INVENTORY(1),
    CONTAINER(2),
    CHAT(3),
    DEATH(4),
    OTHER(7);

    public final int mode;

    Ui(int mode) {
        this.mode = mode;
    }

    public boolean isScreen() {
        return this != GAME;
    }
}
