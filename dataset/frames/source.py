"""Frames as their source had them: a group of video packets, or a JPEG or PNG file.

The frames of a group all share its chunk. A frame that comes as an array is kept exactly.
"""

import io
from collections.abc import Iterable, Iterator
from typing import Any

import av
import msgspec
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.frames.jpeg import JPEG_START, decode_into, reduced
from demoreel.dataset.frames.packets import Group, GroupDecoder, rgb_of
from demoreel.dataset.frames.predicted import Predicted
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.schemas.frames import FrameCodec

PNG_START = b"\x89PNG"
SWAPPED = b"B"  # Comes before a JPEG file whose red and blue are the other way round.
_VIDEO = b"V"
_HEAD = 5  # That mark, and the chunk's size.
_decode_group = msgspec.msgpack.Decoder(Group).decode


class Source:
    def __init__(self, codec: FrameCodec, shape: tuple[int, ...]) -> None:
        self._shape, self._exact = shape, Predicted(codec, shape)
        self._video = GroupDecoder(int(np.prod(np.add(shape[:2], 128))))
        self._converter = VideoReformatter()
        self._chunk = b""

    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        return self._exact.encode(frames)

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        if chunk.startswith(JPEG_START):
            decode_into(chunk, out.reshape(*out.shape[:2], -1))
        elif chunk.startswith(SWAPPED + JPEG_START):
            decode_into(chunk[1:], out, order="BGR")
        elif chunk.startswith((_VIDEO, PNG_START)):
            try:
                pixels = self._frame(chunk, frame) if chunk[:1] == _VIDEO else self._png(chunk)
            except (av.FFmpegError, ValueError, OSError, SyntaxError) as error:
                raise CorruptError("does not decode") from error
            if (pixels.shape[:2], pixels.nbytes) != (out.shape[:2], out.nbytes):
                raise CorruptError("has the wrong size")
            out[...] = pixels.reshape(out.shape)
        else:
            self._exact.decode(chunk, frame, out)

    def reduced(self, chunk: bytes, sides: tuple[int, ...]) -> NDArray[Any] | None:
        is_jpeg = chunk.startswith(JPEG_START) and len(self._shape) == 3
        return reduced(chunk, self._shape, sides) if is_jpeg else None

    def group_in(self, chunk: bytes) -> Group | None:
        """Return a chunk's packets, or None if the chunk is not video."""
        try:
            return _decode_group(memoryview(chunk)[_HEAD:-4]) if chunk[:1] == _VIDEO else None
        except msgspec.DecodeError as error:
            raise CorruptError("does not decode") from error

    def _frame(self, chunk: bytes, frame: int) -> NDArray[Any]:
        if chunk != self._chunk:
            self._group, self._chunk = self.group_in(chunk), chunk
        assert self._group
        rgb = rgb_of(self._video.frame(self._group, frame), self._converter)
        return np.rot90(rgb, self._group.coding.turns)

    def _png(self, chunk: bytes) -> NDArray[Any]:
        if np.frombuffer(chunk, ">u4", 2, 16).tolist() != [self._shape[1], self._shape[0]]:
            raise CorruptError("has the wrong size")
        return np.asarray(Image.open(io.BytesIO(chunk), formats=["PNG"]))


def chunk_of(group: Group) -> bytes:
    body = msgspec.msgpack.encode(group)
    return _VIDEO + (_HEAD + len(body) + 4).to_bytes(4, "little") + body


def split_entry(data: bytes) -> tuple[bytes, int]:
    """Split a Zarr entry into a chunk and a frame number. Frame n's entry has n extra bytes."""
    size = int.from_bytes(data[1:_HEAD], "little") if data[:1] == _VIDEO else len(data)
    return data[:size], len(data) - size
