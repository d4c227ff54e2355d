"""Turns the similarity of each embedded frame into a few distinct stretches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.search.index import Floats, Index, Indices

_MOST_FRAMES = 6  # A stretch is compared by at most this many of its frames.
_SPEEDS = (1.0, 0.7, 1.4)  # Another episode may do the same more slowly, or more quickly.
# Two thresholds, as shares of the way from the mean similarity up to a peak's. A match lasts while
# it stays above the first. The similarity must dip to the second before the next match.
_LASTS, _DIPS = 0.8, 0.5


class RowMatch(NamedTuple):
    rows: range
    best: int  # The row that shows the match best.
    likeness: float


class Scope(NamedTuple):
    """A mask of the rows that may be found, and for each row, the bounds of its episode's rows."""

    allowed: NDArray[np.bool_]
    firsts: Indices
    ends: Indices


def like_frame(likeness: Floats, scope: Scope, count: int, own: range | None) -> Iterator[RowMatch]:
    """Yield the best matches for a frame. `own` has the query's rows, which are left out."""
    left = np.where(scope.allowed, likeness, -np.inf)
    usual = float(likeness[scope.allowed].mean()) if scope.allowed.any() else 0.0

    def around(row: int, share: float) -> range:
        first, end = int(scope.firsts[row]), int(scope.ends[row])
        is_low = left[first:end] < min(usual + share * (left[row] - usual), left[row])
        lows = np.concatenate([[first - 1], first + np.flatnonzero(is_low), [end]])
        after = lows.searchsorted(row)
        return range(lows[after - 1] + 1, lows[after])

    def pass_over(row: int) -> None:
        whole = around(row, _DIPS)
        left[
            max(whole.start - 1, scope.firsts[row]) : min(whole.stop + 1, scope.ends[row])
        ] = -np.inf

    if own and scope.allowed[own.start]:
        pass_over(own.start)
    for _ in range(count):
        if left[row := int(left.argmax())] == -np.inf:
            return
        yield RowMatch(around(row, _LASTS), row, float(left[row]))
        pass_over(row)


def like_stretch(index: Index, own: range, scope: Scope, count: int) -> Iterator[RowMatch]:
    """Yield the stretches whose frames are like the query's, in order and at a similar pace."""
    offsets = np.unique(np.linspace(0, len(own) - 1, _MOST_FRAMES).round().astype(int))
    offsets = offsets[index.scales[own.start + offsets] > 0]
    likeness, rows = index.likeness(index.vectors(own.start + offsets)), len(scope.allowed)
    left, lengths = np.full(rows, -np.inf, np.float32), np.zeros(rows, np.int32)
    for speed in _SPEEDS:
        length = round((len(own) - 1) / speed) + 1
        if (starts := rows - length + 1) > 0:
            shifts = np.rint(offsets / speed).astype(int)
            mean = sum(each[at : at + starts] for each, at in zip(likeness, shifts, strict=True))
            mean = np.asarray(mean) / len(shifts)
            fits = scope.allowed[:starts] & (np.arange(length, rows + 1) <= scope.ends[:starts])
            is_better = fits & (mean > left[:starts])
            np.copyto(left[:starts], mean, where=is_better)
            np.copyto(lengths[:starts], length, where=is_better)

    def pass_over(found: range) -> None:
        near = np.arange(max(found.start - 2 * len(own), 0), found.stop)
        left[near[near + lengths[near] > found.start]] = -np.inf

    # The query may begin within the row before its first.
    pass_over(range(max(own.start - 1, scope.firsts[own.start]), own.stop))
    for _ in range(count):
        if left[row := int(left.argmax())] == -np.inf:
            return
        found = range(row, row + lengths[row])
        yield RowMatch(found, found[len(found) // 2], float(left[row]))
        pass_over(found)
