"""Reads episodes a block of rows at a time, so that memory does not depend on their length."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.cursor import Cursor, read_unparsed, spans
from demoreel.dataset.format.shard_reader import Cache
from demoreel.dataset.formats.exporting.image_files import image_file, image_files, is_copied
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode

_LEAST_ROW_BYTES = 8192  # A row takes at least this much once its values are Python objects.
_JPEG_SHRINKS = 8  # JPEG is roughly this many times smaller than raw pixels.
_CACHE_BYTES = 32 * 2**20  # Room for a row group of every column.


@dataclass(frozen=True)
class RowBlock:
    steps: NDArray[np.int64]
    values: dict[str, NDArray[Any]]  # By column. JSON stays text.


def episodes_of(store: Store, positions: range | None = None) -> Iterator[Episode]:
    """Yield episodes that share a small cache, which is enough since each is read only once."""
    cache = Cache(_CACHE_BYTES)
    chosen = range(len(store)) if positions is None else positions
    return (store._episode(index, cache) for index in chosen)


def blocks(
    episode: Episode,
    columns: Collection[Column],
    as_files: Collection[Column] = (),
    rows: int | None = None,
    first: int = 0,
) -> Iterator[RowBlock]:
    """Yield the rows from `first` up to `rows` in blocks. By default, `rows` is the step count.

    The columns in `as_files` come as the bytes of image files.
    """
    rows = len(episode) if rows is None else rows
    files = {column.name: image_files(episode, column, first) for column in as_files}
    shrunk = {column for column in as_files if is_copied(episode.spec, column)}
    row_bytes = sum(c.nbytes // (_JPEG_SHRINKS if c in shrunk else 1) for c in columns)

    def read(column: Column, steps: range) -> NDArray[Any]:
        if column.name in files:
            return np.fromiter(islice(files[column.name], len(steps)), object)
        return read_unparsed(episode, column, steps)

    for steps in spans(episode, columns, first, rows, max(row_bytes, _LEAST_ROW_BYTES)):
        yield RowBlock(np.array(steps), {column.name: read(column, steps) for column in columns})


def final_observation(
    episode: Episode, columns: Collection[Column], as_files: Collection[Column] = ()
) -> Mapping[str, NDArray[Any] | None]:
    """Read the row after the last step, in the form of a block's values. It is None if absent."""
    if episode.observation_count == len(episode):
        return dict.fromkeys(column.name for column in columns)
    last, stored = len(episode), Cursor(episode, parse_json=False)
    values = {}
    for column in columns:
        if column in as_files:
            values[column.name] = np.array([image_file(episode, column, last)], object)
        else:
            values[column.name] = np.array([stored[column.name, last]], column.dtype)
    return values
