package demoreel.core.play;

/** The 16 controls, in the protocol's order. */
public enum Control {
    MOVE_X(Kind.NUMBER),
    MOVE_Z(Kind.NUMBER),
    JUMP(Kind.BUTTON),
    SPRINT(Kind.BUTTON),
    SNEAK(Kind.BUTTON),
    ATTACK(Kind.BUTTON),
    USE(Kind.BUTTON),
    INVENTORY(Kind.BUTTON),
    DROP(Kind.BUTTON),
    YAW_DELTA(Kind.NUMBER),
    PITCH_DELTA(Kind.NUMBER),
    HOTBAR_SLOT(Kind.SLOT),
    CURSOR_X_DELTA(Kind.NUMBER),
    CURSOR_Y_DELTA(Kind.NUMBER),
    PRIMARY_CLICK(Kind.BUTTON),
    SECONDARY_CLICK(Kind.BUTTON);

    public enum Kind {
        NUMBER,
        BUTTON,
        SLOT
    }

    public final Kind kind;

    Control(Kind kind) {
        this.kind = kind;
    }

    double idle() {
        return kind == Kind.SLOT ? -1 : 0;
    }
}
