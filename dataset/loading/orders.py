"""The order of an epoch, as a pure function of the seed, the epoch and a position.

An epoch is a line of positions. Each batch of all the ranks together takes the next few.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from demoreel.dataset.loading.batches import BatchIndices
from demoreel.dataset.loading.sources import Indices
from demoreel.dataset.loading.windows import WindowDataset
from demoreel.dataset.shuffling import Keys, shuffled

_BLOCK = 8192  # Positions that are shuffled at once, to spread NumPy's cost for each call.


class EpochPosition(NamedTuple):
    epoch: int
    position: int


@dataclass(frozen=True)
class RankShare:
    """One rank's part of each batch."""

    batch_size: int
    rank: int
    world_size: int
    # Whether the ranks' batches must be of one size and follow each other, to be gathered.
    gathered: bool = False

    @property
    def together(self) -> int:
        return self.batch_size * self.world_size

    def of(self, count: int) -> Indices:
        """Return this rank's places among `count`. Places past the end fill out a short rank."""
        if self.gathered:
            size = math.ceil(count / self.world_size)
            return self.rank * size + np.arange(size)
        return np.arange(self.rank, max(count, self.world_size), self.world_size)

    def shortfall(self, left: int) -> int:
        """Return how many windows to hold back, so that every rank has one in the last batch."""
        if not self.gathered:
            return max(self.world_size - left, 0) if self.batch_size > 1 else 0
        size, fillers = math.ceil(left / self.world_size), -left % self.world_size
        return max(fillers + 1 - size, 0) * self.world_size if fillers < self.batch_size else 0


class Order(Protocol):
    def positions(self, share: RankShare) -> int:
        """Return how many positions an epoch has."""

    def count(self, share: RankShare, position: int) -> int:
        """Return how many batches each rank has from this position on."""

    def after(self, share: RankShare, position: int, batches: int) -> int:
        """Return the position after this many more batches."""

    def batches(self, share: RankShare, position: int, keys: Keys) -> Iterator[BatchIndices]: ...

    def settings(self, share: RankShare) -> dict[str, Any]:
        """Return the other settings that the order depends on, by name."""


@dataclass(frozen=True)
class WindowOrder:
    """An order that serves each window once."""

    size: int
    shuffle: bool
    drop_last: bool

    def positions(self, share: RankShare) -> int:
        return self.size

    def count(self, share: RankShare, position: int) -> int:
        whole, rest = divmod(self.size - position, share.together)
        return whole + bool(rest and not self.drop_last)

    def after(self, share: RankShare, position: int, batches: int) -> int:
        reached = position + batches * share.together
        if reached >= self.size or not batches or self.drop_last:
            return min(reached, self.size)
        return reached - share.shortfall(self.size - reached)

    def batches(self, share: RankShare, position: int, keys: Keys) -> Iterator[BatchIndices]:
        count = self.count(share, position)
        full, block = max(count - 2, 0), max(_BLOCK // share.batch_size, 1)
        for first in range(0, full, block):
            starts = position + np.arange(first, min(first + block, full)) * share.together
            own = starts[:, None] + share.of(share.together)
            indices: Any = self._at(own.ravel(), keys).reshape(own.shape)
            yield from map(BatchIndices, indices.tolist())
        edges = (self.after(share, position, batches) for batches in range(full, count + 1))
        for start, stop in pairwise(edges):
            own = start + share.of(stop - start)
            yield BatchIndices(self._at(own % self.size, keys).tolist()).filling(own >= self.size)

    def settings(self, share: RankShare) -> dict[str, Any]:
        return {"sampler": "WindowSampler", "shuffle": self.shuffle}

    def _at(self, positions: Indices, keys: Keys) -> Indices:
        return shuffled(positions, self.size, keys) if self.shuffle else positions


class StreamOrder:
    """An order that shuffles the episodes, joins them, and gives each slot an equal stretch."""

    def __init__(self, data: WindowDataset) -> None:
        self._sources, self._starts = data._sources, data._starts
        # An episode comes as often as its store's weight asks, to the nearest whole time.
        times = np.floor(self._starts.repeats[self._sources.store_of].cumsum() + 0.5)
        self._episodes = np.arange(len(times)).repeat(np.diff(times, prepend=0).astype(np.int64))
        self._leading = leading = data._layout.leading
        strides = self._sources.stride
        self._hops = strides * len(leading)
        hops, beyond = np.divmod((self._sources.length - 1) // strides, len(leading))
        self._windows = hops + 1
        # A window that looks back would stop short of the episode's end, so its run starts later.
        self._firsts = strides * np.maximum(beyond - max(leading[-1], 0), 0)
        self._total = int(self._windows[self._episodes].sum())
        self._strides = np.unique(strides).tolist()

    def positions(self, share: RankShare) -> int:
        return math.ceil(self._total / share.together) * share.together

    def count(self, share: RankShare, position: int) -> int:
        return (self.positions(share) - position) // share.together

    def after(self, share: RankShare, position: int, batches: int) -> int:
        return position + batches * share.together

    def batches(self, share: RankShare, position: int, keys: Keys) -> Iterator[BatchIndices]:
        count, stretch = len(self._episodes), self.count(share, 0)
        order = self._episodes[shuffled(np.arange(count), count, keys)]
        ends = np.concatenate([[0], self._windows[order].cumsum()])
        slots = share.rank * share.batch_size + np.arange(share.batch_size)
        for batch in range(position // share.together, stretch):
            laps, along = np.divmod(slots * stretch + batch, self._total)
            turn = ends.searchsorted(along, "right") - 1
            episodes = order[turn]
            steps = self._firsts[episodes] + (along - ends[turn]) * self._hops[episodes]
            stores = self._sources.store_of[episodes]
            picks = BatchIndices(self._starts.index_of(stores, episodes, steps).tolist())
            picks.first = ((along == ends[turn]) | (batch == 0)).tolist()
            yield picks.filling(laps > 0)

    def settings(self, share: RankShare) -> dict[str, Any]:
        return {
            "sampler": "StreamSampler",
            "batch_size * world_size": share.together,
            "window": str(self._leading),
            "strides": str(self._strides),
        }
