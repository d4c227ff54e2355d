"""Walks through an episode in blocks of rows, so that memory does not depend on its length."""

from collections.abc import Collection, Iterator
from typing import Any

from numpy.typing import NDArray

from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode

_BLOCK_BYTES = 4 * 2**20
_BLOCK_ROWS = 2048


def rows_in_a_block(row_bytes: int) -> int:
    return min(max(_BLOCK_BYTES // max(row_bytes, 1), 1), _BLOCK_ROWS)


def spans(
    episode: Episode,
    columns: Collection[Column],
    start: int,
    stop: int,
    row_bytes: int | None = None,
) -> Iterator[range]:
    """Cut a range of rows into blocks in which the columns take a few megabytes."""
    row_bytes = sum(column.nbytes for column in columns) if row_bytes is None else row_bytes
    most = rows_in_a_block(row_bytes)
    # Text may be of any size, but its writer has kept each row group small.
    has_text = any(column.is_stored and not column.is_numeric for column in columns)
    while start < stop:
        end = min(start + most, stop, episode._rows.block_end(start) if has_text else stop)
        yield range(start, end)
        start = end


def read_unparsed(episode: Episode, column: Column, rows: range) -> NDArray[Any]:
    """Read rows as `episode.array` does, but leave JSON as text."""
    if column.type == "json":
        return episode._rows.read(column, rows.start, rows.stop)
    return episode.array(column.name, rows.start, rows.stop)


class Cursor:
    """Reads single values as `cursor[column, row]`. It reads ahead, so take the rows in order."""

    def __init__(self, episode: Episode, parse_json: bool = True) -> None:
        self._parse_json = parse_json
        self.episode = episode
        self._blocks: dict[str, tuple[range, NDArray[Any]]] = {}
        self._present: dict[str, NDArray[Any]] = {}

    def __getitem__(self, key: tuple[str, int]) -> Any:
        name, row = key
        rows, block = self._blocks.get(name, (range(0), None))
        if block is None or row not in rows:
            rows, block = self._blocks[name] = self._read(name, row)
            self._present.pop(name, None)
        return block[row - rows.start]

    def get(self, name: str, row: int) -> Any:
        """Return a value, or None if it is absent."""
        value, (rows, _) = self[name, row], self._blocks[name]
        if (present := self._present.get(name)) is None:
            present = self._present[name] = self.episode.present(name, rows.start, rows.stop)
        return value if present[row - rows.start] else None

    def _read(self, name: str, start: int) -> tuple[range, NDArray[Any]]:
        episode, column = self.episode, self.episode.spec.column(name)
        rows = next(spans(episode, [column], start, episode.rows_of(column)), range(start, start))
        if self._parse_json:
            return rows, episode.array(name, rows.start, rows.stop)
        return rows, read_unparsed(episode, column, rows)
