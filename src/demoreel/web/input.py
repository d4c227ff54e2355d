"""A player's key and mouse events, gathered for one step after another."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from demoreel.web.messages import Hold, Motion

_MOST_PRESSES = 64  # That wait for a step. No hand comes near it.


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


@dataclass
class Press:
    """A control has gone down."""

    control: str
    amount: float  # The furthest that it has got.
    others: frozenset[str]  # The controls that were down already.

    def joins(self, earlier: Collection[str]) -> bool:
        """Whether the earlier presses were all still down, as the keys of a chord are."""
        return self.others.issuperset(earlier)


# Whether a press has room in a step that has those earlier ones.
Fits = Callable[[Press, Sequence[str]], bool]


class Input:
    """No event is lost: a tap within a step counts for that step, and motion adds up."""

    def __init__(self) -> None:
        self._held: dict[str, float] = {}
        self._presses: list[Press] = []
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

    def take(self, fits: Fits) -> Gathered:
        """The input for one step. A press with no room waits, and so do all that came after it."""
        tapped: dict[str, float] = {}
        pressed: list[str] = []
        while self._presses and (not pressed or fits(self._presses[0], pressed)):
            press = self._presses.pop(0)
            pressed.append(press.control)
            tapped[press.control] = max(tapped.pop(press.control, 0.0), press.amount)
        waiting = {press.control for press in self._presses}
        amounts = {control: far for control, far in self._held.items() if control not in waiting}
        for control, furthest in tapped.items():
            amounts[control] = amounts.pop(control, furthest)
        gathered = Gathered(amounts, tuple(pressed), self._x, self._y)
        self._x = self._y = 0.0
        return gathered

    def _hold(self, control: str, amount: float) -> None:
        if control not in self._held:
            if len(self._presses) < _MOST_PRESSES:
                self._presses.append(Press(control, amount, frozenset(self._held)))
        elif press := next((p for p in reversed(self._presses) if p.control == control), None):
            press.amount = max(press.amount, amount)
        self._held[control] = amount
