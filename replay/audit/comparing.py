"""Finds near-duplicates and outliers among the sketches of episodes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from demoreel.replay.audit.joints import name_of
from demoreel.replay.audit.sketches import EpisodeSketch, Floats, Level

_FEWEST_EPISODES = 20
_FAR = 4  # Times the span of the usual episodes.
_TIMES = 10


class Originals:
    """The episodes so far that are not copies. Only those of one length and kind are compared."""

    def __init__(self) -> None:
        self._ids: dict[Any, list[str]] = defaultdict(list)
        # Indexed by trace, value and episode, with spare room.
        self._points: dict[Any, Floats] = {}

    def original_of(self, sketch: EpisodeSketch) -> str | None:
        if not (ids := self._ids.get(kind := _kind_of(sketch))):
            return None
        near: Any = slice(len(ids))
        for points, trace in zip(self._points[kind], sketch.traces.values(), strict=True):
            # The first value rules out most episodes, which keeps a large store quick.
            is_near = abs(points[0, near] - trace.point[0]) <= trace.reach
            near = np.flatnonzero(is_near) if isinstance(near, slice) else near[is_near]
            near = near[np.linalg.norm(points[:, near].T - trace.point, axis=1) <= trace.reach]
        return ids[near[0]] if len(near) else None

    def add(self, sketch: EpisodeSketch) -> None:
        if not sketch.traces:
            return
        ids = self._ids[kind := _kind_of(sketch)]
        own = np.array([trace.point for trace in sketch.traces.values()])
        points = self._points.get(kind, np.empty((*own.shape, 0)))
        if len(ids) == points.shape[2]:
            points = self._points[kind] = np.pad(points, ((0, 0), (0, 0), (0, len(ids) + 1)))
        points[..., len(ids)] = own
        ids.append(sketch.episode_id)


def _kind_of(sketch: EpisodeSketch) -> Any:
    return sketch.length, *sketch.traces


def outliers(sketches: Sequence[EpisodeSketch]) -> Iterator[tuple[EpisodeSketch, str]]:
    """Yield each episode that lies far from the usual ones, with a sentence on its first oddity."""
    if len(sketches) < _FEWEST_EPISODES:
        return
    found: dict[int, str] = {}
    for name in dict.fromkeys(name for sketch in sketches for name in sketch.levels):
        places = [at for at, sketch in enumerate(sketches) if name in sketch.levels]
        if len(places) >= _FEWEST_EPISODES:
            for at, said in _odd_levels([sketches[at].levels[name] for at in places]):
                found.setdefault(places[at], said)
    lengths = np.array([sketch.length for sketch in sketches])
    low, high = np.quantile(lengths, [0.1, 0.9]).round()
    for at in np.flatnonzero((lengths > _TIMES * high) | (lengths < low / _TIMES)).tolist():
        found.setdefault(
            at, f"Its length is {lengths[at]:,}, and most are {low:,.0f} to {high:,.0f}."
        )
    yield from ((sketches[at], found[at]) for at in sorted(found))


def _odd_levels(levels: Sequence[Level]) -> Iterator[tuple[int, str]]:
    """Yield episodes with an odd mean or spread. Skip values that some episodes never change."""
    means = np.array([level.means for level in levels])
    deviations = np.array([level.deviations for level in levels])
    (low, high), widest = np.quantile(means, [0.1, 0.9], axis=0), np.quantile(deviations, 0.9, 0)
    is_used, span = np.quantile(deviations, 0.1, axis=0) > 0, high - low + 2 * widest
    column = levels[0].column
    if column.is_image:  # Light flickers, and a codec shifts it a little.
        is_used, span, widest = np.ones_like(is_used), span + 0.02, widest + 0.02
    is_shifted = is_used & (np.maximum(low - means, means - high) > _FAR * span)
    is_wild = is_used & (deviations > _TIMES * widest)
    for at, part in np.argwhere(is_shifted | is_wild).tolist():
        if column.is_image:
            name = f"The {('red', 'green', 'blue')[part]} of {column.name}"
        else:
            name = name_of(column, part) if column.shape else column.name
        if is_shifted[at, part]:
            usual = f"{low[part]:.3g} to {high[part]:.3g}"
            yield at, f"{name} is {means[at, part]:.3g} on average, and in most episodes {usual}."
        else:
            times = deviations[at, part] / widest[part]
            yield at, f"{name} varies {times:,.0f} times as much as in most episodes."
