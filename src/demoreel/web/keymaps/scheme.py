"""The keys, the mouse and the gamepad of an env whose control scheme names them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.capabilities import PlayerView
from demoreel.schemas.schemes import Field, Scheme
from demoreel.web.input import Gathered, Press
from demoreel.web.keymaps.base import Control


class SchemeKeys:
    """`period` is the seconds that a step takes. `as_action` makes what the env is given."""

    def __init__(
        self, scheme: Scheme, period: float, as_action: Callable[[NDArray[Any]], Any]
    ) -> None:
        self.scheme, self._period, self._as_action = scheme, period, as_action
        self.controls: Sequence[Control] = [Control(k.name, k.label, k.codes) for k in scheme.keys]
        self.uses_mouse = any(field.mouse for field in scheme.fields)
        self._last = np.nan_to_num(scheme.rest)

    def fits(self, press: Press, earlier: Sequence[str], view: PlayerView) -> bool:
        """A second tap would be lost, and opposite keys would cancel out."""
        for field in self.scheme.fields:
            values = dict(field.keys)
            if press.control not in values or not _acts(field, view):
                continue
            if field.kind == "once" and press.control in earlier:
                return False
            opposed = any(values.get(key, 0) * values[press.control] < 0 for key in earlier)
            if field.kind in ("held", "delta") and opposed and press.amount == 1:
                return False
        return True

    def action(self, gathered: Gathered, view: PlayerView, aspect: float) -> Any:
        controls = np.where(np.isnan(self.scheme.rest), self._last, self.scheme.rest)
        for at, field in enumerate(self.scheme.fields):
            if _acts(field, view):
                controls[at] = self._value(field, controls[at], gathered, view, aspect)
        self._last = controls.copy()
        return self._as_action(controls)

    def _value(
        self, field: Field, rest: float, gathered: Gathered, view: PlayerView, aspect: float
    ) -> float:
        pull = sum(value * gathered.amount(key) for key, value in field.keys)
        match field.kind:
            case "held":  # A trigger that is half down still presses a button.
                return float(pull > 0) if field.levels == (0, 1) else pull
            case "once":
                return next((value for key, value in field.keys if key in gathered.presses), rest)
            case "delta":
                pixels = {"x": gathered.x, "y": gathered.y, None: 0}[field.mouse]
                change = pixels * field.per_pixel + pull * self._period
                # A cursor moves in fractions of the screen, which is not square.
                return change * (aspect if field.in_screen and field.mouse == "y" else 1)
        return _chosen(field, rest, gathered.presses, view.slot)


def _acts(field: Field, view: PlayerView) -> bool:
    return field.in_screen in (None, view.in_screen)


def _chosen(field: Field, chosen: float, presses: Sequence[str], place: int) -> float:
    """`place` is that of the choice which the player has now, among those that keys make."""
    keys, values = [key for key, _ in field.keys], [value for _, value in field.keys]
    for key in presses:
        if key in keys:
            place = keys.index(key)
        elif key in field.wheel:
            place = (place + (1 if field.wheel.index(key) else -1)) % len(keys)
        else:
            continue
        chosen = values[place]
    return chosen
