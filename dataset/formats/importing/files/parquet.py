"""Reads Parquet files that hold many episodes, and turns Arrow's values into NumPy's."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.format.tables import open_parquet
from demoreel.dataset.formats.importing.files.folder import SourceFolder, cut_short, reading
from demoreel.schemas.errors import InputError

_MAGIC = b"PAR1"
_BATCH_ROWS = 64


class Table:
    """A Parquet file. A read continues from the last, since a row group may hold many episodes."""

    def __init__(self, folder: SourceFolder, path: Path) -> None:
        self.name = folder.label(path)
        self._folder, self._path, self._footer = folder, path, None
        with self._open() as parquet:
            self._footer, self.schema = parquet.metadata, parquet.schema_arrow
            groups = (parquet.metadata.row_group(at) for at in range(parquet.num_row_groups))
            self._starts = list(accumulate((group.num_rows for group in groups), initial=0))
        # For each set of columns: the remaining batches, the current batch, and its first row.
        self._places: dict[tuple[str, ...], tuple[Iterator[Any], Any, int]] = {}

    def __len__(self) -> int:
        return self._starts[-1]

    def batches(self, columns: Sequence[str], rows: range) -> Iterator[pa.RecordBatch]:
        if missing := [name for name in columns if name not in self.schema.names]:
            raise InputError(f"{self.name} has no column {missing[0]!r}")
        key, at = tuple(columns), rows.start
        group = int(np.searchsorted(self._starts, at, "right")) - 1
        coming, batch, start = self._places.pop(key, (iter(()), (), -1))
        if not self._starts[group] <= start <= at:
            coming, batch, start = self._from_group(group, key), (), self._starts[group]
        while at < rows.stop:
            while start + len(batch) <= at:
                start, batch = start + len(batch), next(coming)
            yield (part := batch.slice(at - start, rows.stop - at))
            at += len(part)
        if at < len(self):
            self._places[key] = coming, batch, start

    def read(self, columns: Sequence[str], rows: range | None = None) -> pa.Table:
        batches = list(self.batches(columns, range(len(self)) if rows is None else rows))
        return pa.Table.from_batches(batches) if batches else self.schema.empty_table()

    def runs(self, column: str) -> dict[Any, range]:
        """Map each value of a column to its rows, which must be consecutive."""
        found: dict[Any, range] = {}
        batches, start = self.batches([column], range(len(self))), 0
        for value, run in groupby(v for batch in batches for v in flat(batch[0]).to_pylist()):
            if value in found:
                raise InputError(f"in {self.name}, the rows with {column} {value} lie apart")
            found[value] = range(start, start := start + sum(1 for _ in run))
        return found

    def _from_group(self, first: int, columns: tuple[str, ...]) -> Iterator[pa.RecordBatch]:
        with self._open() as parquet:
            for group in range(first, parquet.num_row_groups):
                batches = parquet.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False)
                # Arrow also gives "a.b" when it is asked for "a".
                yield from (batch.select(columns) for batch in batches)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self._folder.open(self._path) as file, reading(self.name):
            if not _MAGIC.startswith(file.read(4)):
                raise InputError(f"{self.name} is no Parquet file. Copy it again")
            file.seek(max(file.seek(0, 2) - 4, 1))
            if file.read(4) != _MAGIC:
                raise cut_short(self.name)
            yield open_parquet(file, self._footer)


def flat(array: Any) -> pa.Array:
    """Flatten any nesting of lists to the values at the bottom."""
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if isinstance(array, pa.ExtensionArray):
        return flat(array.storage)
    is_list = isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)
    return flat(array.flatten()) if is_list else array


def numbers(array: Any, shape: tuple[int, ...], name: str) -> NDArray[Any]:
    """Convert an Arrow array to a NumPy array whose rows have the given shape."""
    values = flat(array)
    found: NDArray[Any] = values.to_numpy(zero_copy_only=False)
    if values.null_count or found.dtype.kind not in "biuf":
        raise InputError(f"{name} has values that are absent, or are not numbers")
    if len(found) != len(array) * math.prod(shape):
        raise InputError(f"{name} does not have the shape {shape} in every row")
    return found.reshape(len(array), *shape)
