"""Groups of video packets from any encoder, and a decoder that finds a frame among them."""

from collections.abc import Iterator
from typing import Any, Literal

import av
import msgspec
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

PYAV_RELEASE = int(av.__version__.split(".")[0])
# From PyAV 17 on, converting colours starts threads, which a fork would lose.
_ONE_THREAD: dict[str, Any] = {"threads": 1} if PYAV_RELEASE >= 17 else {}
LIMITED_RANGE, FULL_RANGE, BT601 = 1, 2, 6  # As FFmpeg numbers them.
DECODERS = {"h264": "h264", "hevc": "hevc", "av1": "libdav1d", "vp9": "vp9"}


class Coding(msgspec.Struct, frozen=True, array_like=True):
    """The settings that a decoder needs for a video stream."""

    codec: Literal["h264", "hevc", "av1", "vp9"]
    extradata: bytes
    color_range: int
    colorspace: int
    turns: int = 0  # The file's display rotation, in quarter turns anticlockwise.


class Group(msgspec.Struct, frozen=True, array_like=True):
    """Video packets in decoding order, starting at a key frame.

    `numbers` has each packet's frame number, in display order. Frames 0 to `count` - 1 belong to
    the group. Any other frame is included only because decoding needs it.
    """

    coding: Coding
    count: int
    numbers: list[int]
    packets: list[memoryview]


class GroupDecoder:
    """Decodes frames from groups. Reading frames in order decodes each packet only once."""

    def __init__(self, most_pixels: int) -> None:
        self._most_pixels = most_pixels
        self._coding: Coding | None = None
        self._group: Group | None = None
        self._decoder: Any = None
        self._pictures: Iterator[Any] = iter(())
        self._picture: av.VideoFrame
        self._number = self._wanted = -1

    def frame(self, group: Group, number: int) -> av.VideoFrame:
        """Decode one frame of a group, or raise ValueError or FFmpegError."""
        if group is not self._group or number < self._number:
            self._begin(group)
        self._group, self._wanted = None, number  # After a failure, it begins again.
        while self._number < number:
            if (picture := next(self._pictures, None)) is None:
                break
            self._picture, self._number = picture, picture.pts
        if self._number != number or self._picture.is_corrupt:
            raise ValueError("the decoder did not give it")
        self._group = group
        return self._picture

    def _begin(self, group: Group) -> None:
        if (coding := group.coding) == self._coding:
            self._decoder.flush_buffers()
        else:
            decoder: Any = av.CodecContext.create(DECODERS[coding.codec], "r")
            decoder.thread_count, decoder.extradata = 1, coding.extradata or None
            decoder.color_range, decoder.colorspace = coding.color_range, coding.colorspace
            decoder.options = {"max_pixels": str(self._most_pixels)}
            if coding.codec == "h264" and PYAV_RELEASE < 14:  # Or it loses an open group's end.
                decoder.options["flags2"] = "+showall"
            self._decoder, self._coding = decoder, coding
        self._pictures, self._number = self._decoded(group), -1

    def _decoded(self, group: Group) -> Iterator[Any]:
        for number, data in zip(group.numbers, group.packets, strict=True):
            packet = av.Packet(bytes(data))
            packet.pts = number
            if group.coding.codec == "h264":  # In HEVC, a frame that is so marked may be needed.
                self._decoder.skip_frame = "NONREF" if number < self._wanted else "DEFAULT"
            yield from self._decoder.decode(packet)
        yield from self._decoder.decode(None)


def rgb_of(
    frame: av.VideoFrame, converter: VideoReformatter, size: tuple[int, int] | None = None
) -> NDArray[Any]:
    """Convert a frame to RGB by its colour tags. With no tags, assume limited-range BT.601."""
    width, height = size or (frame.width, frame.height)
    return converter.reformat(
        frame,
        width,
        height,
        "rgb24",
        interpolation="BICUBIC" if (width, height) == (frame.width, frame.height) else "AREA",
        src_color_range=frame.color_range or LIMITED_RANGE,
        dst_color_range=FULL_RANGE,
        **_ONE_THREAD,
    ).to_ndarray()


def group_in(coder: Any, chunk: bytes) -> Group | None:
    """Return a chunk's packets, or None if it is not video in one of demoreel's codecs."""
    return coder.group_in(chunk) if hasattr(coder, "group_in") else None
