"""Fills a batch with the windows that start at given steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


class WindowReader:
    def __init__(self, sources: Sources, layout: Layout, steps: Steps, repeat_edges: bool) -> None:
        self._sources, self._layout, self._steps = sources, layout, steps
        self._repeat_edges = repeat_edges
        self._recorded = [column for column in layout.columns if column.is_numeric]
        self._dtype = np.dtype([_field(column) for column in self._recorded])
        self._records = Records(self._dtype, sources.length + 1)
        self._frames = FrameReader(sources)

    def read(self, episodes: Indices, steps: Indices) -> Batch:
        batch, sources = Batch(), self._sources
        if sources.is_remote:
            self._meet(episodes)
        for span, rows, inside in self._spans(episodes, steps):
            self._fill(batch, span, episodes, rows, inside)
            for name in span.masks:
                batch.put(name, inside.copy())
        batch.put("episode_index", sources.position[episodes])
        batch.put("step", steps)
        if len(sources.stores) > 1:
            batch.put("store_index", sources.store_of[episodes])
        return batch

    def ask_for(self, episodes: Indices, steps: Indices) -> Asked:
        """Send the requests for these windows' frames. Any thread may call this."""
        self._meet(episodes)
        files = Asked()
        for span, rows, _ in self._spans(episodes, steps):
            for column in (column for column in span.columns if column.is_frame):
                addresses = self._records.read(episodes, rows, self._make_records)[column.name]
                owners = episodes.repeat(rows.shape[1])
                files |= self._frames.ask_for(column, owners, addresses.reshape(-1, 3))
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
        if self._dtype.itemsize:
            ensure = partial(self._records.ensure, make=self._make_records)
            list(at_once(ensure, self._records.unknown(episodes)))

    def _spans(
        self, episodes: Indices, steps: Indices
    ) -> Iterator[tuple[Span, Indices, NDArray[np.bool_]]]:
        """Each, with the nearest rows that there are, and which of those were the ones wanted."""
        sources = self._sources
        strides, lengths = sources.stride[episodes, None], sources.length[episodes, None]
        for span in self._layout.spans:
            wanted = steps[:, None] + strides * span.offsets
            last = sources.last_row[episodes, None] if span.has_last_row else lengths - 1
            rows = np.minimum(np.maximum(wanted, 0), last)
            inside = rows == wanted
            if span.has_last_row:  # The last stride may be a short one, and still leads there.
                inside |= (wanted > lengths) & (wanted < lengths + strides) & (last == lengths)
            yield span, rows, inside

    def _fill(
        self, batch: Batch, span: Span, episodes: Indices, rows: Indices, inside: NDArray[np.bool_]
    ) -> None:
        if self._dtype.itemsize and any(column.is_numeric for column in span.columns):
            records = self._records.read(episodes, rows, self._make_records)
        padding = None if inside.all() else ~inside
        for column in span.columns:
            repeats = self._repeat_edges and column.name not in _NEVER_REPEATED
            blank = None if repeats else padding
            if not column.is_numeric:
                batch[column.name] = self._text(column, episodes, rows, inside | repeats)
                continue
            out = batch.allocate(column.name, (*rows.shape, *column.shape), column.dtype)
            if column.is_frame:
                needed = np.arange(rows.size) if blank is None else np.flatnonzero(inside)
                lines = (
                    episodes.repeat(rows.shape[1]),
                    rows.ravel(),
                    records[column.name].reshape(-1, 3),
                )
                self._frames.fill(column, out.reshape(-1, *column.shape), needed, *lines)
            elif out.size:
                out[...] = records[column.name]
            if blank is not None:
                out[blank] = 0

    def _text(
        self, column: Column, episodes: Indices, rows: Indices, inside: NDArray[np.bool_]
    ) -> list[list[str]]:
        sources, windows = self._sources, []
        for number, wanted, real in zip(episodes.tolist(), rows, inside.tolist(), strict=True):
            episode = sources.stores[sources.store_of[number]][int(sources.position[number])]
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
        return records

    def _values(self, episode: Episode, column: Column, stride: int) -> NDArray[Any]:
        if column.is_frame:
            stored = episode.spec.columns[column.name]
            return reader_of(episode).addresses(stored, 0, len(episode) + 1)
        return self._steps.column(episode, column.name, stride)


def _field(column: Column) -> tuple[str, Any, tuple[int, ...]]:
    """A frame's field is its address."""
    if column.is_frame:
        return column.name, np.uint64, (3,)
    return column.name, column.dtype, column.shape
