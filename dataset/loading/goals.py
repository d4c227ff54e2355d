"""Later observations of a window's episode, for goal-conditioned models."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.loading.sources import Indices
from demoreel.schemas.arguments import is_integer, names_in, whole
from demoreel.schemas.errors import InputError

_FARTHEST = 2**31
_MOST_FRAMES = 100_000


@dataclass(frozen=True)
class Goal:
    """Gives each sample a later observation of its episode, as `goal_<key>` for each of `keys`.

    Args:
        distance: How many steps later. It is a number, a pair (least, most) to draw from, or "end"
            for the last observation. By default, any later step is as likely as another. A goal
            never lies past the end of its episode.
        frames: Makes the goal a clip of that many observations, which ends at that distance.
        every: The steps from one observation of the clip to the next.
    """

    keys: str | Sequence[str]
    distance: int | tuple[int, int] | Literal["end"] | None = None
    _: KW_ONLY
    frames: int = 1
    every: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", tuple(names_in("A goal's keys", self.keys, "obs_rgb")))
        whole("frames", self.frames, 1, _MOST_FRAMES)
        whole("every", self.every, 1, _MOST_FRAMES)
        bounds = self._bounds
        if not (len(bounds) == 2 and all(map(is_integer, bounds)) and 0 <= bounds[0] <= bounds[1]):
            raise InputError(
                'A goal\'s distance is a number of steps, a pair such as (1, 100), or "end", not '
                f"{self.distance!r}."
            )

    @property
    def _offsets(self) -> tuple[int, ...]:
        return tuple(range(-self.every * (self.frames - 1), 1, self.every))

    @property
    def _bounds(self) -> Sequence[Any]:
        if isinstance(self.distance, tuple | list):
            return self.distance
        if self.distance is None:
            return 1, _FARTHEST
        return (_FARTHEST if self.distance == "end" else self.distance,) * 2

    def _drawn(self, steps_left: Indices, lots: NDArray[np.float64]) -> Indices:
        """A distance for each window. `lots` are from 0 up to 1."""
        least, most = (np.minimum(min(bound, _FARTHEST), steps_left) for bound in self._bounds)
        return np.asarray(least + (lots * (most - least + 1)).astype(np.int64))
