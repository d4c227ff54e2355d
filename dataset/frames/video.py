"""H.264 in short closed groups, one group a chunk.

Bare packets go to one long-lived decoder. There is no container to open and no seeking by time.
The encoder looks at no later frame, so a journal can take each frame's packet as it is recorded.
"""

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import accumulate, count, islice, pairwise
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.frames import kernels
from demoreel.dataset.frames.packets import BT601, LIMITED_RANGE, Coding, Group, GroupDecoder
from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.schemas.frames import FrameCodec

_CODING = Coding("h264", b"", LIMITED_RANGE, BT601)
_BANNER = re.compile(rb"\0\0\x01\x06.*?(?=\0?\0\0\x01)", re.DOTALL)  # x264's, in an SEI unit.
_SMALLEST_SIDE = 16


class Video:
    def __init__(self, codec: FrameCodec, shape: tuple[int, ...]) -> None:
        self._codec = codec
        self._sheet = sheet = Sheet(shape)
        self._height, self._width = (max(n + n % 2, _SMALLEST_SIDE) for n in sheet.shape[:2])
        self._is_plain = sheet.is_in_order and sheet.channels == 3
        self._decoder = GroupDecoder((self._height + 64) * (self._width + 64))
        self._chunk = b""

    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        return self.grouped(map(self.stream(), frames))

    def stream(self) -> Callable[[NDArray[Any]], bytes]:
        """Begin an episode, and return a function that encodes its next frame as a packet."""
        encoder, numbers = self._encoder(), count()

        def packet_of(frame: NDArray[Any]) -> bytes:
            picture = self._as_yuv(frame)
            picture.pts = next(numbers)
            (packet,) = encoder.encode(picture)
            return bytes(packet) if picture.pts else _BANNER.sub(b"", bytes(packet))

        return packet_of

    def grouped(self, packets: Iterator[bytes]) -> Iterator[bytes]:
        """Pack packets into chunks. Each has a count of packets, their sizes, and the packets."""
        while parts := list(islice(packets, self._codec.group)):
            yield struct.pack(f"<{len(parts) + 1}I", len(parts), *map(len, parts)) + b"".join(parts)

    def group_in(self, chunk: bytes) -> Group:
        try:
            (total,) = struct.unpack_from("<I", chunk)
            sizes = struct.unpack_from(f"<{total}I", chunk, 4)
        except struct.error as error:
            raise CorruptError("does not decode") from error
        spans, data = pairwise(accumulate(sizes, initial=4 + 4 * total)), memoryview(chunk)
        return Group(_CODING, total, list(range(total)), [data[a:b] for a, b in spans])

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        if chunk != self._chunk:
            self._group, self._chunk = self.group_in(chunk), chunk
        try:
            picture = self._decoder.frame(self._group, frame)
        except (av.FFmpegError, ValueError) as error:
            raise CorruptError("does not decode") from error
        if (picture.height, picture.width, picture.format.name) != self._layout:
            raise CorruptError("has the wrong size")
        sheet = self._sheet
        rgb = out if self._is_plain else np.empty((sheet.height, sheet.width, 3), np.uint8)
        planes: Any = picture.planes
        luma, blue, red = (np.frombuffer(p, np.uint8).reshape(p.height, -1) for p in planes)
        kernels.yuv_to_rgb(luma, blue, red, rgb.reshape(sheet.height, -1))
        if rgb is not out:
            sheet.fill(out, rgb if sheet.channels == 3 else rgb[..., 1])

    @property
    def _layout(self) -> tuple[int, int, str]:
        return self._height, self._width, "yuv420p"

    def _as_yuv(self, frame: NDArray[Any]) -> av.VideoFrame:
        height, width, rgb = self._height, self._width, self._sheet.of(frame)
        if rgb.shape != (height, width, 3):
            lacking = np.subtract((height, width, 3), rgb.shape)
            rgb = np.pad(rgb, [(0, more) for more in lacking], "edge")
        planes = np.empty((height * 3 // 2, width), np.uint8)
        blue, red = planes[height:].reshape(2, height // 2, width // 2)
        kernels.rgb_to_yuv(kernels.read_only(rgb.reshape(height, -1)), planes[:height], blue, red)
        return av.VideoFrame.from_ndarray(planes, "yuv420p")

    def _encoder(self) -> av.VideoCodecContext:
        assert self._codec.quality
        encoder = av.CodecContext.create("libx264", "w")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.height, encoder.width, encoder.pix_fmt = self._layout
        encoder.time_base, encoder.thread_count = Fraction(1, 20), 1
        encoder.options = {
            "crf": f"{min(53 - 0.4 * self._codec.quality, 51):g}",
            "preset": "veryfast",
            "tune": "psnr,fastdecode,zerolatency",  # The viewer is a model, not the human eye.
            "x264-params": f"keyint={self._codec.group}:scenecut=0",
        }
        return encoder
