"""A player's key and mouse events, gathered into the controls of one step after another."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from demoreel.schemas.controls import HOTBAR_SLOTS, Controls

DEGREES_PER_PIXEL = 0.15  # As in Minecraft, at its default sensitivity.
_PIXELS_ACROSS_SCREEN = 640
_MOST_QUEUED = 4

Key = Literal[
    "forward", "back", "left", "right", "jump", "sprint", "sneak",
    "attack", "use", "inventory", "drop",
]  # fmt: skip
Pixels = Annotated[float, msgspec.Meta(ge=-100_000, le=100_000)]


class Press(msgspec.Struct, tag="press"):
    key: Key


class Release(msgspec.Struct, tag="release"):
    key: Key


class Move(msgspec.Struct, tag="move"):
    x: Pixels
    y: Pixels


class Select(msgspec.Struct, tag="select"):
    slot: Annotated[int, msgspec.Meta(ge=0, lt=HOTBAR_SLOTS)]


class Scroll(msgspec.Struct, tag="scroll"):
    notches: Literal[-1, 1]


Event = Press | Release | Move | Select | Scroll


@dataclass(frozen=True)
class View:
    """What the player is looking at, which decides what the mouse means."""

    in_screen: bool = False
    slot: int = 0
    aspect: float = 1.0  # Width over height.


class Input:
    """No event is lost: a tap within a step counts for that step, and motion adds up."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._held: set[Key] = set()
        self._presses: Counter[Key] = Counter()
        self._x = self._y = 0.0
        self._slot: int | None = None
        self._notches = 0

    def release_all(self) -> None:
        self._held.clear()

    def add(self, event: Event) -> None:
        match event:
            case Press(key):
                self._held.add(key)
                self._presses[key] = min(self._presses[key] + 1, _MOST_QUEUED)
            case Release(key):
                self._held.discard(key)
            case Move(x, y):
                self._x, self._y = self._x + x, self._y + y
            case Select(slot):
                self._slot, self._notches = slot, 0
            case Scroll(notches):
                self._notches += notches

    def take(self, view: View) -> Controls:
        """All that has happened since the last call."""
        pressed, held, x, y = self._presses, self._held, self._x, self._y
        slot = self._chosen_slot(view)
        self.clear()
        self._held = held
        # A step has room for one of each of these, so further presses wait their turn.
        once: list[Key] = ["inventory", "drop"]
        once += ["attack", "use"] if view.in_screen else []
        self._presses = +Counter({key: pressed[key] - 1 for key in once})
        down = held | set(pressed)
        toggle, drop = "inventory" in pressed, "drop" in pressed
        if view.in_screen:
            return Controls(
                inventory=toggle,
                drop=drop,
                hotbar_slot=slot,
                cursor_x_delta=x / _PIXELS_ACROSS_SCREEN,
                cursor_y_delta=y / _PIXELS_ACROSS_SCREEN * view.aspect,
                primary_click="attack" in pressed,
                secondary_click="use" in pressed,
            )
        return Controls(
            move_x=float(("right" in down) - ("left" in down)),
            move_z=float(("forward" in down) - ("back" in down)),
            jump="jump" in down,
            sprint="sprint" in down,
            sneak="sneak" in down,
            attack="attack" in down,
            use="use" in down,
            inventory=toggle,
            drop=drop,
            yaw_delta=x * DEGREES_PER_PIXEL,
            pitch_delta=y * DEGREES_PER_PIXEL,
            hotbar_slot=slot,
        )

    def _chosen_slot(self, view: View) -> int:
        if self._slot is None and not self._notches:
            return -1
        return ((view.slot if self._slot is None else self._slot) + self._notches) % HOTBAR_SLOTS
