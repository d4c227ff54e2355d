"""Finds the objects that were clicked in an episode, on the review page or as goals in play."""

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
    """An object that was clicked in observation `step`, and is to be tracked through `rows`."""

    step: int
    rows: range
    points: Spots
    outline: NDArray[np.bool_] | None = None  # The exact mask, if the env knew it.
    is_goal: bool = False  # A goal has no chosen end, so tracking may stop early.


def prompts_of(episode: Episode, camera: str) -> list[Prompt]:
    """List a camera's clicked objects in order. Steps are counted as in the untrimmed episode."""
    whole, found = episode.untrimmed, []
    for step, click in clicks_of(episode):
        if click.camera == camera and click.points:
            stop = min(step + click.after + 1, whole.observation_count)
            found.append(Prompt(step, range(max(step - click.before, 0), stop), click.points))
    if camera == photos_of(episode.spec)[0].name:  # The player saw the first camera.
        found += _goals_of(whole)
    return sorted(found, key=lambda prompt: prompt.step)


def _goals_of(whole: Episode) -> Iterator[Prompt]:
    """Yield a prompt for each goal that is an object. A goal lasts until the next goal."""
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
