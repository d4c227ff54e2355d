"""Finds the observed values that follow the controls, as a robot's joints do, and their lag."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode

Floats = NDArray[np.float64]

_FEWEST_STEPS, _MOST_LAG = 40, 60
_NEAR = 0.75  # The share of a joint's spread that its targets must account for.
_ALONG = 0.6  # The least correlation between a joint's moves and the requested moves.


@dataclass(frozen=True)
class Joints:
    """An observed vector, with the controls that drive some of its values."""

    column: Column
    places: list[int]  # The indices of the driven values in the vector.
    values: Floats  # A row for each step, and a column for each driven value.
    controls: Floats
    are_targets: bool  # True if the controls are positions, and False if they are moves.
    # Maps each lag, in steps, to how well the values follow. A lag of 1 is on time.
    fits: dict[int, float]


def joints_in(episode: Episode, rate: float) -> Iterator[Joints]:
    if episode.lacks_actions or len(episode) < _FEWEST_STEPS:
        return
    spec, most = episode.spec, min(round(1.5 * rate), len(episode) // 8, _MOST_LAG)
    lags = range(-max(most, 3), max(most, 3) + 1)
    for seen in (c for c in spec.with_role("observation") if c.is_short_vector):
        for done in (c for c in spec.controls_of("executed") if c.is_short_vector):
            places, driving = _paired(seen, done)
            values = episode[seen.name][: len(episode), places].astype(float)
            controls = episode[done.name][:, driving].astype(float)
            is_known = np.isfinite(values).all() and np.isfinite(controls).all()
            for are_targets in (True, False) if places and is_known else ():
                if fits := _fits(values, controls, lags, are_targets):
                    yield Joints(seen, places, values, controls, are_targets, fits)
                    break


def name_of(column: Column, place: int) -> str:
    return f"{column.names[place]} in {column.name}" if column.names else f"{column.name}[{place}]"


def _paired(seen: Column, done: Column) -> tuple[list[int], list[int]]:
    """Pair values with controls by name if they share any names, or else in order."""
    if shared := [name for name in seen.names if name in done.names]:
        return [*map(seen.names.index, shared)], [*map(done.names.index, shared)]
    first = list(range(min(*seen.shape, *done.shape)))
    return first, first


def _fits(values: Floats, controls: Floats, lags: range, are_targets: bool) -> dict[int, float]:
    """Score each lag. Return {} if so few values follow their controls that it could be chance."""
    moving = (np.ptp(values, axis=0) > 0) & (np.ptp(controls, axis=0) > 0)
    fewest = max(2 if are_targets else 3, moving.sum() / 3)
    if moving.sum() < fewest:
        return {}
    values, asked = values[:, moving], controls[lags[-1] + 1 : lags[0], moving]
    shown = values if are_targets else np.diff(values, axis=0, prepend=values[:1])
    fit = _nearness if are_targets else _correlation
    each = np.array([fit(asked, shown[lags[-1] + 1 + lag :][: len(asked)]) for lag in lags])
    follows = each.max(0) > (_NEAR if are_targets else _ALONG)
    if follows.sum() < fewest:
        return {}
    return dict(zip(lags, each[:, follows].mean(1).tolist(), strict=True))


def _nearness(asked: Floats, shown: Floats) -> Floats:
    """Measure how well joints track their targets. A joint may sag, so ignore a steady offset."""
    return np.asarray(1 - (asked - shown).std(0) / np.maximum(asked.std(0), 1e-12))


def _correlation(asked: Floats, shown: Floats) -> Floats:
    together = ((asked - asked.mean(0)) * (shown - shown.mean(0))).mean(0)
    return np.asarray(together / np.maximum(asked.std(0) * shown.std(0), 1e-24))
