"""Measures the typical values of a store's steps, from a sample of the steps."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.annotation.scoring.reading import Floats, Reading

BINS = 16  # For each value of the controls.

_MOST_DEVIATIONS = 10.0
_ENDING_STEPS = 3
_FOLLOWED = (
    0.8  # If the state explains this share of a control's variance, the control is a target.
)


@dataclass(frozen=True)
class Sample:
    """A sample of one episode's steps, and the mean of its last observations."""

    steps: Reading
    times: Floats  # From 0 at the episode's first step to 1 at its last.
    changes: Floats  # The change in the observation from the previous step.
    ending: Floats

    @classmethod
    def of(cls, whole: Reading, share: float, rng: np.random.Generator) -> Self:
        count = len(whole.seen)
        rows = rng.permutation(count)[: max(round(share * count), 1)]
        few, is_whole = rows[::4], ~np.isnan(whole.seen).any(axis=1)
        known = whole.seen[is_whole] if is_whole.any() else whole.seen
        return cls(
            Reading(whole.seen[rows], whole.controls[rows]),
            (rows / max(count - 1, 1)).astype(np.float32),
            whole.seen[few] - whole.seen[(few - 1).clip(0)],
            known[-_ENDING_STEPS:].mean(axis=0),
        )


@dataclass(frozen=True)
class Standard:
    """Scales each value to standard deviations from the mean. An absent value becomes the mean."""

    mean: Floats
    deviation: Floats  # Infinite for a value that never changes.

    @classmethod
    def of(cls, rows: Floats) -> Self:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns of all-NaN columns.
            mean, deviation = np.array([of(rows, 0, np.float64) for of in (np.nanmean, np.nanstd)])
        deviation = np.where(deviation > 1e-6 * abs(mean), deviation, np.inf)
        return cls(np.nan_to_num(mean).astype(np.float32), deviation.astype(np.float32))

    def __call__(self, rows: Floats) -> Floats:
        scaled = np.nan_to_num((rows - self.mean) / self.deviation)
        return np.asarray(scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))


class Scales:
    """Turns readings into numbers that compare across observations and robots."""

    def __init__(self, samples: Sequence[Sample], in_photos: NDArray[np.bool_]) -> None:
        seen = np.concatenate([sample.steps.seen for sample in samples])
        controls = np.concatenate([sample.steps.controls for sample in samples])
        changes = np.concatenate([sample.changes for sample in samples])
        self.seen, self._in_state = Standard.of(seen), ~in_photos
        self._change = Standard.of(changes).deviation
        self._is_gradual = in_photos.copy()
        self._is_gradual[~in_photos] = list(map(_has_many_values, seen[:, ~in_photos].T))
        self.usual_motion = float(np.median(np.nan_to_num(self._size_of(changes))))
        self.used = np.flatnonzero(np.isfinite(Standard.of(controls).deviation))
        known = np.isfinite(controls[:, self.used]).all(axis=1)
        seen, controls = seen[known], controls[known][:, self.used]
        state = self._state(seen)
        self._following = np.zeros((state.shape[1], len(self.used)), np.float32)
        if len(controls) > 10 * state.shape[1]:
            # A position target mostly repeats the state. The player's decision is the remainder.
            fit = np.linalg.lstsq(state, controls, rcond=1e-4)[0]
            left = (controls - state @ fit).var(axis=0) / controls.var(axis=0).clip(1e-30)
            is_smooth = list(map(_has_many_values, controls.T))
            self._following = fit * ((left < 1 - _FOLLOWED) & np.array(is_smooth, bool))
        moves = controls - state @ self._following
        self._moves, self._edges = Standard.of(moves), list(map(_edges_of, moves.T))

    def places(self, seen: Floats) -> Floats:
        """Standardise observations, and zero the flags and counts, which are not positions."""
        return self.seen(seen) * self._is_gradual

    def motion(self, whole: Reading) -> Floats:
        """Measure how much the observation changes in each step but the last."""
        return self._size_of(np.diff(whole.seen, axis=0))

    def moves(self, steps: Reading) -> Floats:
        """Standardise the controls that the store's episodes use."""
        return self._moves(self._decided(steps))

    def bins(self, steps: Reading) -> NDArray[np.int64]:
        """Put each used control into one of several equally full bins. An absent one gets -1."""
        decided = self._decided(steps)
        bins = np.empty(decided.shape, np.int64)
        for at, edges in enumerate(self._edges):
            bins[:, at] = edges.searchsorted(decided[:, at])
        return np.where(np.isnan(decided), -1, bins)

    def _decided(self, steps: Reading) -> Floats:
        return np.asarray(steps.controls[:, self.used] - self._state(steps.seen) @ self._following)

    def _state(self, seen: Floats) -> Floats:
        return np.pad(self.seen(seen)[:, self._in_state], ((0, 0), (0, 1)), constant_values=1)

    def _size_of(self, changes: Floats) -> Floats:
        """Measure each change. With no observation it is NaN, since a dropout is not a pause."""
        squares = np.square(changes / self._change)
        known = (~np.isnan(squares)).sum(axis=1)
        return np.asarray(np.sqrt(np.nansum(squares, axis=1) / np.where(known, known, np.nan)))


def _has_many_values(values: Floats) -> bool:
    return len(np.unique(values)) > BINS


def _edges_of(values: Floats) -> Floats:
    if not _has_many_values(values):
        return np.unique(values)[:-1]
    return np.unique(np.quantile(values, np.arange(1, BINS) / BINS)).astype(np.float32)
