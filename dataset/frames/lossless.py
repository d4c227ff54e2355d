"""Blosc LZ4, one frame a chunk."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

from numcodecs import blosc
from numpy.typing import NDArray

from demoreel.dataset.storage.checksums import CorruptError

# On game footage, level 9 saves 8% of the bytes and takes twice as long to write.
_LEVEL = 5
BLOSC = {"typesize": 1, "cname": "lz4", "clevel": _LEVEL, "shuffle": "noshuffle", "blocksize": 0}
_HEADER = struct.Struct("<4xI4xI4x")  # The raw size and the compressed size.

blosc.use_threads = False  # As zarr sets it: Blosc's own pool does not survive a fork.


class Lossless:
    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        for frame in frames:
            yield blosc.compress(frame.tobytes(), b"lz4", _LEVEL, blosc.NOSHUFFLE)

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        try:
            # Blosc trusts the sizes in its header.
            if _HEADER.unpack_from(chunk) != (out.nbytes, len(chunk) - 4):
                raise CorruptError("has the wrong size")
            blosc.decompress(chunk, out)
        except (RuntimeError, struct.error) as error:
            raise CorruptError("does not decompress") from error
