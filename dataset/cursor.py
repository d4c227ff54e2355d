"""Walks through an episode row by row, in bounded memory."""

from typing import Any

from numpy.typing import NDArray

from demoreel.schemas.episode import Episode

_BLOCK_BYTES = 4 * 2**20
_BLOCK_ROWS = 2048


class Cursor:
    """`cursor[column, row]` is one value. It reads ahead, so it suits rows taken in order."""

    def __init__(self, episode: Episode, parse_json: bool = True) -> None:
        self._parse_json = parse_json
        self.episode = episode
        self._blocks: dict[str, tuple[int, NDArray[Any]]] = {}

    def __getitem__(self, key: tuple[str, int]) -> Any:
        name, row = key
        start, block = self._blocks.get(name, (0, None))
        if block is None or not start <= row < start + len(block):
            start, block = self._blocks[name] = row, self._read(name, row)
        return block[row - start]

    def _read(self, name: str, start: int) -> NDArray[Any]:
        episode, column = self.episode, self.episode.spec.column(name)
        rows = min(max(_BLOCK_BYTES // max(column.nbytes, 1), 1), _BLOCK_ROWS)
        stop = min(start + rows, episode.rows_of(column))
        if column.type == "json" and not self._parse_json:
            return episode._rows.read(column, start, stop)
        return episode.array(name, start, stop)
