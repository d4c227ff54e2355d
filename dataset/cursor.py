"""Walks through an episode row by row, in bounded memory."""

from typing import Any

from numpy.typing import NDArray

from demoreel.schemas.episode import Episode

_BLOCK_BYTES = 4 * 2**20
_BLOCK_ROWS = 2048


class Cursor:
    """`cursor[column, row]` is one value. It reads ahead, so it suits rows taken in order."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self._blocks: dict[str, tuple[int, NDArray[Any]]] = {}

    def __getitem__(self, key: tuple[str, int]) -> Any:
        name, row = key
        start, block = self._blocks.get(name, (0, None))
        if block is None or not start <= row < start + len(block):
            rows = _BLOCK_BYTES // max(self.episode.spec.column(name).nbytes, 1)
            start, block = row, self.episode.array(name, row, row + min(max(rows, 1), _BLOCK_ROWS))
            self._blocks[name] = start, block
        return block[row - start]
