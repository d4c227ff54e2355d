"""Baseline JPEG, one frame a chunk."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.schemas.frames import FrameCodec

JPEG_START = b"\xff\xd8"
_FULL_COLOUR_FROM = 95  # At this quality, halving the colour's resolution is the larger loss.


class Jpeg:
    def __init__(self, codec: FrameCodec, shape: tuple[int, ...]) -> None:
        assert codec.quality
        self._quality = codec.quality
        self._shape, self._sheet = shape, Sheet(shape)
        grey = self._sheet.channels == 1
        self._colours = "GRAY" if grey else "RGB"
        self._sampling = "Gray" if grey else "444" if codec.quality >= _FULL_COLOUR_FROM else "420"
        self._spare = None if self._sheet.is_in_order else np.empty(self._sheet.shape, np.uint8)

    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        for frame in frames:
            sheet = self._sheet.of(frame)
            yield simplejpeg.encode_jpeg(sheet, self._quality, self._colours, self._sampling, False)

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        if self._spare is None:
            decode_into(chunk, out.reshape(self._sheet.shape))
        else:
            decode_into(chunk, self._spare)
            self._sheet.fill(out, self._spare)

    def reduced(self, chunk: bytes, sides: tuple[int, ...]) -> NDArray[Any] | None:
        return reduced(chunk, self._shape, sides) if self._shape == self._sheet.shape else None


def decode_into(chunk: bytes, out: NDArray[Any], order: str = "RGB", **least: int) -> None:
    """Decode a JPEG into `out`, which has the shape (height, width, channels)."""
    colours = "GRAY" if out.shape[2] == 1 else order
    try:
        # A picture that would overflow the buffer is refused before it is decoded.
        found = simplejpeg.decode_jpeg(chunk, colours, buffer=out, strict=False, **least)
    except ValueError as error:
        raise CorruptError("does not decode") from error
    if found.shape != out.shape:
        raise CorruptError("has the wrong size")


def reduced(chunk: bytes, shape: tuple[int, ...], sides: tuple[int, ...]) -> NDArray[Any] | None:
    """Decode at an eighth, a quarter or a half of the size, if that is at least `sides`."""
    for factor in (8, 4, 2):
        (height, spare_rows), (width, spare_columns) = (divmod(n, factor) for n in shape[:2])
        if height >= sides[0] and width >= sides[1] and not (spare_rows or spare_columns):
            out = np.empty((height, width, shape[2]), np.uint8)
            decode_into(chunk, out, min_height=height, min_width=width)
            return out
    return None
