"""Baseline JPEG, one frame a chunk."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.schemas.frames import FrameCodec

_FULL_COLOUR_FROM = 95  # At this quality, halving the colour's resolution is the larger loss.


class Jpeg:
    def __init__(self, codec: FrameCodec, shape: tuple[int, ...]) -> None:
        assert codec.quality
        self._quality = codec.quality
        self._sheet = Sheet(shape)
        grey = self._sheet.channels == 1
        self._colours = "GRAY" if grey else "RGB"
        self._sampling = "Gray" if grey else "444" if codec.quality >= _FULL_COLOUR_FROM else "420"
        self._spare = None if self._sheet.is_in_order else np.empty(self._sheet.shape, np.uint8)

    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        for frame in frames:
            sheet = self._sheet.of(frame)
            yield simplejpeg.encode_jpeg(sheet, self._quality, self._colours, self._sampling, False)

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        buffer = out if self._spare is None else self._spare
        try:
            # A picture that would overflow the buffer is refused before it is decoded.
            sheet = simplejpeg.decode_jpeg(chunk, self._colours, buffer=buffer)
        except ValueError as error:
            raise CorruptError("does not decode") from error
        if sheet.shape != self._sheet.shape:
            raise CorruptError("has the wrong size")
        if buffer is not out:
            self._sheet.fill(out, sheet)
