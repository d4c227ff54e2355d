"""H.264 in short closed groups, one group a chunk.

Bare packets go to one long-lived decoder. There is no container to open and no seeking by time.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import accumulate, islice, pairwise
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.schemas.frames import FrameCodec

PYAV_RELEASE = int(av.__version__.split(".")[0])
# From PyAV 17 on, converting colours starts threads, which a fork would lose.
_CONVERSION: dict[str, Any] = {"threads": 1} if PYAV_RELEASE >= 17 else {}
_BANNER = re.compile(rb"\0\0\x01\x06.*?(?=\0?\0\0\x01)", re.DOTALL)  # x264's, in an SEI unit.
_SMALLEST_SIDE = 16


class Video:
    def __init__(self, codec: FrameCodec, shape: tuple[int, ...]) -> None:
        self._codec = codec
        self._sheet = sheet = Sheet(shape)
        self._height, self._width = (max(n + n % 2, _SMALLEST_SIDE) for n in sheet.shape[:2])
        self._pixels = "gray" if sheet.channels == 1 else "rgb24"
        self._converter = VideoReformatter()
        self._restart()

    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        packets = self._packets(frames)
        while group := list(islice(packets, self._codec.group)):
            assert group[0].is_keyframe
            parts = [_BANNER.sub(b"", bytes(packet)) for packet in group]
            yield struct.pack(f"<{len(parts) + 1}I", len(parts), *map(len, parts)) + b"".join(parts)

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        try:
            picture = self._advance(chunk, frame)
        except (av.FFmpegError, struct.error, ValueError, IndexError) as error:
            self._restart()
            raise CorruptError("does not decode") from error
        if (picture.height, picture.width) != (self._height, self._width):
            raise CorruptError("has the wrong size")
        sheet = self._converter.reformat(picture, format=self._pixels, **_CONVERSION).to_ndarray()
        self._sheet.fill(out, sheet[: self._sheet.height, : self._sheet.width])

    def _restart(self) -> None:
        self._decoder = av.CodecContext.create("h264", "r")
        self._decoder.thread_count = 1
        self._decoder.options = {"max_pixels": str((self._height + 64) * (self._width + 64))}
        self._chunk, self._reached = b"", -1

    def _advance(self, chunk: bytes, frame: int) -> av.VideoFrame:
        """Frames that are asked for in order cost one packet each."""
        if chunk is not self._chunk or frame < self._reached:
            self._chunk, self._reached, self._spans = chunk, -1, packet_spans(chunk)
        while self._reached < frame:
            self._reached += 1
            start, stop = self._spans[self._reached]
            (self._picture,) = self._decoder.decode(av.Packet(chunk[start:stop]))
        return self._picture

    def _packets(self, frames: Iterable[NDArray[Any]]) -> Iterator[Any]:
        encoder, converter = self._encoder(), VideoReformatter()
        margins = (
            (0, self._height - self._sheet.height),
            (0, self._width - self._sheet.width),
            (0, 0),
        )
        for index, frame in enumerate(frames):
            sheet = np.pad(self._sheet.of(frame), margins, "edge")
            sheet = sheet[..., 0] if self._pixels == "gray" else sheet
            source = av.VideoFrame.from_ndarray(sheet, self._pixels)
            source.color_range = 2  # Full. The encoder's 1 is limited, as players expect.
            picture = converter.reformat(source, format="yuv420p", dst_color_range=1, **_CONVERSION)
            picture.pts = index
            yield from encoder.encode(picture)
        yield from encoder.encode(None)

    def _encoder(self) -> av.VideoCodecContext:
        assert self._codec.quality
        encoder = av.CodecContext.create("libx264", "w")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.height, encoder.width, encoder.pix_fmt = self._height, self._width, "yuv420p"
        encoder.time_base, encoder.thread_count = Fraction(1, 20), 1
        encoder.options = {
            "crf": f"{51 - 0.4 * self._codec.quality:g}",
            "preset": "veryfast",
            "tune": "psnr,fastdecode",  # The viewer is a network, so no tricks for the eye.
            "x264-params": f"keyint={self._codec.group}:scenecut=0:bframes=0",
        }
        return encoder


def packet_spans(chunk: bytes) -> list[tuple[int, int]]:
    """A chunk is the number of its packets, their sizes, and then the packets."""
    (count,) = struct.unpack_from("<I", chunk)
    sizes = struct.unpack_from(f"<{count}I", chunk, 4)
    return list(pairwise(accumulate(sizes, initial=4 + 4 * count)))
