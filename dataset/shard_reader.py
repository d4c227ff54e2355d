"""Reads an episode's columns from its shard, verifying all that it reads."""

import os
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow.parquet as pq
from cachetools import LRUCache
from numpy.typing import NDArray

from demoreel.dataset import arrays, disk, tables
from demoreel.dataset.catalog import Place
from demoreel.dataset.checksums import UNREADABLE, CorruptError, VerifiedFile, open_listed, reason
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import DamageError, StoreError

T = TypeVar("T")

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # Or a worker could be forked with it held, for ever.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Cache:
    """Verified, decoded parts of shards, within a budget of bytes. It holds no file open."""

    def __init__(self, budget: int = 128 * 2**20) -> None:
        self._parts: LRUCache[tuple[Any, ...], tuple[Any, int]] = LRUCache(budget, _second)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._parts.maxsize,)

    def get(self, key: tuple[Any, ...], load: Callable[[], tuple[T, int]]) -> T:
        """`load` gives the value and its size in bytes."""
        with _lock:
            found: tuple[T, int] | None = self._parts.get(key)
        if found is None:
            value, size = load()
            found = (value, size + 1000)  # Roughly what Python spends on an entry.
            if found[1] <= self._parts.maxsize:
                with _lock:
                    self._parts[key] = found
        return found[0]


def _second(pair: tuple[Any, int]) -> int:
    return pair[1]


@dataclass(frozen=True)
class EpisodeReader:
    root: Path
    episode_id: str
    place: Place
    cache: Cache

    def read(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        out = np.empty((stop - start, *column.shape), column.dtype)
        if len(out):
            name = arrays.chunks_path(column)
            if name in self.place.files:
                self._read_frames(name, start, out)
            else:
                self._read_steps(column, self.place.first_row + start, out)
        return out

    def verify(self, name: str) -> None:
        """Verify the whole of a file other than chunks, which are verified by reading them."""
        with self._naming(name), self._open(name) as file:
            file.verify()

    def _read_frames(self, name: str, start: int, out: NDArray[Any]) -> None:
        def load() -> tuple[tuple[Path, NDArray[np.uint64]], int]:
            path = self._path(name)
            index = arrays.read_index(path, self.place.files[name], self.place.shard_rows)
            return (path, index), index.nbytes

        with self._naming(name):
            path, index = self.cache.get((self.place.shard, name), load)
            first = self.place.first_row + start
            with open_listed(path, self.place.files[name]) as file:
                arrays.read_chunks(file, index[first : first + len(out)].tolist(), out, start)

    def _read_steps(self, column: Column, first: int, out: NDArray[Any]) -> None:
        with self._naming(tables.STEPS):
            footer, starts = self.cache.get((self.place.shard,), self._load_footer)
            done = 0
            while done < len(out):
                group = bisect_right(starts, first + done) - 1
                values = self._group(footer, column, group)
                part = values[first + done - starts[group] :][: len(out) - done]
                out[done : done + len(part)] = part
                done += len(part)

    def _load_footer(self) -> tuple[tuple[Any, list[int]], int]:
        with self._open(tables.STEPS) as file:
            footer = pq.read_metadata(file)
        sizes = (footer.row_group(group).num_rows for group in range(footer.num_row_groups))
        starts = [0, *accumulate(sizes)]
        if starts[-1] != self.place.shard_rows:
            raise CorruptError(f"it has {starts[-1]} rows, not {self.place.shard_rows}")
        return (footer, starts), 12 * footer.serialized_size  # As parsed.

    def _group(self, footer: Any, column: Column, group: int) -> NDArray[Any]:
        def load() -> tuple[NDArray[Any], int]:
            with self._open(tables.STEPS) as file:
                parquet = pq.ParquetFile(file, metadata=footer, pre_buffer=False)
                table = parquet.read_row_group(group, [column.name], use_threads=False)
            if len(table) != footer.row_group(group).num_rows:
                raise CorruptError(f"{column.name} has too few rows")
            values = tables.from_arrow(column, table[column.name].combine_chunks())
            return values, values.nbytes + (0 if column.is_numeric else table.nbytes * 2)

        return self.cache.get((self.place.shard, column.name, group), load)

    def _path(self, name: str) -> Path:
        return disk.inside(self.root, f"shards/{self.place.shard}/{name}")

    def _open(self, name: str) -> VerifiedFile:
        return VerifiedFile(self._path(name), self.place.files[name])

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except UNREADABLE as error:
            where = f"shards/{self.place.shard}/{name}: {reason(error)}"
            if disk.is_refusal(error):
                raise StoreError(f"Cannot read episode {self.episode_id} ({where}).") from error
            raise DamageError(
                f"Episode {self.episode_id} is damaged ({where}). Restore that file from a copy. "
                "Other episodes still read."
            ) from error
