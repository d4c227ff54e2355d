"""Minecraft's control scheme: its 16 controls, and the keys and gamepad buttons that play them."""

from demoreel.schemas.schemes import Field, Key, Scheme

MOVE_THRESHOLD = 0.25  # A movement key is down beyond this.
BUTTON_THRESHOLD = 0.5
HOTBAR_SLOTS = 9
DEGREES_PER_PIXEL = 0.15  # Of the mouse, at the default sensitivity.

_SLOTS = tuple((f"slot_{slot + 1}", slot) for slot in range(HOTBAR_SLOTS))
_LOOKS = {"x": ("look_right", "look_left"), "y": ("look_down", "look_up")}


def _move(name: str, plus: str, minus: str) -> Field:
    keys = ((plus, 1), (minus, -1))
    return Field(name, "held", 0, (-1, 0, 1), MOVE_THRESHOLD, keys=keys, in_screen=False)


def _hold(name: str) -> Field:
    return Field(name, "held", levels=(0, 1), keys=((name, 1),), in_screen=False)


def _tap(name: str, key: str, in_screen: bool | None = None) -> Field:
    return Field(name, "once", levels=(0, 1), keys=((key, 1),), in_screen=in_screen)


def _mouse(name: str, axis: str, in_screen: bool) -> Field:
    """Make a mouse axis. A turn is in degrees, and a cursor move is in fractions of the screen."""
    sizes, most, per_pixel, per_second = (
        ((0.01, 0.04, 0.1, 0.2, 0.5), 1, 1 / 800, 0.6)
        if in_screen
        else ((1.5, 4, 10, 24, 60), 180, DEGREES_PER_PIXEL, 150)
    )
    return Field(
        name,
        "delta",
        levels=(*(-size for size in reversed(sizes)), 0, *sizes),
        most=most,
        keys=tuple(zip(_LOOKS[axis], (per_second, -per_second), strict=True)),
        mouse="x" if axis == "x" else "y",
        per_pixel=per_pixel,
        in_screen=in_screen,
    )


SCHEME = Scheme(
    "minecraft",
    (
        _move("move_x", "right", "left"),
        _move("move_z", "forward", "back"),
        *map(_hold, ("jump", "sprint", "sneak", "attack", "use")),
        _tap("inventory", "inventory"),
        _tap("drop", "drop"),
        _mouse("yaw_delta", "x", in_screen=False),
        _mouse("pitch_delta", "y", in_screen=False),
        Field(
            "hotbar_slot",
            "choice",
            rest=-1,
            levels=tuple(range(-1, HOTBAR_SLOTS)),
            keys=_SLOTS,
            wheel=("previous_slot", "next_slot"),
        ),
        _mouse("cursor_x_delta", "x", in_screen=True),
        _mouse("cursor_y_delta", "y", in_screen=True),
        _tap("primary_click", "attack", in_screen=True),
        _tap("secondary_click", "use", in_screen=True),
    ),
    (
        Key("forward", "Forward", ("KeyW", "Axis1-")),
        Key("left", "Left", ("KeyA", "Axis0-")),
        Key("back", "Back", ("KeyS", "Axis1+")),
        Key("right", "Right", ("KeyD", "Axis0+")),
        Key("jump", "Jump", ("Space", "Pad0")),
        Key("sneak", "Sneak", ("ShiftLeft", "Pad1")),
        Key("sprint", "Sprint", ("KeyR", "Twice:forward", "Pad10")),  # Ctrl+W would close the tab.
        Key("attack", "Mine, attack", ("Mouse0", "Pad7")),
        Key("use", "Use, place", ("Mouse2", "Pad6")),
        Key("inventory", "Inventory", ("KeyE", "Pad3")),
        Key("drop", "Drop", ("KeyQ", "Pad13")),
        Key("next_slot", "Next slot", ("WheelDown", "Pad5")),
        Key("previous_slot", "Previous slot", ("WheelUp", "Pad4")),
        Key("look_up", "Look up", ("ArrowUp", "Axis3-")),
        Key("look_left", "Look left", ("ArrowLeft", "Axis2-")),
        Key("look_down", "Look down", ("ArrowDown", "Axis3+")),
        Key("look_right", "Look right", ("ArrowRight", "Axis2+")),
        *(Key(name, f"Slot {slot + 1}", (f"Digit{slot + 1}",)) for name, slot in _SLOTS),
    ),
)
