"""An episode's rows in a LeRobot dataset."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoreel.dataset.formats.importing.files.parquet import Table, flat, numbers
from demoreel.schemas.errors import InputError


class TableBlock:
    """Some rows of a table, without pictures. Short episodes share a block, which saves work."""

    def __init__(self, table: Table, rows: range, pictures: Sequence[str]) -> None:
        self.table, self.rows = table, rows
        self.names = [name for name in table.schema.names if name not in pictures]
        self.data = table.read(self.names, rows)
        self._numbers: dict[str, NDArray[Any] | None] = {}

    def numbers(self, name: str) -> NDArray[Any] | None:
        """Read a column as flat rows, or return None if any is absent or they differ in size."""
        if name not in self._numbers:
            self._numbers[name] = None
            with suppress(InputError):
                self._numbers[name] = _flat_rows(self.data[name], name)
        return self._numbers[name]


@dataclass(frozen=True)
class EpisodeRows:
    block: TableBlock
    rows: range  # The episode's rows in the block's table.

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def name(self) -> str:
        return self.block.table.name

    @property
    def names(self) -> list[str]:
        return self.block.names

    def numbers(self, name: str, shape: tuple[int, ...] | None) -> NDArray[Any]:
        """Read a column, in the shape that info.json gives if the rows have that many values."""
        if name not in self.names:
            raise InputError(f"{self.name} has no column {name!r}")
        whole = self.block.numbers(name)
        found = (
            _flat_rows(self.block.data[name][self._part], name)
            if whole is None
            else whole[self._part]
        )
        return (
            found.reshape(len(self), *shape)
            if shape and math.prod(shape) == found.shape[1]
            else found
        )

    def column(self, name: str) -> NDArray[Any] | None:
        """Read a column that has one number in each row. Return None if the column is missing."""
        return self.numbers(name, None).reshape(len(self)) if name in self.names else None

    def times(self, fps: float) -> NDArray[Any]:
        return np.arange(len(self)) / fps if (own := self.column("timestamp")) is None else own

    def extra(self, name: str, shape: tuple[int, ...] | None) -> NDArray[Any] | None:
        """Read a column of numbers or text. Return None if the column holds anything else."""
        values = self.block.data[name]
        if values.type in (pa.string(), pa.large_string()):
            return np.array(values[self._part].to_pylist(), object)
        with suppress(InputError):
            found = self.numbers(name, shape)
            return found[:, 0] if found.shape[1:] == (1,) else found
        return None

    def infos(self, names: Sequence[str], count: int | None = None) -> list[dict[str, Any]] | Any:
        if not names:
            return None
        return self.block.data.select(names).slice(self._part.start, count or len(self)).to_pylist()

    def cells(self, name: str) -> Iterator[Any]:
        """Yield the cells of a column of pictures, reading a few at a time."""
        batches = self.block.table.batches([name], self.rows)
        return (cell for batch in batches for cell in batch[0].to_pylist())

    @property
    def _part(self) -> slice:
        return slice(
            self.rows.start - self.block.rows.start, self.rows.stop - self.block.rows.start
        )


def _flat_rows(column: Any, name: str) -> NDArray[Any]:
    size = len(flat(column)) // max(len(column), 1)
    if len(column) and len(flat(column[:1])) != size:
        raise InputError(f"{name} does not have one shape in every row")
    return numbers(column, (size,), name)
