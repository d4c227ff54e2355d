"""What every key map has."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from demoreel.schemas.capabilities import PlayerView
from demoreel.web.input import Gathered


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

    def once(self, view: PlayerView) -> Container[str]:
        """The controls whose every press needs a step of its own."""

    def action(self, gathered: Gathered, view: PlayerView, aspect: float) -> Any:
        """None if the input stands for no action."""
