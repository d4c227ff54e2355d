"""Episodes a block of rows at a time, so that memory does not depend on their length."""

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

_LEAST_ROW_BYTES = 8192  # Once its values are Python's objects.
_JPEG_SHRINKS = 8  # Roughly.
_CACHE_BYTES = 32 * 2**20  # Room for a row group of every column.


@dataclass(frozen=True)
class Block:
    steps: NDArray[np.int64]
    values: dict[str, NDArray[Any]]  # By column. JSON stays text.


def episodes_of(store: Store, positions: range | None = None) -> Iterator[Episode]:
    """Each is read once, so a small cache of their own will do."""
    cache = Cache(_CACHE_BYTES)
    chosen = range(len(store)) if positions is None else positions
    return (store._episode(index, cache) for index in chosen)


def blocks(
    episode: Episode,
    columns: Collection[Column],
    as_files: Collection[Column] = (),
    rows: int | None = None,
    first: int = 0,
) -> Iterator[Block]:
    """The rows from `first` up to `rows`, by default one for each step.

    The pictures among `as_files` come as the bytes of image files.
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
        yield Block(np.array(steps), {column.name: read(column, steps) for column in columns})


def final_observation(
    episode: Episode, columns: Collection[Column], as_files: Collection[Column] = ()
) -> Mapping[str, NDArray[Any] | None]:
    """The one row that follows the last step, in the form of a block's values, or None."""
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
