"""Fills a batch with the windows that start at given steps."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.frames import warm_up
from demoreel.dataset.loading.ahead import at_once
from demoreel.dataset.loading.batches import Batch
from demoreel.dataset.loading.frames import Asked, FrameReader
from demoreel.dataset.loading.goals import Goal
from demoreel.dataset.loading.layout import WEIGHT, SampleLayout, Span
from demoreel.dataset.loading.normalizer import Normalizer, Scaling
from demoreel.dataset.loading.scratch import Records
from demoreel.dataset.loading.sources import Indices, Sources
from demoreel.dataset.loading.steps import Steps
from demoreel.dataset.loading.texts import EPISODE_ID, TASK, Vocabulary, texts_of
from demoreel.dataset.store import reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode

Lots = NDArray[np.float64] | None
_NEVER_REPEATED = ("label_mask", WEIGHT.name)  # Padding must not be trained on.


@dataclass(frozen=True)
class _WindowRows:
    """The nearest stored row for each offset of each window, and which rows are not padding."""

    nearest: Indices
    has_step: NDArray[np.bool_]
    has_observation: NDArray[np.bool_]  # An episode has one more of these.

    def inside(self, *columns: Column) -> NDArray[np.bool_]:
        are_observed = columns and all(column.per_observation for column in columns)
        return self.has_observation if are_observed else self.has_step


class WindowReader:
    """Reads windows. Each row's small columns, frame addresses and masks are cached as a record."""

    def __init__(
        self,
        sources: Sources,
        layout: SampleLayout,
        steps: Steps,
        vocabulary: Vocabulary,
        scalings: Mapping[str, Scaling],
        repeat_edges: bool,
    ) -> None:
        self._sources, self.layout, self.steps, self._vocabulary = (
            sources,
            layout,
            steps,
            vocabulary,
        )
        self.scalings, self._repeat_edges = scalings, repeat_edges
        self._normalizer = Normalizer(scalings=scalings, spec=layout.spec)
        self._recorded = [c for c in layout.columns if c.is_numeric or vocabulary.holds(c)]
        # A state has a field of its own, in which a NaN is never replaced.
        states = {scaling.relative_to for scaling in scalings.values()}
        self._states = {f"state {n}": layout.spec.column(n) for n in sorted(filter(None, states))}
        self.masks = layout.masks
        fields = [*self._recorded, *(replace(c, name=name) for name, c in self._states.items())]
        self._dtype = np.dtype([*map(_field, fields), *((name, bool) for name in self.masks)])
        self._records = Records(self._dtype, sources.length + 1, sources.shard_tag)
        self._frames, self._moves = FrameReader(sources), sources.moves
        self._ids = sources.fact("id") if EPISODE_ID in layout.facts else None
        if TASK in layout.facts:
            self._tasks = vocabulary.numbers_of(sources.fact(TASK).to_pylist())
        for store, column in product(sources.stores, (c for c in layout.columns if c.is_frame)):
            if stored := store.spec.columns.get(column.name):
                warm_up(store.spec.frames.for_column(column.name), stored)

    def changed(self, layout: SampleLayout, scalings: Mapping[str, Scaling]) -> "WindowReader":
        same = self.steps, self._vocabulary
        return WindowReader(self._sources, layout, *same, scalings, self._repeat_edges)

    def read(self, episodes: Indices, steps: Indices, lots: Lots = None) -> Batch:
        """Read a batch. `lots` has a random number from 0 to 1 for each window's goal."""
        return self._sources.following(partial(self._read, episodes, steps, lots))

    def read_none(self) -> Batch:
        """Return an empty batch, which shows each key's shape and type."""
        return self.read(*np.zeros((2, 0), np.int64))

    def _read(self, episodes: Indices, steps: Indices, lots: Lots) -> Batch:
        batch, sources = Batch(), self._sources
        if self._moves != sources.moves:
            self._frames, self._moves = FrameReader(sources), sources.moves
            self._records.forget()
        if sources.is_remote:
            self._meet(episodes)
        now = self._records_at(episodes, steps[:, None]) if self._states else None
        for span in self.layout.spans:
            firsts = self._goals(batch, span.goal, episodes, steps, lots) if span.goal else steps
            rows = self._rows(span, episodes, firsts)
            records = self._records_at(episodes, rows.nearest)
            for name, keys in span.masks.items():
                batch.put(name, rows.inside(*keys) & records[name])
            for column in span.columns:
                self._fill(batch, span.key(column), column, episodes, rows, records)
                if column.name in self.scalings:
                    self._scale(batch, span, column, rows, now)
                elif column.is_frame and column.dtype.kind == "f" and len(column.shape) == 1:
                    _mask_nans(batch, span, column)  # Shorter vectors are masked in their records.
        if TASK in self.layout.facts:
            self._vocabulary.put(batch, TASK, self._tasks[episodes])
        if self._ids is not None:
            batch[EPISODE_ID] = self._ids.take(episodes).to_pylist()
        batch.put("episode_index", sources.position[episodes])
        batch.put("step", steps)
        if len(sources.stores) > 1:
            batch.put("store_index", sources.store_of[episodes])
        return batch

    def ask_for(self, episodes: Indices, steps: Indices) -> Asked:
        """Send the requests for these windows' frames. Any thread may call this."""
        self._meet(episodes)
        files = Asked()
        for span in (span for span in self.layout.spans if not span.goal):
            for column in (column for column in span.columns if column.is_frame):
                records = self._records_at(episodes, self._rows(span, episodes, steps).nearest)
                owners = episodes.repeat(len(span.offsets))
                files |= self._frames.ask_for(column, owners, records[column.name].reshape(-1, 3))
        return files

    @contextmanager
    def expecting(self, asked: Asked) -> Iterator[None]:
        """Use these requests inside the block only, so that no fork inherits one in progress."""
        self._frames.asked = asked
        try:
            yield
        finally:
            self._frames.asked = {}

    def _meet(self, episodes: Indices) -> None:
        """Make the records of new episodes in parallel, since each waits for a few requests."""
        ensure = partial(self._records.ensure, make=self._make_records)
        list(at_once(ensure, self._records.unknown(episodes)))

    def _records_at(self, episodes: Indices, rows: Indices) -> NDArray[Any]:
        return self._records.read(episodes, rows, self._make_records)

    def _rows(self, span: Span, episodes: Indices, steps: Indices) -> _WindowRows:
        sources = self._sources
        strides, lengths = sources.stride[episodes, None], sources.length[episodes, None]
        wanted = steps[:, None] + strides * span.offsets
        nearest = np.minimum(np.maximum(wanted, 0), sources.last_row[episodes, None])
        has_step = (nearest == wanted) & (wanted < lengths)
        # The last stride may be a short one, and still leads to the final observation.
        is_final = (nearest == lengths) & (wanted < lengths + strides)
        return _WindowRows(nearest, has_step, has_step | is_final)

    def _goals(
        self, batch: Batch, goal: Goal, episodes: Indices, steps: Indices, lots: Lots
    ) -> Indices:
        """Draw each window's goal, and return its row."""
        strides, last = self._sources.stride[episodes], self._sources.last_row[episodes]
        lots = np.zeros(len(steps)) if lots is None else lots
        batch.put("goal_distance", distances := goal._drawn(-((steps - last) // strides), lots))
        return np.asarray(np.minimum(steps + distances * strides, last))

    def _fill(
        self,
        batch: Batch,
        key: str,
        column: Column,
        episodes: Indices,
        rows: _WindowRows,
        records: NDArray[Any],
    ) -> None:
        repeats = self._repeats(column)
        inside, shape = rows.inside(column), rows.nearest.shape
        if not column.is_numeric:
            if self._vocabulary.holds(column):
                self._vocabulary.put(batch, key, records[column.name] * (inside | repeats))
            else:
                batch[key] = self._text(column, episodes, rows.nearest, inside | repeats)
            return
        is_whole = repeats or inside.all()
        out = batch.allocate(key, (*shape, *column.shape), column.dtype)
        if column.is_frame:
            needed = np.arange(inside.size) if is_whole else np.flatnonzero(inside)
            addresses = records[column.name].reshape(-1, 3)
            lines = episodes.repeat(shape[1]), rows.nearest.ravel(), addresses
            self._frames.fill(column, out.reshape(-1, *column.shape), needed, *lines)
        elif out.size:
            out[...] = records[column.name]
        if not is_whole:
            out[~inside] = 0

    def _scale(
        self, batch: Batch, span: Span, column: Column, rows: _WindowRows, now: NDArray[Any] | None
    ) -> None:
        """Scale a key. Padding and NaN stay zeros, and a chunk relative to a NaN is masked."""
        key, name = span.key(column), self.scalings[column.name].relative_to
        state = now[f"state {name}"] if now is not None and name else None
        scaled = self._normalizer.apply(column.name, batch[key].numpy(), state)
        out = batch.allocate(key, scaled.shape, np.dtype(np.float32))
        out[...] = scaled
        _mask_nans(batch, span, column)
        if not self._repeats(column):
            out[~rows.inside(column)] = 0

    def _repeats(self, column: Column) -> bool:
        return self._repeat_edges and column.name not in _NEVER_REPEATED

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
        read |= {name: self._values(episode, state, stride) for name, state in self._states.items()}
        records = np.zeros(len(episode) + 1, self._dtype)
        for name, values in read.items():
            records[name][: len(values)] = values
            records[name][len(values) :] = values[-1:] if len(values) else 0  # For pad="edge".
        for name, keys in self.masks.items():
            records[name] = True
            for column in keys:
                if (present := self.steps.present(episode, column, stride)) is not None:
                    records[name][: len(present)] &= present
        masked = {c for keys in self.masks.values() for c in keys if c.name not in self.scalings}
        for column in (c for c in masked if c.dtype.kind == "f" and not c.is_frame):
            known = ~_zero_nans(records[column.name])
            for name in (name for name, keys in self.masks.items() if column in keys):
                records[name] &= known
        return records

    def _values(self, episode: Episode, column: Column, stride: int) -> NDArray[Any]:
        if column.is_frame:
            stored = episode.spec.columns[column.name]
            return reader_of(episode, stored).addresses(
                stored, 0, len(episode) + stored.per_observation
            )
        if not column.is_numeric:
            return self._vocabulary.numbers_of(texts_of(episode, column))
        return self.steps.column(episode, column, stride)


def _field(column: Column) -> tuple[str, Any, tuple[int, ...]]:
    """Return a column's record field. A frame is kept as its address, and a text as its number."""
    if column.is_frame:
        return column.name, np.uint64, (3,)
    return column.name, column.dtype if column.is_numeric else np.int32, column.shape


def _mask_nans(batch: Batch, span: Span, column: Column) -> None:
    unknown = _zero_nans(batch[span.key(column)].numpy(), kept_axes=2)
    for mask in (mask for mask, columns in span.masks.items() if column in columns):
        batch[mask].numpy()[unknown] = False


def _zero_nans(rows: NDArray[Any], kept_axes: int = 1) -> NDArray[np.bool_]:
    """Zero the NaNs, and return which rows had any. Even a masked NaN would spoil a loss."""
    nans = np.isnan(rows)
    rows[nans] = 0
    return np.asarray(nans.any(axis=tuple(range(kept_axes, nans.ndim))))
