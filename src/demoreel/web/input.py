"""A player's key and mouse events, gathered for one step after another."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from demoreel.web.messages import Hold, Motion

_MOST_PRESSES = 64  # In one step. No hand comes near it.


@dataclass(frozen=True)
class Gathered:
    """The input for one step."""

    amounts: Mapping[str, float] = field(default_factory=dict)  # In the order of their pressing.
    presses: tuple[str, ...] = ()
    x: float = 0.0
    y: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.amounts or self.presses or self.x or self.y)

    def amount(self, control: str) -> float:
        return self.amounts.get(control, 0.0)


class Input:
    """No event is lost: a tap within a step counts for that step, and motion adds up."""

    def __init__(self) -> None:
        self._held: dict[str, float] = {}
        self._tapped: dict[str, float] = {}  # How far down each that was pressed in this step got.
        self._presses: list[str] = []
        self._x = self._y = 0.0

    def __bool__(self) -> bool:
        return bool(self._held or self._presses or self._x or self._y)

    @property
    def has_presses(self) -> bool:
        return bool(self._presses)

    def add(self, event: Hold | Motion) -> None:
        if isinstance(event, Motion):
            self._x, self._y = self._x + event.x, self._y + event.y
        elif event.amount:
            self._hold(event.control, event.amount)
        else:
            self._held.pop(event.control, None)

    def release_all(self) -> None:
        self._held.clear()

    def take(self, once: Container[str] = ()) -> Gathered:
        """All that has happened since the last call.

        A step has room for one press of each control in `once`, so further ones wait their turn.
        """
        now: list[str] = []
        later: list[str] = []
        for control in self._presses:
            (later if control in once and control in now else now).append(control)
        amounts = dict(self._held)
        for control, furthest in self._tapped.items():
            amounts[control] = amounts.pop(control, furthest)
        gathered = Gathered(amounts, tuple(now), self._x, self._y)
        self._tapped, self._presses = dict.fromkeys(later, 1.0), later
        self._x = self._y = 0.0
        return gathered

    def _hold(self, control: str, amount: float) -> None:
        is_press = control not in self._held
        if is_press and len(self._presses) < _MOST_PRESSES:
            self._presses.append(control)
        if is_press or control in self._tapped:
            self._tapped[control] = max(self._tapped.pop(control, 0.0), amount)
        self._held[control] = amount
