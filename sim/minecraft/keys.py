"""From the keys that were down and the mouse's motion to the 16 controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.codecs.vpt import SCREEN_HEIGHT_DEGREES, SCREEN_WIDTH_DEGREES
from demoreel.sim.minecraft.controls import control_array, join_controls
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.spaces import GAME

Mask = NDArray[np.bool_]

# Keys have MineRL's names.
SLOT_KEYS = tuple(f"hotbar.{slot + 1}" for slot in range(HOTBAR_SLOTS))
KEYS = (
    *("forward", "back", "left", "right", "jump", "sprint", "sneak", "attack", "use"),
    *("inventory", "drop", "ESC", *SLOT_KEYS),
)
_CLOSES_WITHIN = 3  # Steps.


@dataclass(frozen=True)
class Play:
    """The keys and mouse motion of each step, and the state at each observation if known."""

    down: Mapping[str, Mask]
    pressed: Mapping[str, Mask]  # The keys that went down in that step.
    camera: NDArray[np.float64]  # Pitch and yaw in degrees, which in a screen is the cursor.
    ui_mode: NDArray[np.int64] | None = None
    slot: NDArray[np.int64] | None = None  # -1 where it is unknown.
    location: NDArray[np.float64] | None = None  # x, y, z, yaw and pitch, or NaN.
    may_type: bool = False  # Whether keys could also write text, as at a real keyboard.

    def __len__(self) -> int:
        return len(self.camera)

    @property
    def in_screen(self) -> Mask:
        """Whether a screen was open at each step."""
        if self.ui_mode is None:
            return np.zeros(len(self), bool)
        return np.asarray(self.ui_mode[: len(self)] != GAME)


def presses(down: Mask) -> Mask:
    return np.asarray(down & ~np.concatenate([[False], down[:-1]]))


def controls_of(play: Play) -> NDArray[np.float32]:
    """Return each step's controls.

    A key that acts once is labelled at the step where it went down.
    """
    down, pressed, screen = play.down, play.pressed, play.in_screen
    pitch, yaw = play.camera.T
    in_game = {
        "move_x": down["right"].astype(int) - down["left"],
        "move_z": down["forward"].astype(int) - down["back"],
        "yaw_delta": yaw,
        "pitch_delta": pitch,
        **{name: down[name] for name in ("jump", "sprint", "attack", "use")},
    }
    in_screen = {
        "cursor_x_delta": yaw / SCREEN_WIDTH_DEGREES,
        "cursor_y_delta": pitch / SCREEN_HEIGHT_DEGREES,
        "primary_click": pressed["attack"],
        "secondary_click": pressed["use"],
    }
    named: dict[str, Any] = {
        **{name: np.where(screen, 0, values) for name, values in in_game.items()},
        **{name: np.where(screen, values, 0) for name, values in in_screen.items()},
        "sneak": down["sneak"],  # In a screen it shifts a click.
        "drop": pressed["drop"],
        "inventory": _toggles(play),
        "hotbar_slot": _slots_chosen(play),
    }
    with np.errstate(over="ignore"):  # What overflows is refused as infinite.
        return control_array(join_controls(named))


def _toggles(play: Play) -> Mask:
    """Find the steps that open or close a screen.

    Esc closes it, and an E that does not was typed text.
    """
    screen = play.in_screen
    toggles = play.pressed["inventory"] | (play.pressed["ESC"] & screen)
    if play.may_type and play.ui_mode is not None:
        for step in np.flatnonzero(toggles & screen):
            later = play.ui_mode[step + 1 : step + 1 + _CLOSES_WITHIN]
            toggles[step] = len(later) < _CLOSES_WITHIN or GAME in later
    return toggles


def _slots_chosen(play: Play) -> NDArray[np.int64]:
    """Find each step's hotbar choice. The wheel shows only in the next observation's slot."""
    chosen = np.full(len(play), -1)
    for slot, key in enumerate(SLOT_KEYS):
        chosen[play.pressed[key]] = slot
    if play.slot is not None:
        before, after = play.slot[:-1], play.slot[1:]
        for step in np.flatnonzero((before != after) & (before >= 0) & (after >= 0)):
            # A key can take effect a step late, and that must not count as a second choice.
            if chosen[step] < 0 and not (step and play.pressed[SLOT_KEYS[after[step]]][step - 1]):
                chosen[step] = after[step]
    return chosen
