"""The lossless frame codec: Blosc LZ4, one frame a chunk."""

import struct
from typing import Any

from numcodecs import blosc
from numpy.typing import NDArray

from demoreel.dataset.checksums import CorruptError

# On game footage, level 9 saves 8% of the bytes and takes twice as long to write.
_LEVEL = 5
_HEADER = struct.Struct("<4xI4xI4x")  # The raw size and the compressed size.

blosc.use_threads = False  # As zarr sets it: Blosc's own pool does not survive a fork.


def zarr_codecs() -> list[Any]:
    from zarr.codecs import BloscCodec, BytesCodec

    return [BytesCodec(), BloscCodec(cname="lz4", clevel=_LEVEL, shuffle="noshuffle", typesize=1)]


def encode(frame: bytes) -> bytes:
    return bytes(blosc.compress(frame, b"lz4", _LEVEL, blosc.NOSHUFFLE))


def decode(chunk: bytes, out: NDArray[Any]) -> None:
    """Decode into `out`. The chunk still ends in its checksum."""
    # Blosc trusts the sizes in its header.
    if len(chunk) < _HEADER.size or _HEADER.unpack_from(chunk) != (out.nbytes, len(chunk) - 4):
        raise CorruptError("a frame has the wrong size")
    try:
        blosc.decompress(chunk, out)
    except RuntimeError as error:
        raise CorruptError("a frame does not decompress") from error
