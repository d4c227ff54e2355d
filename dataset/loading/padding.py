"""Stores of different robots in one batch, with each key padded to the widest."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from demoreel.dataset.loading.batches import Batch
from demoreel.dataset.loading.frames import Asked
from demoreel.dataset.loading.reader import Lots, WindowReader
from demoreel.dataset.loading.sources import Indices, Sources
from demoreel.schemas.errors import InputError

PARTS_MASK = "mask_parts_"  # Before a vector's key.


class PaddedReader:
    """Each store has a reader of its own. What a store lacks is zeros, and is masked."""

    def __init__(self, sources: Sources, readers: Sequence[WindowReader]) -> None:
        self._sources, self._readers = sources, readers
        spans = [span for reader in readers for span in reader.layout.spans]
        self._columns = {
            span.key(c): (c, len(span.offsets)) for span in spans for c in span.columns
        }
        vectors = (
            key
            for span in spans
            for c in span.columns
            if len(c.shape) == 1 and (key := span.key(c)) == c.name
        )
        self._vectors = list(dict.fromkeys(vectors))
        self.masks = {name for reader in readers for name in reader.masks}
        self.masks |= {PARTS_MASK + key for key in self._vectors}
        empty = [reader.read_none() for reader in readers]
        keys = dict.fromkeys(key for batch in empty for key in batch)
        self._kinds = {key: _widest(key, [b[key] for b in empty if key in b]) for key in keys}

    def read(self, episodes: Indices, steps: Indices, lots: Lots = None) -> Batch:
        batch = self._blank(len(episodes))
        for reader, rows in self._shares(episodes):
            own = reader.read(episodes[rows], steps[rows], None if lots is None else lots[rows])
            for key, values in own.items():
                if isinstance(values, list):
                    for row, text in zip(rows.tolist(), values, strict=True):
                        batch[key][row] = text
                else:
                    batch[key].numpy()[rows, *map(slice, values.shape[1:])] = values.numpy()
            for key in own.keys() & self._vectors:
                mask = batch[PARTS_MASK + key].numpy()
                mask[rows, :, : own[key].shape[-1]] = own[f"mask_{key}"].numpy()[..., None]
        return batch

    def read_none(self) -> Batch:
        return self._blank(0)

    def ask_for(self, episodes: Indices, steps: Indices) -> Asked:
        asked = (reader.ask_for(episodes[at], steps[at]) for reader, at in self._shares(episodes))
        return {key: file for files in asked for key, file in files.items()}

    @contextmanager
    def expecting(self, asked: Asked) -> Iterator[None]:
        with ExitStack() as stack:
            for reader in self._readers:
                stack.enter_context(reader.expecting(asked))
            yield

    def _shares(self, episodes: Indices) -> Iterator[tuple[WindowReader, Indices]]:
        stores = self._sources.store_of[episodes]
        return ((self._readers[at], np.flatnonzero(stores == at)) for at in np.unique(stores))

    def _blank(self, count: int) -> Batch:
        batch = Batch()
        for key, kind in self._kinds.items():
            column, width = self._columns.get(key, (None, 0))
            if kind is None:
                batch[key] = [[""] * width if column else "" for _ in range(count)]
            else:
                filler = -1 if column and column.role == "actions" else 0
                batch.allocate(key, (count, *kind[0]), kind[1]).fill(filler)
        for key in self._vectors:
            batch.put(PARTS_MASK + key, np.zeros(batch[key].shape, bool))
        return batch


def lacking_from(
    reader: WindowReader, readers: Sequence[WindowReader], tensors: Mapping[str, Any]
) -> dict[str, str]:
    """Map each observation that only other readers serve, and its masks, to its type."""
    spans = (span for other in readers for span in other.layout.spans)
    observed = {span.key(c) for span in spans for c in span.columns if c.role == "observation"}
    lacking = sorted(observed - reader.layout.windows.keys())
    keys = (prefix + key for key in lacking for prefix in ("", "mask_", PARTS_MASK))
    return {key: tensors[key].numpy().dtype.name for key in keys if key in tensors}


def _widest(key: str, empty: list[Any]) -> tuple[tuple[int, ...], np.dtype[Any]] | None:
    """Return the shape and type that hold every store's values, or None for text."""
    if not any(map(torch.is_tensor, empty)):
        return None
    arrays: list[NDArray[Any]] = [np.asarray(values) for values in empty]
    shapes = sorted({array.shape[1:] for array in arrays})
    if shapes[1:] and {len(shape) for shape in shapes} != {2}:
        raise InputError(
            f"{key} has the shape {shapes[0][1:]} in one store and {shapes[1][1:]} in another, and "
            "only vectors are padded. Leave it out of keys, or if it is a picture, give resize=."
        )
    return shapes[-1], np.result_type(*arrays)
