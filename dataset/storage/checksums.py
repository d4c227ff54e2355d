"""CRC-32C checksums, for messages that end in their checksum and for files that the log lists."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

import google_crc32c
import msgspec
import pyarrow as pa

from demoreel.schemas.places import File

BLOCK = 256 * 1024
_AHEAD = 64 * BLOCK
_RESIDUE = 0x48674BC7  # The CRC of any message followed by its own CRC.


class CorruptError(Exception):
    """Bytes are not as written. A caller that knows the episode turns this into a DamageError."""


class UnfetchedError(CorruptError):
    """A pointer or a link stands where a file should be. The message has the remedy."""


# What reading a damaged or forged file can raise.
UNREADABLE = (
    CorruptError,
    OSError,
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
    msgspec.DecodeError,
    pa.ArrowException,
)


class StoredFile(Protocol):
    """A shard's file, opened for reading."""

    def read_at(self, size: int, offset: int, /) -> bytes: ...

    def expect(self, spans: Iterable[tuple[int, int]]) -> None:
        """Start fetching these (offset, size) ranges, which will be read next."""

    def wait(self) -> None:
        """Wait until the expected ranges have arrived."""

    def close(self) -> None: ...


def reason(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "missing"
    return getattr(error, "strerror", None) or str(error)


def checksum(data: bytes) -> str:
    return f"{google_crc32c.value(data):08x}"


def frame_checksum(frame: Any) -> int:
    """Return the checksum of an array's bytes, in C order."""
    return int(google_crc32c.value(frame.tobytes()))


def with_checksum(data: bytes) -> bytes:
    return data + int(google_crc32c.value(data)).to_bytes(4, "little")


def is_intact(data: bytes) -> bool:
    """Return whether bytes that `with_checksum` made still match their checksum."""
    return bool(google_crc32c.value(data) == _RESIDUE)


def list_file(path: Path) -> File:
    with path.open("rb") as file:
        blocks: Iterable[bytes] = iter(lambda: file.read(BLOCK), b"")
        return File(path.stat().st_size, tuple(map(checksum, blocks)))


def list_bytes(data: bytes) -> File:
    blocks = (data[start : start + BLOCK] for start in range(0, len(data), BLOCK))
    return File(len(data), tuple(map(checksum, blocks)))


def require_size(size: int, listed: File) -> None:
    if size != listed.size:
        raise CorruptError(f"it has {size:,} bytes, not {listed.size:,}")


class VerifiedFile(io.RawIOBase):
    """Reads any part of a listed file, and verifies each block that it touches."""

    def __init__(self, file: StoredFile, listed: File) -> None:
        self._file = file
        self._listed = listed
        self._position = 0
        self._last = (-1, b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._listed.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start = self._position
        stop = min(start + len(buffer), self._listed.size)
        if stop - start > BLOCK:
            self._file.expect([(start - start % BLOCK, stop - start + 2 * BLOCK)])
        while self._position < stop:
            number, offset = divmod(self._position, BLOCK)
            part = memoryview(self._block(number))[offset : offset + stop - self._position]
            buffer[self._position - start : self._position - start + len(part)] = part
            self._position += len(part)
        return self._position - start

    def verify(self) -> None:
        for start in range(0, self._listed.size, BLOCK):
            if not start % _AHEAD:
                self._file.expect([(start, _AHEAD)])
            self._block(start // BLOCK)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _block(self, number: int) -> bytes:
        if self._last[0] != number:
            block = self._file.read_at(BLOCK, number * BLOCK)
            if not block or (checksum(block),) != self._listed.checksums[number : number + 1]:
                raise CorruptError(f"the bytes from {number * BLOCK:,} on fail their checksum")
            self._last = (number, block)
        return self._last[1]
