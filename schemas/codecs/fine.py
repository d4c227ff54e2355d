"""Minecraft's controls, with the mouse kept finely enough to aim and to click."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.schemas.codecs.base import ActionCodec, diffuse
from demoreel.schemas.controls import (
    BUTTON_NAMES,
    CONTROL_NAMES,
    HOTBAR_SLOTS,
    INDEX,
    MOVE_THRESHOLD,
    control_array,
    join_controls,
    split_controls,
)

NOTCHES = 127  # From a level to either edge of its range.
_ADJUSTMENTS = 2 * NOTCHES + 1


class _Axis:
    """One axis of the mouse: a few coarse levels, and even notches on both sides of each."""

    def __init__(self, sizes: list[float], largest: float) -> None:
        self.levels = levels = np.array([*(-size for size in reversed(sizes)), 0, *sizes])
        self._edges = np.array([-largest, *(levels[1:] + levels[:-1]) / 2, largest])
        self._notches = np.array([levels - self._edges[:-1], self._edges[1:] - levels]) / NOTCHES

    def encode(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the nearest level, and the adjustment that comes nearest from there."""
        within = np.clip(values, self._edges[0], self._edges[-1])
        level = self._edges[1:-1].searchsorted(within)
        rest = within - self.levels[level]
        return level, np.rint(rest / self._notch(level, rest)) + NOTCHES

    def decode(self, level: NDArray[Any], adjustment: NDArray[Any]) -> NDArray[Any]:
        notches = adjustment - NOTCHES
        return np.asarray(self.levels[level] + notches * self._notch(level, notches))

    def values(self) -> NDArray[Any]:
        """Every value that it can say, in rising order."""
        level, adjustment = np.indices((len(self.levels), _ADJUSTMENTS))
        return np.unique(self.decode(level, adjustment))

    def _notch(self, level: NDArray[Any], side: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self._notches[(side >= 0).astype(int), level])


_TURN = _Axis([1.5, 4, 10, 24, 60], largest=180)  # degrees
_CURSOR = _Axis([0.01, 0.04, 0.1, 0.2, 0.5], largest=1)  # fractions of the screen
_MOUSE = {
    "yaw_delta": _TURN,
    "pitch_delta": _TURN,
    "cursor_x_delta": _CURSOR,
    "cursor_y_delta": _CURSOR,
}
ADJUSTED = [INDEX[name] for name in _MOUSE]  # The component that each adjustment belongs to.
_MOVES = ("move_x", "move_z")
_CHOICES = {
    **dict.fromkeys(_MOVES, 3),
    **dict.fromkeys(BUTTON_NAMES, 2),
    **{name: len(axis.levels) for name, axis in _MOUSE.items()},
    "hotbar_slot": HOTBAR_SLOTS + 1,
}


class FineCodec(ActionCodec, frozen=True, tag="fine"):
    """A component for each of the 16 controls, and then an adjustment for each axis of the mouse.

    An open-loop replay needs turns to within about 0.05 degrees. One softmax over so many levels
    would spread a turn's probability thinly, and "no turn" would always win. So a coarse level says
    which turn to make, and a wrong adjustment only moves it within that level's range.
    """

    @property
    def nvec(self) -> NDArray[np.int64]:
        return np.array([*map(_CHOICES.get, CONTROL_NAMES), *[_ADJUSTMENTS] * len(_MOUSE)])

    def encode(self, controls: ArrayLike) -> NDArray[np.int64]:
        named, adjustments = split_controls(controls), []
        for name in _MOVES:
            named[name] = np.sign(named[name]) * (np.abs(named[name]) > MOVE_THRESHOLD) + 1
        named["hotbar_slot"] = named["hotbar_slot"] + 1
        for name, axis in _MOUSE.items():
            named[name], adjustment = axis.encode(named[name])
            adjustments.append(adjustment)
        return np.stack([*named.values(), *adjustments], axis=-1).astype(np.int64)

    def decode(self, actions: ArrayLike) -> NDArray[np.float32]:
        components = np.moveaxis(self._checked(actions), -1, 0)
        named = dict(zip(CONTROL_NAMES, components, strict=False))
        for name in (*_MOVES, "hotbar_slot"):
            named[name] = named[name] - 1
        for (name, axis), adjustment in zip(_MOUSE.items(), components[len(named) :], strict=True):
            named[name] = axis.decode(named[name], adjustment)
        return join_controls(named)

    def carry(self, controls: ArrayLike, breaks: ArrayLike = ()) -> NDArray[np.float32]:
        carried = control_array(controls).copy()
        for name, axis in _MOUSE.items():
            carried[:, INDEX[name]] = diffuse(carried[:, INDEX[name]], axis.values(), breaks)
        return carried
