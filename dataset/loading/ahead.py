"""Fetches the next batches from a bucket while the current batch is decoded."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from torch.utils.data import DataLoader, get_worker_info

from demoreel.dataset.loading.batches import BatchIndices, wrap_index_sampler
from demoreel.dataset.loading.frames import Asked

_FORETOLD = 64  # batches, which all the workers share
_MOST_BATCHES = 8  # For each worker.
_WINDOWS = 128  # Enough to be decoding for longer than a few requests take.
_EPISODES_AT_ONCE = 32


def foretold(batches: Iterator[BatchIndices], count: int = _FORETOLD) -> Iterator[BatchIndices]:
    """Yield each batch, with the next `count` batches attached as its `upcoming`."""
    coming = list(islice(batches, count))
    while coming:
        picks, coming = coming[0], [*coming[1:], *islice(batches, 1)]
        picks.upcoming = tuple(map(tuple, coming))
        yield picks


@dataclass
class _LookaheadSampler:
    """Wraps any batch sampler, and draws from it a few batches early."""

    sampler: Any
    workers: int

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[BatchIndices]:
        count = min(_MOST_BATCHES * max(self.workers, 1), _FORETOLD)
        yield from foretold(map(BatchIndices.of, self.sampler), count)


def _with_lookahead(loader: DataLoader[Any], sampler: Any) -> Any:
    """Draw early only for a plain DataLoader, since a stateful loader would save a wrong place."""
    is_remote = isinstance(getattr(loader.dataset, "_ahead", None), ReadAhead)
    is_plain = type(loader) is DataLoader and sampler is loader.batch_sampler
    needs_it = is_remote and is_plain and not getattr(sampler, "foretells", False)
    return _LookaheadSampler(sampler, loader.num_workers) if needs_it else sampler


wrap_index_sampler(_with_lookahead)


class ReadAhead:
    """Starts the requests for coming batches. It ignores failures, which the real read reports."""

    def __init__(self) -> None:
        self._begun: dict[tuple[int, ...], Future[Asked]] = {}
        self._pid = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadAhead, ()

    def reach(
        self, picks: BatchIndices, ask_for: Callable[[tuple[int, ...]], Asked]
    ) -> Asked | None:
        """Start fetching this worker's next batches. Return the requests made for this batch."""
        if self._pid != os.getpid():
            self._begun, self._pid = {}, os.getpid()
        own, begun = self._begun.pop(tuple(picks), None), self._begun
        if picks.upcoming:
            workers = worker.num_workers if (worker := get_worker_info()) else 1
            depth = min(max(_WINDOWS // len(picks), 2), _MOST_BATCHES)
            coming = picks.upcoming[workers - 1 :: workers][:depth]  # Workers take turns.
            submit = _threads(_MOST_BATCHES, self._pid).submit
            self._begun = {batch: begun.get(batch) or submit(ask_for, batch) for batch in coming}
        return own.result() if own and not own.exception() else None


def at_once(function: Callable[[int], None], episodes: Iterable[int]) -> Iterator[None]:
    """Like `map`, for work that mostly waits for a server."""
    return _threads(_EPISODES_AT_ONCE, os.getpid()).map(function, episodes)


@lru_cache
def _threads(count: int, pid: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "demoreel")
