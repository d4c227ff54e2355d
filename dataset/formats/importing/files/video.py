"""Reads a video's frames by number, and checks each frame against the file's index."""

import math
import zlib
from array import array
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cached_property, partial
from itertools import chain, dropwhile, groupby, islice
from typing import IO, Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from demoreel.dataset.format.arrays import SHARED
from demoreel.dataset.formats.importing.files.folder import cut_short, reading
from demoreel.dataset.formats.importing.files.images import require_size
from demoreel.dataset.frames.packets import (
    DECODERS,
    FULL_RANGE,
    PYAV_RELEASE,
    Coding,
    Group,
    GroupDecoder,
    rgb_of,
)
from demoreel.dataset.frames.resizing import MOST_SIDE, Resize, Size
from demoreel.dataset.frames.source import chunk_of
from demoreel.dataset.writing.footage import Footage
from demoreel.schemas.errors import InputError

_AHEAD, _AHEAD_BYTES = 32, 2**23
_MOST_GROUP_BYTES = 2**28  # A group is read whole for any of its frames.
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide")
_MATROSKA = b"\x1aE\xdf\xa3"
# The byte of the extradata that gives the width of a NAL unit's length.
_SIZE_OF_SIZES = {"h264": 4, "hevc": 21}
_CODECS = {decoder: codec for codec, decoder in DECODERS.items()}
# Before 19, PyAV refuses a tag that is not UTF-8, unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if PYAV_RELEASE < 19 else {}
_PACKET = np.dtype([(name, np.int64) for name in ("time", "size", "crc", "is_key", "is_hidden")])


class VideoFile:
    """A video file. Packets are numbered in decoding order, and frames in display order."""

    def __init__(self, name: str, opener: Callable[[], IO[bytes]], resize: Resize | None) -> None:
        self.name, self._opener, self._resize = name, opener, resize
        listed = array("q")
        with self._open() as (container, stream):
            context = stream.codec_context
            self._size = context.width, context.height
            require_size(name, self._size)
            for p in self._packets_of(container, stream):
                if p.pts is None:
                    raise InputError(f"{name} has no times for its frames. Save it as an mp4")
                listed.extend((p.pts, p.size, zlib.crc32(p), p.is_keyframe, p.is_discard))
            self._packets = packets = np.frombuffer(listed, _PACKET)
            entries = getattr(stream, "index_entries", None)
            if (
                packets["is_hidden"].all()
                or len(packets) < len(entries or ())
                or _ends_early(container, stream, packets)
            ):
                raise cut_short(name)
            # MineStudio's av is that old.
            if entries is None and context.color_range == FULL_RANGE:
                raise InputError(
                    f"{name} has the full colour range, which av {av.__version__} can read "
                    "wrongly. Import it in an environment with the newest av"
                )
            self._seconds, codec = float(stream.time_base), _CODECS.get(context.name)
            tags = context.extradata or b"", int(context.color_range), int(context.colorspace)
            self._turns = _turns_of(container, stream, packets["time"].min())
            self._coding = Coding(codec, *tags, self._turns) if codec else None  # type: ignore[arg-type]
        order = np.argsort(packets["time"], kind="stable")
        self._ranks = np.argsort(order)  # Each packet's place in display order.
        self._shown = order[packets["is_hidden"][order] == 0]  # Each frame's packet.
        self._times = packets["time"][self._shown]

    def __len__(self) -> int:
        return len(self._times)

    @property
    def seconds(self) -> NDArray[np.float64]:
        """The time of each frame."""
        return np.asarray(self._times * self._seconds)

    def frames_before(self, seconds: float) -> int:
        return int(np.searchsorted(self._times, seconds / self._seconds))

    def footage(self, start: int, stop: int) -> Footage:
        width, height = self._resize.size if self._resize else self._upright(self._size)
        return Footage(
            (stop - start, height, width, 3),
            partial(self._ahead, start, stop, height * width * 3),
            partial(self._chunks, start, stop) if self._can_be_kept else None,
            self._packets["crc"][self._shown[start:stop]].astype("<u4").tobytes(),
        )

    def depths(self, start: int, stop: int) -> Footage:
        """Read each frame's first plane unchanged, for a video that holds depth."""

        def frames() -> Iterator[NDArray[Any]]:
            for frame in self._decoded(start, stop):
                plane, kind = (
                    frame.planes[0],
                    "<u2" if frame.format.components[0].bits > 8 else "u1",
                )
                rows = np.frombuffer(plane, kind).reshape(plane.height, -1)
                yield rows[:, : plane.width].astype(np.uint16)

        shape = (stop - start, *reversed(self._size))
        return Footage(shape, frames, None, self.footage(start, stop).content, True, "uint16")

    def _upright(self, size: Size) -> Size:
        return (size[1], size[0]) if self._turns % 2 else size

    @cached_property
    def _keys(self) -> NDArray[np.intp]:
        """For each frame, the packet that decoding must begin at, or -1."""
        keys = np.flatnonzero(self._packets["is_key"])
        latest = self._packets["time"][keys].searchsorted(self._times, "right")
        return np.asarray(np.append(-1, keys)[latest])

    @cached_property
    def _can_be_kept(self) -> bool:
        """Whether each group of frames decodes alone, which fails with gradual refresh."""
        if self._resize or not self._coding or not (self._keys >= 0).all():
            return False
        is_in_order = (self._keys <= self._shown).all() and (
            np.diff(self._ranks[self._shown]) == 1
        ).all()
        largest = np.add.reduceat(self._packets["size"], np.unique(self._keys)).max()
        if not is_in_order or largest > _MOST_GROUP_BYTES:
            return False
        last, decoder = int(self._keys.searchsorted(self._keys[-1])), GroupDecoder(MOST_SIDE**2)
        try:
            tried = (group for frame in {0, last} for group in self._groups(frame, frame + 1))
            return all(
                (f.width, f.height) == self._size for f in (decoder.frame(g, 0) for g in tried)
            )
        except (ValueError, av.FFmpegError):
            return False

    def _chunks(self, start: int, stop: int) -> Iterator[bytes]:
        for group in self._groups(start, stop):
            yield chunk_of(group)
            yield from [SHARED] * (group.count - 1)

    def _groups(self, start: int, stop: int) -> Iterator[Group]:
        """Yield each group's packets. An open group also includes the next group's key frame."""
        assert self._coding
        held: dict[int, memoryview] = {}
        with self._open() as (container, stream):
            coming = self._read_from(container, stream, self._keys[start])
            for key, run in groupby(range(start, stop), self._keys.__getitem__):
                own = self._shown[list(run)]
                needed = range(key, own.max() + 1)
                held = {at: data for at, data in held.items() if at >= key}
                while needed[-1] not in held:
                    held.update([next(coming)])
                numbers = self._ranks[needed.start : needed.stop] - self._ranks[own[0]]
                yield Group(self._coding, len(own), numbers.tolist(), [held[at] for at in needed])

    def _read_from(self, container: Any, stream: Any, key: int) -> Iterator[tuple[int, memoryview]]:
        """Yield the number and the data of each packet, from a key frame on."""
        times = self._packets["time"]
        for time in (times[key], times.min()):
            container.seek(int(time), stream=stream)
            packets = dropwhile(lambda p: p.pts != times[key], self._packets_of(container, stream))
            if first := next(packets, None):
                break
        packets = chain([first], packets)  # type: ignore[assignment]
        for at in range(key, len(times)):
            data = bytes(next(packets, None) or b"")
            if zlib.crc32(data) != self._packets["crc"][at] or not _is_framed(data, self._coding):
                raise self._damaged(self._times.searchsorted(times[at]))
            yield at, memoryview(data)

    def _ahead(self, start: int, stop: int, frame_bytes: int) -> Iterator[NDArray[Any]]:
        """Yield frames, while a thread decodes the next few."""
        frames, count = (
            self._frames(start, stop),
            min(math.ceil(_AHEAD_BYTES / frame_bytes), _AHEAD),
        )
        with closing(frames), ThreadPoolExecutor(1, "demoreel") as thread:
            coming = thread.submit(lambda: list(islice(frames, count)))
            while ready := coming.result():
                coming = thread.submit(lambda: list(islice(frames, count)))
                yield from ready

    def _frames(self, start: int, stop: int) -> Generator[NDArray[Any], None, None]:
        converter, resize = VideoReformatter(), self._resize
        size = self._upright(resize.scaled(*self._upright(self._size))) if resize else self._size
        for frame in self._decoded(start, stop):
            rgb = np.rot90(rgb_of(frame, converter, size), self._turns)
            yield resize.placed(rgb) if resize else rgb

    def _decoded(self, start: int, stop: int) -> Iterator[Any]:
        with self._open() as (container, stream):
            decoded = self._decoded_from(container, stream, start)
            for index in range(start, stop):
                frame = next(decoded, None)
                if frame is None and index > start:
                    # An old FFmpeg holds back a last open group's end, unless it begins earlier.
                    frame = next(decoded := self._decoded_from(container, stream, index))
                if frame is None or frame.pts != self._times[index] or frame.is_corrupt:
                    raise self._damaged(index)
                yield frame

    def _decoded_from(self, container: Any, stream: Any, start: int) -> Iterator[Any]:
        """Decode from frame `start`. A seek can land after that frame, so retry from earlier."""
        wanted = int(self._times[start])
        stream.codec_context.options = {"max_pixels": str(MOST_SIDE**2)}
        for back in (0, 32, start):
            if start:
                container.seek(int(self._times[max(start - back, 0)]), stream=stream)
            frames = (frame for frame in container.decode(stream) if frame.pts >= wanted)
            first = next(frames, None)
            if not start or (first is not None and first.pts == wanted):
                break
        return chain([first], frames)

    def _packets_of(self, container: Any, stream: Any) -> Iterator[Any]:
        return (p for p in container.demux(stream) if p.size and not p.is_corrupt)

    def _damaged(self, frame: Any) -> InputError:
        return InputError(f"frame {frame:,} of {self.name} is damaged. Copy it again")

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        with self._opener() as file, reading(self.name, "Copy it again", av.FFmpegError):
            start = file.read(8)
            if start[4:] not in _FIRST_BOXES and start[:4] != _MATROSKA:
                raise InputError(f"{self.name} is no mp4 file, nor an mkv. Copy it again")
            file.seek(0)
            try:
                # Left to detect the format, FFmpeg would follow a playlist to other files.
                container = av.open(
                    file, "r", format="matroska" if start[:4] == _MATROSKA else "mp4", **_ANY_TAGS
                )
            except (av.InvalidDataError, EOFError) as error:
                raise cut_short(self.name) from error  # An mp4's index is usually at its end.
            with container:
                if not container.streams.video:
                    raise InputError(f"{self.name} holds no video")
                yield container, container.streams.video[0]


def _ends_early(container: Any, stream: Any, packets: NDArray[Any]) -> bool:
    """Say whether a Matroska file is cut short. It has no full index, but states its duration."""
    if "matroska" not in container.format.name or len(container.streams) > 1:
        return False
    reached = float(packets["time"].max() * stream.time_base)
    gap = float(np.diff(np.sort(packets["time"])).max(initial=0) * stream.time_base)
    return bool((container.duration or 0) / av.time_base > reached + 2 * gap + 0.5)


def _turns_of(container: Any, stream: Any, first: int) -> int:
    """Count the quarter turns that make a video upright. Only a decoded frame has them."""
    container.seek(int(first), stream=stream)
    stream.codec_context.options = {"max_pixels": str(MOST_SIDE**2)}
    return round(getattr(next(container.decode(stream), None), "rotation", 0) / 90) % 4


def _is_framed(packet: bytes, coding: Coding | None) -> bool:
    """Check a packet without decoding it: the sizes of its units must add up to its own size."""
    place = coding and coding.extradata[:1] == b"\1" and _SIZE_OF_SIZES.get(coding.codec)
    if not (coding and place):
        return any(packet[:4])  # The gaps of an unfinished download are zeros.
    width, at = sum(coding.extradata[place : place + 1]) % 4 + 1, 0
    while size := int.from_bytes(packet[at : at + width], "big"):
        at += width + size
    return at == len(packet)


def fitted(name: str, frames: int, needed: int) -> list[str]:
    """Check a video's frame count, and return a note if it has one frame too many.

    Any other mismatch is an error, since pairing frames with actions would be a guess.
    """
    if frames == needed + 1:
        return [f"{name} has a frame more than its actions need, so its last was left out"]
    if frames != needed:
        raise InputError(
            f"{name} has {frames:,} frames where {needed:,} are needed, so frames and actions "
            "cannot be paired. One of the files is cut short, or they are no pair"
        )
    return []
