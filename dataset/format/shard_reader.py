"""Reads an episode's columns from its shard, verifying all that it reads."""

import json
import os
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby, repeat
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache
from numpy.typing import NDArray

from demoreel.dataset.format import arrays, earlier, tables
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log
from demoreel.dataset.format.root import read_catalog
from demoreel.dataset.frames import coder_for
from demoreel.dataset.storage import Root, disk, storage_of
from demoreel.dataset.storage.checksums import (
    BLOCK,
    UNREADABLE,
    CorruptError,
    StoredFile,
    UnfetchedError,
    VerifiedFile,
    reason,
)
from demoreel.dataset.storage.hub.snapshot import Snapshot
from demoreel.schemas.columns import OBSERVATION_NOTES, STEP_NOTES, Column
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import DamageError, StoreError
from demoreel.schemas.frames import LOSSLESS, FrameCodec
from demoreel.schemas.layers import Layer
from demoreel.schemas.places import STEPS, Place

T = TypeVar("T")

_CHUNKS_AHEAD = 256
_LARGE = 2**24  # bytes
OPTIONAL = {column.name for column in (*OBSERVATION_NOTES, *STEP_NOTES)}
_MANY_ROWS = 2**16  # No row group may have more.

_lock = threading.Lock()
# Without this, a worker could be forked with the lock held for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class GoneError(DamageError):
    """A whole shard is missing."""


class Cache:
    """Keeps verified, decoded parts of shards, within a budget of bytes. It holds no file open."""

    def __init__(self, budget: int = 64 * 2**20) -> None:
        self._parts: LRUCache[tuple[Any, ...], tuple[Any, int]] = LRUCache(budget, _second)
        self.latest: Catalog | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._parts.maxsize,)

    def latest_of(self, root: Root) -> Catalog:
        """Return the store's latest catalog, for finding episodes that have moved."""
        self.latest = Log(root).catch_up(self.latest) if self.latest else read_catalog(root)
        return self.latest

    def get(self, key: tuple[Any, ...], load: Callable[[], tuple[T, int]]) -> T:
        """Return a cached value, or call `load`, which returns the value and its size in bytes."""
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
class _CachedSteps:
    """The cached part of steps.parquet: its footer, and the whole file if that is small."""

    footer: Any
    group_starts: list[int]
    opened: pq.ParquetFile | None


@dataclass(frozen=True)
class EpisodeReader:
    """Reads one episode from its shard. Row 0 is the episode's stored row `offset`."""

    root: Root
    record: EpisodeRecord
    place: Place
    offset: int
    frames: FrameCodec
    cache: Cache
    # Whether it looks for the episode's new shard if gc has taken the old shard.
    follows: bool = True

    @property
    def stored_rows(self) -> int:
        return self.record.recorded_length + 1

    @property
    def total_reward(self) -> float | None:
        return self.place.total_reward

    def of_layer(self, layer: Layer) -> "EpisodeReader":
        """Return a reader of a layer's shard, which has the usual layout with one column."""
        assert layer.place
        start, stop = layer.steps
        record = EpisodeRecord(id=self.record.id, length=stop - start)
        where = layer.place, self.offset - start, LOSSLESS, self.cache
        return EpisodeReader(self.root, record, *where, follows=False)

    def at(self, offset: int) -> Self:
        return replace(self, offset=offset)

    def read(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        return self._following(lambda reader: reader._read(column, start, stop))

    def present(self, column: Column, start: int, stop: int) -> NDArray[np.bool_]:
        out = np.zeros(stop - start, bool)
        self._following(lambda reader: reader._read_steps(column, start, out, which=1))
        return out

    def block_end(self, start: int) -> int:
        return self._following(lambda reader: reader._block_end(start))

    def empty_columns(self) -> frozenset[str]:
        """Find the columns of steps.parquet that are null throughout the shard, from its footer."""
        return self._following(EpisodeReader._empty_columns)

    def require_rows(self) -> None:
        """Check that a long episode has as many rows as the log says, before allocating them."""
        if self.stored_rows > _MANY_ROWS:
            self._following(EpisodeReader._require_rows)

    def _following(self, attempt: Callable[[Self], T]) -> T:
        """Try a read. If gc has taken the shard after a compaction, try the episode's new shard."""
        try:
            return attempt(self)
        except GoneError:
            if not self.follows:
                raise
            latest = self.cache.latest_of(self.root)
            row = latest.find(self.record.id)
            record, place = (self.record, self.place) if row is None else latest.episode(row)[:2]
            has_moved = self.place.shard in latest.removed and place.shard not in latest.removed
            if not (has_moved and record.relabelled == self.record.relabelled):
                raise
        return attempt(replace(self, place=place))

    def _read(self, column: Column, start: int, stop: int) -> NDArray[Any]:
        if (stop - start) * max(column.nbytes, 8) > _LARGE:
            self._require_size(column)
        out = np.empty((stop - start, *column.shape), column.dtype)
        if len(out):
            (self._read_frames if column.is_frame else self._read_steps)(column, start, out)
        return out

    def _block_end(self, start: int) -> int:
        first = self.place.first_row + self.offset
        with self._naming(STEPS):
            starts = self._steps().group_starts
            return starts[bisect_right(starts, first + start)] - first

    def _empty_columns(self) -> frozenset[str]:
        def load() -> tuple[frozenset[str], int]:
            footer = self._steps().footer
            groups = map(footer.row_group, range(footer.num_row_groups))
            chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
            filled = {
                chunk.path_in_schema.removesuffix(".list.element")
                for chunk in chunks
                if not chunk.statistics or chunk.statistics.null_count < chunk.num_values
            }
            return frozenset({*footer.schema.to_arrow_schema().names, *OPTIONAL} - filled), 0

        with self._naming(STEPS):
            return self.cache.get((self.place.shard, "", "empty"), load)

    def _require_rows(self) -> None:
        with self._naming(STEPS):
            if self.place.first_row + self.stored_rows > self._steps().group_starts[-1]:
                raise CorruptError("the log gives the episode more rows than it has")

    def verify(self, name: str) -> None:
        """Verify the whole of a file other than chunks, which are verified by reading them."""
        with self._naming(name), self._open(name) as file:
            file.verify()

    def addresses(self, column: Column, start: int, stop: int) -> arrays.Addresses:
        """Return where a range of frames is in its file."""
        name, codec = arrays.chunks_path(column), self.frames.for_column(column.name)
        place = self.place
        before, padding = place.padding if codec.group > 1 else (0, 0)
        first, rows = place.first_row + before, place.shard_rows + padding

        def load() -> tuple[arrays.Addresses, int]:
            if first + self.stored_rows > rows:
                raise CorruptError("the log gives the episode more rows than it has")
            wanted = range(first, first + self.stored_rows)
            with self._stored(name) as file:
                found = arrays.read_addresses(file, place.files[name], rows, codec, wanted)
            return found, found.nbytes

        with self._naming(name):
            stored = self.cache.get((place.shard, name, first), load)
        return stored[self.offset + start : self.offset + stop]

    def chunks(self, column: Column, rows: int) -> Iterator[bytes | None]:
        """Yield each frame's encoded chunk, or None or `SHARED` if the frame does not begin it."""
        later = arrays.SHARED if self.frames.for_column(column.name).shares_chunks else None
        name, addresses = arrays.chunks_path(column), self.addresses(column, 0, rows).tolist()
        with self._naming(name), self._stored(name) as file:
            for step, (offset, seal, within) in enumerate(addresses):
                if not step % _CHUNKS_AHEAD:
                    file.expect(arrays.spans_of(addresses[step : step + _CHUNKS_AHEAD]))
                yield later if within else arrays.read_chunk(file, offset, seal, step)

    def groups(self, column: Column, rows: int) -> Iterator[tuple[range, bytes]]:
        """Yield each chunk of those frames, with the frames' numbers within the chunk."""
        name, addresses = arrays.chunks_path(column), self.addresses(column, 0, rows).tolist()
        with self._naming(name), self._stored(name) as file:
            for (offset, seal), run in groupby(enumerate(addresses), lambda each: each[1][:2]):
                (step, (*_, first)), *others = run
                yield (
                    range(first, first + 1 + len(others)),
                    arrays.read_chunk(file, offset, seal, step),
                )

    def tables(self, schema: pa.Schema) -> Iterator[pa.Table]:
        """Yield the episode's stored rows of steps.parquet as Arrow, a row group at a time."""
        row, stop = self.place.first_row, self.place.first_row + self.stored_rows
        with self._naming(STEPS):
            steps = self._steps()

            def load(group: int) -> tuple[pa.Table, int]:
                table = earlier.as_latest_steps(
                    self._read_group(steps, group, None), schema, OPTIONAL
                )
                return table, table.nbytes

            while row < stop:
                group = bisect_right(steps.group_starts, row) - 1
                start, end = steps.group_starts[group : group + 2]
                if row == start and end <= stop:  # No other episode will want it.
                    table, _ = load(group)
                else:
                    table = self.cache.get((self.place.shard, "", group), partial(load, group))
                yield table.slice(row - start, stop - row)
                row = end

    def in_store(self, name: str) -> str:
        return f"shards/{self.place.shard}/{name}"

    def _require_size(self, column: Column) -> None:
        """Check that a column is as large as the log says, before allocating memory for it."""
        self.require_rows()
        if column.is_frame:
            self.addresses(column, 0, 0)
            name = arrays.metadata_path(column)
            with self._naming(name):
                self.cache.get((self.place.shard, name), partial(self._load_shape, name, column))
        elif column.shape:  # Decoding any of it shows whether it has that shape.
            with self._naming(STEPS):
                self._group(self._steps(), column, 0)

    def _load_shape(self, name: str, column: Column) -> tuple[None, int]:
        with self._open(name) as file:
            if tuple(json.loads(file.readall())["shape"][1:]) != column.shape:
                raise CorruptError("its frames have another shape than the log gives")
        return None, 0

    def _read_frames(self, column: Column, start: int, out: NDArray[Any]) -> None:
        name = arrays.chunks_path(column)
        addresses = self.addresses(column, start, start + len(out)).tolist()
        coder = coder_for(self.frames.for_column(column.name), column.shape)
        with self._naming(name), self._stored(name) as file:
            file.expect(arrays.spans_of(addresses))
            arrays.read_frames(coder, repeat(file), addresses, out, start)

    def _read_steps(self, column: Column, start: int, out: NDArray[Any], which: int = 0) -> None:
        """Fill `out` with the values if `which` is 0, or with their presence if it is 1."""
        first, done = self.place.first_row + self.offset + start, 0
        with self._naming(STEPS):
            steps = self._steps()
            if column.is_optional and column.name not in steps.footer.schema.names:
                out[:] = False if which else column.absent(len(out))
                return
            while done < len(out):
                group = bisect_right(steps.group_starts, first + done) - 1
                values = self._group(steps, column, group)[which]
                part = values[first + done - steps.group_starts[group] :][: len(out) - done]
                out[done : done + len(part)] = part
                done += len(part)

    def _steps(self) -> _CachedSteps:
        # Threads cannot share an open Parquet file.
        return self.cache.get((self.place.shard, threading.get_ident()), self._load_steps)

    def _load_steps(self) -> tuple[_CachedSteps, int]:
        size = self.place.files[STEPS].size
        with self._open(STEPS) as file:
            whole = file.read(size) if size <= BLOCK else None
            parquet = tables.open_parquet(pa.BufferReader(whole) if whole else file)
            footer = parquet.metadata
        sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        if not all(0 <= rows <= _MANY_ROWS for rows in sizes):
            raise CorruptError(f"a row group is past the limit of {_MANY_ROWS:,} rows")
        starts = [0, *accumulate(sizes)]
        if starts[-1] != self.place.shard_rows:
            raise CorruptError(f"it has {starts[-1]} rows, not {self.place.shard_rows}")
        parsed = 12 * footer.serialized_size
        return _CachedSteps(footer, starts, parquet if whole else None), parsed + len(whole or b"")

    def _group(self, steps: _CachedSteps, column: Column, group: int) -> tuple[NDArray[Any], ...]:
        def load() -> tuple[tuple[NDArray[Any], ...], int]:
            table = self._read_group(steps, group, [column.name])
            values, present = tables.from_arrow(column, table.column(0).combine_chunks())
            size = values.nbytes + present.nbytes + (0 if column.is_numeric else table.nbytes * 2)
            return (values, present), size

        return self.cache.get((self.place.shard, column.name, group), load)

    def _read_group(self, steps: _CachedSteps, group: int, columns: list[str] | None) -> pa.Table:
        with ExitStack() as stack:
            parquet = steps.opened or tables.open_parquet(
                stack.enter_context(self._open(STEPS)), steps.footer
            )
            table = parquet.read_row_group(group, columns, use_threads=False)
        if len(table) != steps.group_starts[group + 1] - steps.group_starts[group]:
            raise CorruptError("a column has too few rows")
        return table

    def _open(self, name: str) -> VerifiedFile:
        listed = self.place.files[name]
        return VerifiedFile(storage_of(self.root).open(self.in_store(name), listed), listed)

    def _stored(self, name: str) -> closing[StoredFile]:
        return closing(storage_of(self.root).open(self.in_store(name), self.place.files[name]))

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except UNREADABLE as error:
            where = f"{self.in_store(name)}: {reason(error)}"
            if disk.is_refusal(error):
                raise StoreError(
                    f"Cannot read episode {self.record.id} ({where}). {disk.how_to_read(error)}."
                ) from error
            storage = storage_of(self.root)
            # Without this, the cache would keep the damage after the file is restored.
            with suppress(*UNREADABLE):
                storage.forget(self.in_store(name), self.place.files[name])
            raise self._damage(where, error) from error

    def _damage(self, where: str, error: Exception) -> DamageError:
        storage = storage_of(self.root)
        if isinstance(error, UnfetchedError):
            return DamageError(f"Episode {self.record.id} is not all here ({where}).")
        what, rest = f"Episode {self.record.id} is damaged ({where}).", "Other episodes still read."
        if isinstance(storage, Snapshot):
            return DamageError(f"{what} {rest}")
        advice = f"{what} Restore that file from a copy. {rest}"
        if storage.is_folder(f"shards/{self.place.shard}"):
            return DamageError(advice)
        return GoneError(
            f"{advice} If it was dropped, relabelled or annotated again, gc may have deleted it."
        )
