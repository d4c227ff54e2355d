"""A cache of blocks on this machine's disk, which all its processes share.

It is one sparse file of equal slots, so it cannot outgrow its size. A block's key picks a few
slots, and it takes the oldest of them. Nothing is locked: a slot that two wrote at once, or that a
kill has torn, fails its checksum and so counts as empty.
"""

import hashlib
import os
import struct
import tempfile
import time
from contextlib import suppress
from functools import lru_cache
from io import FileIO
from pathlib import Path

import google_crc32c

from demoreel.dataset.storage import disk

BLOCK = 64 * 1024

_WAYS = 8
_TAG = struct.Struct("<16sQII")  # The key's digest, when it was written, its size, its checksum.
_TAGS = 4096  # The room for a set's tags, which come before its blocks.
_SET = _TAGS + _WAYS * BLOCK
_MAKESHIFT_BYTES = 64 * 2**20


class BlockCache:
    def __init__(self, file: FileIO, size: int) -> None:
        self._file, self._sets = file, size // _SET

    def get(self, key: bytes) -> bytes | None:
        digest, start, tags = self._look(key)
        for way, (held, _, size, checksum) in enumerate(tags):
            if held == digest:
                with suppress(OSError):
                    block = disk.read_at(self._file, min(size, BLOCK), start + _TAGS + way * BLOCK)
                    if google_crc32c.value(block) == checksum:
                        return block
        return None

    def put(self, key: bytes, block: bytes) -> None:
        digest, start, tags = self._look(key)
        ages = [-1 if held == digest else written for held, written, _, _ in tags]
        way = ages.index(min(ages))
        tag = _TAG.pack(digest, time.time_ns(), len(block), google_crc32c.value(block))
        with suppress(OSError):  # On a full disk, reading is only slower.
            disk.write_at(self._file, memoryview(block), start + _TAGS + way * BLOCK)
            disk.write_at(self._file, memoryview(tag), start + way * _TAG.size)

    def drop(self, key: bytes) -> None:
        digest, start, tags = self._look(key)
        for way in (way for way, tag in enumerate(tags) if tag[0] == digest):
            with suppress(OSError):
                disk.write_at(self._file, memoryview(bytes(_TAG.size)), start + way * _TAG.size)

    def _look(self, key: bytes) -> tuple[bytes, int, list[tuple[bytes, int, int, int]]]:
        """Return the key's digest, the offset of its set of slots, and the tags of that set."""
        digest = hashlib.blake2b(key, digest_size=16).digest()
        start, size, tags = int.from_bytes(digest[:8]) % self._sets * _SET, _WAYS * _TAG.size, b""
        with suppress(OSError):
            tags = disk.read_at(self._file, size, start)
        return digest, start, list(_TAG.iter_unpack(tags.ljust(size, b"\0")))


@lru_cache(maxsize=4)
def block_cache(folder: Path, size: int) -> BlockCache:
    """Open the cache. If its folder is not writable, use a small temporary cache."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
        file = disk.QuietFile(os.open(folder / "blocks", flags, 0o600), "r+b")
        if file.seek(0, os.SEEK_END) > size:
            file.truncate(size)
    except OSError:
        with tempfile.TemporaryFile(buffering=0, prefix="demoreel-") as made:
            file, size = disk.QuietFile(os.dup(made.fileno()), "r+b"), min(size, _MAKESHIFT_BYTES)
    return BlockCache(file, size)
