"""Summarises an episode in a few numbers, by which it is compared with other episodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.annotation.cameras import shrunk
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.pictures import as_rgb

Floats = NDArray[np.float64]

_MOMENTS, _FRAMES, _SIDE, _MOST_VALUES, _PROJECTED = 64, 8, 8, 64, 24
# How far a copy may lie from its original: a share of the original's variation, plus a constant.
_NUMBERS, _MOTION, _SCENE = (0.02, 0.002), (0.25, 0.0), 4 / 255


@dataclass(frozen=True)
class Trace:
    """One column over a whole episode, as a point. Distances are root mean squares."""

    point: Floats
    reach: float  # A copy lies within this distance of the point.


@dataclass(frozen=True)
class Level:
    """The mean and the standard deviation of each value of a column, over one episode."""

    column: Column
    means: Floats
    deviations: Floats


@dataclass(frozen=True)
class EpisodeSketch:
    episode_id: str
    length: int
    traces: dict[str, Trace]
    levels: dict[str, Level]

    @classmethod
    def of(cls, episode: Episode) -> "EpisodeSketch":
        traces, levels = {}, {}
        for column in _columns_of(episode):
            if column.is_image:
                rows = _thumbnails(episode, column)
                scene = rows.mean(axis=0)
                traces[f"{column.name} scene"] = Trace(_projected(scene), _SCENE)
                traces[column.name] = _trace(rows - scene, *_MOTION)
                rows = rows.reshape(len(rows), -1, 3).mean(axis=1)
            else:
                rows = episode.array(column.name, 0, len(episode)).reshape(len(episode), -1)
                rows = np.nan_to_num(rows[:, :_MOST_VALUES].astype(float)).clip(-1e30, 1e30)
                traces[column.name] = _trace(rows[_spread(len(rows), _MOMENTS)], *_NUMBERS)
            is_whole = episode.present(column.name, 0, len(episode)).all()
            if is_whole and (column.holds == "photo" or column.dtype.kind == "f"):
                levels[column.name] = Level(column, rows.mean(axis=0), rows.std(axis=0))
        # The same moves may be made in two places, so equal controls alone do not prove a copy.
        has_seen = any(column.role == "observation" for column in _columns_of(episode))
        return cls(episode.id, len(episode), traces if has_seen else {}, levels)


def _columns_of(episode: Episode) -> Iterator[Column]:
    spec = episode.spec
    done = [] if episode.lacks_actions else spec.controls_of("executed")
    for column in (*done, *spec.with_role("observation")):
        if column.is_numeric and column.nbytes and (column.is_image or not column.is_frame):
            yield column


def _thumbnails(episode: Episode, column: Column) -> Floats:
    frames = (episode.array(column.name, at, at + 1)[0] for at in _spread(len(episode), _FRAMES))
    return np.array([shrunk(Image.fromarray(as_rgb(f)), _SIDE).ravel() for f in frames], float)


def _spread(steps: int, most: int) -> list[int]:
    return list(map(round, np.linspace(0, steps - 1, min(steps, most))))


def _trace(rows: Floats, share: float, beyond: float) -> Trace:
    return Trace(_projected(rows), share * float(np.sqrt(rows.var(axis=0).mean())) + beyond)


def _projected(values: Floats) -> Floats:
    """Project values onto a few random directions, which roughly preserves distances."""
    return np.asarray(values.ravel() @ _directions()[: values.size] / np.sqrt(values.size))


@lru_cache(maxsize=1)
def _directions() -> Floats:
    shape = _MOMENTS * _MOST_VALUES, _PROJECTED
    return np.random.default_rng(0).normal(0, _PROJECTED**-0.5, shape)
