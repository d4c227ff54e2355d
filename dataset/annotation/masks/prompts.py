"""The objects that have been clicked in an episode: on the review page, or as goals in play."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.curation.clicks import clicks_of
from demoreel.schemas.cameras import photos_of
from demoreel.schemas.clicks import Spots
from demoreel.schemas.episode import Episode


@dataclass(frozen=True)
class Prompt:
    """An object, clicked in the observation `step`, to be tracked through `rows`."""

    step: int
    rows: range
    points: Spots
    outline: NDArray[np.bool_] | None = None  # If the env knew it exactly.
    is_goal: bool = False  # Nobody has said where its stretch ends.


def prompts_of(episode: Episode, camera: str) -> list[Prompt]:
    """In the order of their steps, counted as the episode was recorded."""
    whole, found = episode.untrimmed, []
    for step, click in clicks_of(episode):
        if click.camera == camera and click.points:
            stop = min(step + click.after + 1, whole.observation_count)
            found.append(Prompt(step, range(max(step - click.before, 0), stop), click.points))
    if camera == photos_of(episode.spec)[0].name:  # The player saw that one.
        found += _goals_of(whole)
    return sorted(found, key=lambda prompt: prompt.step)


def _goals_of(whole: Episode) -> Iterator[Prompt]:
    """A goal holds until the next. One that is only a point is no object."""
    steps = np.flatnonzero(whole.present("goal")).tolist()
    for step, stop in pairwise([*steps, whole.observation_count]):
        goal = whole.array("goal", step, step + 1)[0]
        if not isinstance(goal, Mapping):  # A program may have stored anything.
            continue
        mask = goal.get("mask")
        outline = mask if isinstance(mask, np.ndarray) and mask.ndim == 2 else None
        if (points := _points_of(goal)) or outline is not None:
            yield Prompt(step, range(step, stop), points, outline, is_goal=True)


def _points_of(goal: Mapping[str, Any]) -> Spots:
    try:
        return msgspec.convert(goal.get("points", ()), Spots)
    except msgspec.ValidationError:
        return ()
