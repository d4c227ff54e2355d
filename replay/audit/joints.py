"""Which observed values follow the controls, as a robot's joints do, and how many steps later."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode

Floats = NDArray[np.float64]

_FEWEST_STEPS, _MOST_LAG = 40, 60
_NEAR = 0.75  # The share of a joint's spread that its targets must account for.
_ALONG = 0.6  # A correlation between a joint's moves and the moves that were asked for.


@dataclass(frozen=True)
class Joints:
    """An observed vector, with the controls that drive some of its values."""

    column: Column
    places: list[int]  # Of those values.
    values: Floats  # A row a step, with a column for each place.
    controls: Floats
    are_targets: bool  # If not, the controls are moves.
    fits: dict[int, float]  # By how many steps the values come after the controls. 1 is on time.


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
    """By their names where they share any, or else in order."""
    if shared := [name for name in seen.names if name in done.names]:
        return [*map(seen.names.index, shared)], [*map(done.names.index, shared)]
    first = list(range(min(*seen.shape, *done.shape)))
    return first, first


def _fits(values: Floats, controls: Floats, lags: range, are_targets: bool) -> dict[int, float]:
    """Empty unless most of the values that move do follow, and too many to do so by chance."""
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
    """A joint may sag, so a steady difference does not count."""
    return np.asarray(1 - (asked - shown).std(0) / np.maximum(asked.std(0), 1e-12))


def _correlation(asked: Floats, shown: Floats) -> Floats:
    together = ((asked - asked.mean(0)) * (shown - shown.mean(0))).mean(0)
    return np.asarray(together / np.maximum(asked.std(0) * shown.std(0), 1e-24))
