"""Normalisation statistics, in one pass and bounded memory."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.frames.grids import pictures_in
from demoreel.dataset.loading.batches import Batch
from demoreel.dataset.loading.layout import SampleLayout, Span
from demoreel.dataset.loading.resizing import Resized
from demoreel.dataset.loading.steps import Presence
from demoreel.schemas.arguments import names_in
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, UnknownKeyError, choices
from demoreel.schemas.pictures import any_channel_axis
from demoreel.schemas.spec import Spec

QUANTILES = (0.01, 0.1, 0.5, 0.9, 0.99)

_BATCH_BYTES = 4 * 2**20
_SKETCH_VALUES = 2**20  # At each level.
_MOST_SKETCH_VALUES = 2**24  # Wide rows get more, so as to keep `_ENOUGH_ROWS`, but only so many.
_ENOUGH_ROWS = 2**13
_FEWEST_ROWS = 16

Array = NDArray[Any]
Quantiles = float | Iterable[float]


@dataclass(frozen=True)
class Statistics:
    """The statistics of one key, as `WindowDataset.statistics` returns them.

    Each array has a value for each element of the key, or for each channel of a picture. NaN and
    infinity are left out, and an element that has no other value gets NaN.

    Attributes:
        count: How many values were counted for each element.
        mean: The mean.
        std: The standard deviation.
        min: The smallest value.
        max: The largest value.
        quantiles: Each quantile, by its share. They are exact for bytes and for under 8,192 values,
            and otherwise within 0.25% in rank. To bound memory, a key with over 2,048 elements that
            is not a picture gets coarser estimates.
    """

    count: int
    mean: Array
    std: Array
    min: Array
    max: Array
    quantiles: dict[float, Array]


class StatisticsPass:
    """Computes statistics: `layout` says what to read, and `add` takes each batch."""

    def __init__(
        self,
        served: SampleLayout,
        keys: Iterable[str] | None,
        quantiles: Quantiles,
        chunked: Container[str] = (),
    ) -> None:
        """A `chunked` key counts at every offset of its window, since its values depend on that."""
        self._quantiles = _checked(quantiles)
        known = {c.name: c for c in served.columns if c.is_numeric and c.nbytes}
        names = list(known) if keys is None else names_in("keys", keys, "obs_pose")
        for name in set(names) - known.keys():
            remedy = choices(name, known) if known else "Make it with one among its keys."
            raise UnknownKeyError(f"The dataset has no numeric key {name!r}. {remedy}")
        self._tallies = {name: _KeyStatistics(known[name], served.spec) for name in names}
        self._witnesses = {
            name: Presence(f"{name} is present", "bool", whose=known[name])
            for name in names
            if known[name].role in ("observation", "submitted", "controls", "actions")
        }
        self._chunked = [name for name in names if name in chunked]
        chunks = [
            Span(served.windows[name], (known[name],), {f"mask_{name}": (known[name],)})
            for name in self._chunked
        ]
        columns = {name: known[name] for name in names if name not in chunked}
        columns |= {witness.name: witness for witness in self._witnesses.values()}
        self.layout = SampleLayout(served.spec, (Span((0,), tuple(columns.values()), {}), *chunks))
        row_bytes = sum(c.nbytes * len(s.offsets) for s in self.layout.spans for c in s.columns)
        self.batch_size = min(max(_BATCH_BYTES // max(row_bytes, 1), 1), 2**14)

    def add(self, batch: Batch) -> None:
        for name, tally in self._tallies.items():
            rows = batch[name].numpy()[:, 0]
            if name in self._chunked:
                rows = batch[name].numpy()[batch[f"mask_{name}"].numpy()]
            elif witness := self._witnesses.get(name):
                present = batch[witness.name].numpy()[:, 0]
                rows = rows if present.all() else rows[present]
            tally.add(rows)

    def result(self) -> dict[str, Statistics]:
        return {name: tally.result(self._quantiles) for name, tally in self._tallies.items()}


def _checked(quantiles: Quantiles) -> list[float]:
    shares = list(quantiles) if isinstance(quantiles, Iterable) else [quantiles]
    if not all(isinstance(share, Real) and 0 <= share <= 1 for share in shares):
        raise InputError(f"quantiles are numbers from 0 to 1, not {quantiles!r}.")
    return shares


class _KeyStatistics:
    """One key's statistics. A picture's pixels are pooled, and other keys go by element."""

    def __init__(self, column: Column, spec: Spec) -> None:
        self._axis, self._shape = None, column.shape
        if isinstance(column, Resized) or column.name in pictures_in(spec):
            # By the stored shape, since a small size could pass for the channels.
            self._axis = any_channel_axis(spec.columns[column.name].shape)
            self._shape = (column.shape[self._axis],) if self._axis else ()
        width = int(np.prod(self._shape))
        self._spread = Counts(width) if column.type == "uint8" else StatisticsSketch(width)

    def add(self, rows: Array) -> None:
        rows = np.moveaxis(rows, self._axis, -1) if self._axis else rows
        if len(rows):
            self._spread.add(rows.reshape(-1, int(np.prod(self._shape))))

    def result(self, quantiles: Sequence[float]) -> Statistics:
        found = self._spread.result(quantiles)
        shaped: dict[str, Any] = {
            name: getattr(found, name).reshape(self._shape)
            for name in ("mean", "std", "min", "max")
        }
        cuts = {share: cut.reshape(self._shape) for share, cut in found.quantiles.items()}
        return replace(found, **shaped, quantiles=cuts)


class Counts:
    """An exact histogram of bytes."""

    def __init__(self, width: int) -> None:
        self._counts = np.zeros((256, width), np.int64)

    def add(self, rows: Array) -> None:
        for at in range(rows.shape[1]):
            self._counts[:, at] += np.bincount(rows[:, at], minlength=256)

    def result(self, quantiles: Sequence[float]) -> Statistics:
        counts, count = self._counts, int(self._counts[:, 0].sum())
        values = np.broadcast_to(np.arange(256.0)[:, None], counts.shape)
        mean = (values * counts).sum(axis=0) / (count or np.nan)
        std = np.sqrt(((values - mean) ** 2 * counts).sum(axis=0) / (count or np.nan))
        cuts = {share: _quantile(values, counts, share) for share in (0, 1, *quantiles)}
        return Statistics(count, mean, std, cuts[0], cuts[1], {q: cuts[q] for q in quantiles})


class StatisticsSketch:
    """Moments by Chan's pairwise update, and quantiles by Munro and Paterson's halving.

    A full level is sorted, and every other row moves up to count double. Each level errs in rank
    by at most 1 / capacity, and a billion rows make 17 levels.
    """

    def __init__(self, width: int) -> None:
        affordable = min(_ENOUGH_ROWS, _MOST_SKETCH_VALUES // width)
        self._capacity = max(_SKETCH_VALUES // width, affordable, _FEWEST_ROWS)
        self._levels: list[list[Array]] = []
        self._count, self._halvings = 0, 0
        self._finite = np.zeros(width, np.int64)  # How many values each element has had.
        self._mean, self._squares = np.zeros(width), np.zeros(width)
        self._min, self._max = np.full(width, np.nan), np.full(width, np.nan)

    def add(self, rows: Array) -> None:
        finite = np.isfinite(rows)
        rows = np.where(finite, rows.astype(float), np.nan)
        new, old = finite.sum(axis=0), self._finite
        mean = np.nansum(rows, axis=0) / np.maximum(new, 1)
        shift, share = mean - self._mean, new / np.maximum(old + new, 1)
        self._squares += np.nansum((rows - mean) ** 2, axis=0) + shift**2 * old * share
        self._mean = self._mean + shift * share
        self._count, self._finite = self._count + len(rows), old + new
        self._min = np.fmin(self._min, np.fmin.reduce(rows))
        self._max = np.fmax(self._max, np.fmax.reduce(rows))
        self._push(rows, 0)

    def result(self, quantiles: Sequence[float]) -> Statistics:
        if not self._count:
            nothing = np.full_like(self._mean, np.nan)
            return Statistics(
                0, nothing, nothing, nothing, nothing, dict.fromkeys(quantiles, nothing)
            )
        parts = [(rows, 2**level) for level, kept in enumerate(self._levels) for rows in kept]
        values = np.concatenate([rows for rows, _ in parts])
        order = values.argsort(axis=0)
        counts = np.concatenate([np.full(len(rows), weight) for rows, weight in parts])[order]
        values = np.take_along_axis(values, order, axis=0)
        counts[np.isnan(values)] = 0
        cuts = {q: _quantile(values, counts, q) for q in quantiles}
        mean = np.where(self._finite, self._mean, np.nan)
        # Halving can lose all the values of an element that is nearly always NaN.
        cuts = {q: np.where(np.isnan(cut), mean, cut) for q, cut in cuts.items()}
        std = np.sqrt(self._squares / np.where(self._finite, self._finite, np.nan))
        return Statistics(self._count, mean, std, self._min, self._max, cuts)

    def _push(self, rows: Array, level: int) -> None:
        if level == len(self._levels):
            self._levels.append([])
        kept = self._levels[level]
        kept.append(rows)
        if sum(map(len, kept)) >= self._capacity:
            ordered = np.sort(np.concatenate(kept), axis=0)
            even = len(ordered) // 2 * 2
            self._levels[level] = [ordered[even:].copy()]
            self._halvings += 1  # Alternating keeps the errors from all leaning one way.
            self._push(ordered[self._halvings % 2 : even : 2].copy(), level + 1)


def _quantile(values: Array, counts: Array, share: float) -> Array:
    """Return NumPy's default quantile of sorted columns, where each value occurs `counts` times."""
    ends = counts.cumsum(axis=0)
    rank = share * (ends[-1] - 1)
    low, high = (
        np.take_along_axis(values, (ends > at).argmax(axis=0)[None], axis=0)[0]
        for at in (np.floor(rank), np.ceil(rank))
    )
    return np.where(ends[-1] > 0, low + (high - low) * (rank % 1), np.nan)
