"""Fills a batch with the windows that start at given steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.frames import warm_up
from demoreel.dataset.loading.ahead import at_once
from demoreel.dataset.loading.batches import Batch
from demoreel.dataset.loading.frames import Asked, FrameReader
from demoreel.dataset.loading.layout import WEIGHT, Layout, Span
from demoreel.dataset.loading.scratch import Records
from demoreel.dataset.loading.sources import Indices, Sources
from demoreel.dataset.loading.steps import Steps
from demoreel.dataset.store import reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode

_NEVER_REPEATED = ("label_mask", WEIGHT.name)  # Padding must not be trained on.


@dataclass(frozen=True)
class _Rows:
    """The nearest stored row for each offset of each window, and which of those are no padding."""

    nearest: Indices
    has_step: NDArray[np.bool_]
    has_observation: NDArray[np.bool_]  # An episode has one more of these.

    def inside(self, *columns: Column) -> NDArray[np.bool_]:
        are_observed = columns and all(column.per_observation for column in columns)
        return self.has_observation if are_observed else self.has_step


class WindowReader:
    """A row's record holds its small columns, its frames' addresses, and a flag for each mask."""

    def __init__(self, sources: Sources, layout: Layout, steps: Steps, repeat_edges: bool) -> None:
        self._sources, self._layout, self._steps = sources, layout, steps
        self._repeat_edges = repeat_edges
        self._recorded = [column for column in layout.columns if column.is_numeric]
        self._masks = layout.masks
        flags = [(name, np.bool_, ()) for name in self._masks]
        self._dtype = np.dtype([*map(_field, self._recorded), *flags])
        self._records = Records(self._dtype, sources.length + 1, sources.shard_tag)
        self._frames, self._moves = FrameReader(sources), sources.moves
        for store, column in product(sources.stores, (c for c in layout.columns if c.is_frame)):
            warm_up(store.spec.frames.for_column(column.name), store.spec.columns[column.name])

    def read(self, episodes: Indices, steps: Indices) -> Batch:
        return self._sources.following(partial(self._read, episodes, steps))

    def _read(self, episodes: Indices, steps: Indices) -> Batch:
        batch, sources = Batch(), self._sources
        if self._moves != sources.moves:
            self._frames, self._moves = FrameReader(sources), sources.moves
            self._records.forget()
        if sources.is_remote:
            self._meet(episodes)
        for span, rows in self._spans(episodes, steps):
            records = self._records.read(episodes, rows.nearest, self._make_records)
            for column in span.columns:
                self._fill(batch, column, episodes, rows, records)
            for name, keys in span.masks.items():
                batch.put(name, rows.inside(*keys) & records[name])
        batch.put("episode_index", sources.position[episodes])
        batch.put("step", steps)
        if len(sources.stores) > 1:
            batch.put("store_index", sources.store_of[episodes])
        return batch

    def ask_for(self, episodes: Indices, steps: Indices) -> Asked:
        """Send the requests for these windows' frames. Any thread may call this."""
        self._meet(episodes)
        files = Asked()
        for span, rows in self._spans(episodes, steps):
            for column in (column for column in span.columns if column.is_frame):
                records = self._records.read(episodes, rows.nearest, self._make_records)
                owners = episodes.repeat(len(span.offsets))
                files |= self._frames.ask_for(column, owners, records[column.name].reshape(-1, 3))
        return files

    @contextmanager
    def expecting(self, asked: Asked) -> Iterator[None]:
        """While those windows are read. A fork must not inherit a request that is under way."""
        self._frames.asked = asked
        try:
            yield
        finally:
            self._frames.asked = {}

    def _meet(self, episodes: Indices) -> None:
        """Make the records of new episodes side by side, since each waits for a few requests."""
        ensure = partial(self._records.ensure, make=self._make_records)
        list(at_once(ensure, self._records.unknown(episodes)))

    def _spans(self, episodes: Indices, steps: Indices) -> Iterator[tuple[Span, _Rows]]:
        sources = self._sources
        strides, lengths = sources.stride[episodes, None], sources.length[episodes, None]
        last = sources.last_row[episodes, None]
        for span in self._layout.spans:
            wanted = steps[:, None] + strides * span.offsets
            nearest = np.minimum(np.maximum(wanted, 0), last)
            has_step = (nearest == wanted) & (wanted < lengths)
            # The last stride may be a short one, and still leads to the final observation.
            is_final = (nearest == lengths) & (wanted < lengths + strides)
            yield span, _Rows(nearest, has_step, has_step | is_final)

    def _fill(
        self, batch: Batch, column: Column, episodes: Indices, rows: _Rows, records: NDArray[Any]
    ) -> None:
        repeats = self._repeat_edges and column.name not in _NEVER_REPEATED
        inside, shape = rows.inside(column), rows.nearest.shape
        if not column.is_numeric:
            batch[column.name] = self._text(column, episodes, rows.nearest, inside | repeats)
            return
        is_whole = repeats or inside.all()
        out = batch.allocate(column.name, (*shape, *column.shape), column.dtype)
        if column.is_frame:
            needed = np.arange(inside.size) if is_whole else np.flatnonzero(inside)
            addresses = records[column.name].reshape(-1, 3)
            lines = episodes.repeat(shape[1]), rows.nearest.ravel(), addresses
            self._frames.fill(column, out.reshape(-1, *column.shape), needed, *lines)
        elif out.size:
            out[...] = records[column.name]
        if not is_whole:
            out[~inside] = 0

    def _text(
        self, column: Column, episodes: Indices, rows: Indices, inside: NDArray[np.bool_]
    ) -> list[list[str]]:
        sources, windows = self._sources, []
        for number, nearest, real in zip(episodes.tolist(), rows, inside.tolist(), strict=True):
            episode = sources.stores[sources.store_of[number]][int(sources.position[number])]
            wanted = np.minimum(nearest, episode.rows_of(column) - 1)
            first = wanted.min()
            texts = episode.array(column.name, first, wanted.max() + 1)[wanted - first]
            windows.append(
                [(is_real and text) or "" for text, is_real in zip(texts, real, strict=True)]
            )
        return windows

    def _make_records(self, number: int) -> NDArray[Any]:
        episode, stride = self._sources.episode(number), int(self._sources.stride[number])
        reader_of(episode).require_rows()
        # Reading comes first, since it shows whether the declared shapes are true.
        read = {column.name: self._values(episode, column, stride) for column in self._recorded}
        records = np.zeros(len(episode) + 1, self._dtype)
        for name, values in read.items():
            records[name][: len(values)] = values
            records[name][len(values) :] = values[-1:] if len(values) else 0  # For pad="edge".
        for name, keys in self._masks.items():
            records[name] = True
            for column in keys:
                if (present := self._steps.present(episode, column, stride)) is not None:
                    records[name][: len(present)] &= present
                if column.dtype.kind == "f" and not column.is_frame:
                    records[name] &= ~_zero_nans(records[column.name])
        return records

    def _values(self, episode: Episode, column: Column, stride: int) -> NDArray[Any]:
        if column.is_frame:
            stored = episode.spec.columns[column.name]
            return reader_of(episode, stored).addresses(
                stored, 0, len(episode) + stored.per_observation
            )
        return self._steps.column(episode, column, stride)


def _field(column: Column) -> tuple[str, Any, tuple[int, ...]]:
    """A frame's field is its address."""
    if column.is_frame:
        return column.name, np.uint64, (3,)
    return column.name, column.dtype, column.shape


def _zero_nans(rows: NDArray[Any]) -> NDArray[np.bool_]:
    """Return the rows that had one. A NaN would spoil a loss even where it is multiplied by 0."""
    nans = np.isnan(rows)
    rows[nans] = 0
    return np.asarray(nans.any(axis=tuple(range(1, nans.ndim))))
