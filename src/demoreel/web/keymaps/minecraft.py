"""Minecraft's keys and mouse, and its gamepad layout."""

from collections.abc import Sequence

from demoreel.schemas.capabilities import PlayerView
from demoreel.schemas.controls import HOTBAR_SLOTS, Controls
from demoreel.schemas.minecraft import DEGREES_PER_PIXEL
from demoreel.web.input import Gathered, Press
from demoreel.web.keymaps.base import Control

_PIXELS_ACROSS_SCREEN = 800
# With a stick pushed all the way, or an arrow key.
_DEGREES_PER_SECOND, _SCREENS_PER_SECOND = 150, 0.6

_SLOTS = {f"slot_{slot + 1}": slot for slot in range(HOTBAR_SLOTS)}
_NOTCHES = {"next_slot": 1, "previous_slot": -1}
_BUTTONS = ("jump", "sprint", "sneak", "attack", "use")
_AXES = {"forward": "back", "left": "right", "look_up": "look_down", "look_left": "look_right"}
_OPPOSITES = _AXES | {other: one for one, other in _AXES.items()}


class MinecraftKeys:
    uses_mouse = True
    controls: Sequence[Control] = (
        Control("forward", "Forward", ("KeyW", "Axis1-")),
        Control("left", "Left", ("KeyA", "Axis0-")),
        Control("back", "Back", ("KeyS", "Axis1+")),
        Control("right", "Right", ("KeyD", "Axis0+")),
        Control("jump", "Jump", ("Space", "Pad0")),
        Control("sneak", "Sneak", ("ShiftLeft", "Pad1")),
        # Not Ctrl, since Ctrl+W closes the tab.
        Control("sprint", "Sprint", ("KeyR", "Twice:forward", "Pad10")),
        Control("attack", "Mine, attack", ("Mouse0", "Pad7")),
        Control("use", "Use, place", ("Mouse2", "Pad6")),
        Control("inventory", "Inventory", ("KeyE", "Pad3")),
        Control("drop", "Drop", ("KeyQ", "Pad13")),
        Control("next_slot", "Next slot", ("WheelDown", "Pad5")),
        Control("previous_slot", "Previous slot", ("WheelUp", "Pad4")),
        Control("look_up", "Look up", ("ArrowUp", "Axis3-")),
        Control("look_left", "Look left", ("ArrowLeft", "Axis2-")),
        Control("look_down", "Look down", ("ArrowDown", "Axis3+")),
        Control("look_right", "Look right", ("ArrowRight", "Axis2+")),
        *(
            Control(name, f"Slot {slot + 1}", (f"Digit{slot + 1}",))
            for name, slot in _SLOTS.items()
        ),
    )

    def __init__(self, period: float) -> None:
        self._period = period

    def fits(self, press: Press, earlier: Sequence[str], view: PlayerView) -> bool:
        toggles = ("inventory", "drop", *(("attack", "use") if view.in_screen else ()))
        if press.control in toggles:
            return press.control not in earlier
        return _OPPOSITES.get(press.control) not in earlier or press.amount < 1

    def action(self, gathered: Gathered, view: PlayerView, aspect: float) -> Controls:
        def axis(plus: str, minus: str) -> float:
            return gathered.amount(plus) - gathered.amount(minus)

        pressed = gathered.presses
        right = axis("look_right", "look_left") * self._period
        down = axis("look_down", "look_up") * self._period
        anywhere = {
            "inventory": "inventory" in pressed,
            "drop": "drop" in pressed,
            "hotbar_slot": _chosen_slot(pressed, view.slot),
        }
        if view.in_screen:
            across = gathered.x / _PIXELS_ACROSS_SCREEN + right * _SCREENS_PER_SECOND
            along = gathered.y / _PIXELS_ACROSS_SCREEN + down * _SCREENS_PER_SECOND
            here = {
                "cursor_x_delta": across,
                "cursor_y_delta": along * aspect,
                "primary_click": "attack" in pressed,
                "secondary_click": "use" in pressed,
            }
        else:
            here = {
                "move_x": axis("right", "left"),
                "move_z": axis("forward", "back"),
                "yaw_delta": gathered.x * DEGREES_PER_PIXEL + right * _DEGREES_PER_SECOND,
                "pitch_delta": gathered.y * DEGREES_PER_PIXEL + down * _DEGREES_PER_SECOND,
                **{name: name in gathered.amounts for name in _BUTTONS},
            }
        return Controls.from_mapping(anywhere | here)


def _chosen_slot(presses: Sequence[str], held: int) -> int:
    chosen = -1
    for control in presses:
        if control in _SLOTS:
            held = chosen = _SLOTS[control]
        elif control in _NOTCHES:
            held = chosen = (held + _NOTCHES[control]) % HOTBAR_SLOTS
    return chosen
