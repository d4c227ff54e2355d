"""An append-only file of payloads. Each payload follows its length, and both have checksums."""

from collections.abc import Generator, Iterator
from io import BufferedReader
from pathlib import Path

from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import is_intact, with_checksum

_PREFIX = 8  # bytes


def framed(payload: bytes) -> bytes:
    return with_checksum(len(payload).to_bytes(4, "little")) + with_checksum(payload)


class Payloads(Iterator[bytes]):
    """Reads from `start` up to `stop`, or up to the first payload that is torn or damaged."""

    def __init__(self, path: Path, start: int = 0, stop: int | None = None) -> None:
        self.offset = start  # Where the next payload begins.
        self.is_damaged = False  # A payload is complete, but fails a checksum.
        self._payloads = self._read(path, stop)

    def __next__(self) -> bytes:
        return next(self._payloads)

    def close(self) -> None:
        self._payloads.close()

    def _read(self, path: Path, stop: int | None) -> Generator[bytes, None, None]:
        try:
            file = BufferedReader(disk.open_regular(path))
        except FileNotFoundError:
            return
        with file:
            stop = file.seek(0, 2) if stop is None else stop
            file.seek(self.offset)
            while self.offset + _PREFIX <= stop and self._is_intact(prefix := file.read(_PREFIX)):
                size = int.from_bytes(prefix[:4], "little") + 4
                if self.offset + _PREFIX + size > stop or not self._is_intact(
                    data := file.read(size)
                ):
                    return
                self.offset += _PREFIX + size
                yield data[:-4]

    def _is_intact(self, data: bytes) -> bool:
        self.is_damaged = not is_intact(data)
        return not self.is_damaged
