"""Tells a person's real input from a nudge of the mouse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.controls import INDEX, Controls

# Both are eight pixels of the mouse, at the usual sensitivity.
NUDGE_DEGREES = 1.2
_NUDGE_SCREENS = 0.01

_TURN = [INDEX["yaw_delta"], INDEX["pitch_delta"]]
_CURSOR = [INDEX["cursor_x_delta"], INDEX["cursor_y_delta"]]
_KEYS = [at for at in INDEX.values() if at not in (*_TURN, *_CURSOR)]
_REST = Controls().to_array()


class Touches:
    """Follows one person's controls, step by step.

    Any key is real input. Mouse motion adds up for as long as it goes on in every step, and is real
    input once it has passed the size of a nudge.
    """

    def __init__(self) -> None:
        self._nudges = 0.0

    def add(self, controls: Controls | None) -> bool:
        """Take the next step's controls, and say whether they are real input."""
        return self._add(0.0 if controls is None else float(_nudges_in(controls.to_array())))

    def add_all(self, controls: NDArray[Any]) -> NDArray[np.bool_]:
        """The same, for an array with a row for each step. Absent rows are no input."""
        return np.array([*map(self._add, _nudges_in(controls).tolist())], bool)

    def _add(self, nudges: float) -> bool:
        self._nudges = self._nudges + nudges if nudges > 0 else 0.0
        return self._nudges >= 1


def _nudges_in(controls: NDArray[Any]) -> NDArray[Any]:
    """The size of the input, where any key is as large as a nudge."""
    turn, move = (np.linalg.norm(controls[..., axes], axis=-1) for axes in (_TURN, _CURSOR))
    pressed = (controls[..., _KEYS] != _REST[_KEYS]).any(axis=-1)
    return np.asarray(turn / NUDGE_DEGREES + move / _NUDGE_SCREENS + pressed)
