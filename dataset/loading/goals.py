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
    """Gives each sample a later observation of its episode, for goal-conditioned models.

    Samples gain `goal_<key>` and `mask_goal_<key>` for each key, and `goal_distance`.

    Args:
        keys: The observation or observations that make up the goal.
        distance: How many steps later the goal is. Give a number, a pair (least, most) to draw
            from, or "end" for the last observation. By default, every later step is equally likely.
            A goal never lies past the end of its episode.
        frames: Make the goal a clip of this many observations, which ends at that distance.
        every: The number of steps between the observations of a clip.

    Example:
        goal = demoreel.Goal("obs_rgb", distance=(1, 50))
        sample = demoreel.WindowDataset("data/wood", goal=goal)[0]
        print(sample["goal_obs_rgb"].shape, sample["goal_distance"])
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
        """Choose each window's distance, from a random number between 0 and 1 in `lots`."""
        least, most = (np.minimum(min(bound, _FARTHEST), steps_left) for bound in self._bounds)
        return np.asarray(least + (lots * (most - least + 1)).astype(np.int64))
