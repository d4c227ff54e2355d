"""Tells a person's real input from a nudge of the mouse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.schemes import Scheme

NUDGE_PIXELS = 8


class Touches:
    """Follows one person's controls, step by step.

    Any key is real input. Mouse motion adds up for as long as it goes on in every step, and is real
    input once it has passed the size of a nudge.
    """

    def __init__(self, scheme: Scheme) -> None:
        self._scheme, self._nudges = scheme, 0.0

    def add(self, controls: NDArray[Any]) -> NDArray[np.bool_]:
        """Take the next steps' controls, and say which are real input. Absent controls are not."""
        return np.array([*map(self._add, self._sizes(controls).tolist())], bool)

    def _add(self, nudges: float) -> bool:
        self._nudges = self._nudges + nudges if nudges > 0 else 0.0
        return self._nudges >= 1

    def _sizes(self, controls: NDArray[Any]) -> NDArray[Any]:
        """Measure each step's input in nudges. Any key counts as one nudge."""
        changes = self._scheme.changes(controls)
        nudge = np.array([NUDGE_PIXELS * field.per_pixel for field in self._scheme.fields])
        sizes = (changes[:, nudge == 0] != 0).any(axis=1) + 0 * changes[:, 0]  # NaN stays NaN.
        for size in set(nudge.tolist()) - {0}:
            sizes = sizes + np.linalg.norm(changes[:, nudge == size], axis=1) / size
        return np.asarray(sizes)
