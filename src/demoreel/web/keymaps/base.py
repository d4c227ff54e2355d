"""What every key map has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from demoreel.schemas.capabilities import PlayerView
from demoreel.web.input import Gathered, Press


@dataclass(frozen=True)
class Control:
    """Something to press, and the keys that do so until the player binds others.

    A key is a `KeyboardEvent.code`, or one of the names that devices.js and gamepad.js make up.
    """

    name: str
    label: str
    keys: tuple[str, ...]


class KeyMap(Protocol):
    controls: Sequence[Control]
    uses_mouse: bool

    def fits(self, press: Press, earlier: Sequence[str], view: PlayerView) -> bool:
        """Whether a press can share a step with earlier ones, and hide none of them."""

    def action(self, gathered: Gathered, view: PlayerView, aspect: float) -> Any:
        """None if the input stands for no action."""


def fits_a_vector(press: Press, earlier: Sequence[str]) -> bool:
    """Taps that follow one another could cancel out. A stick that trembles makes no taps."""
    return press.amount < 1 or press.joins(earlier)
