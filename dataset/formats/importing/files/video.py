"""An mp4's frames by their numbers, each checked against the file's own index."""

import math
import zlib
from array import array
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import IO, Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from demoreel.dataset.formats.importing.files.folder import cut_short, reading
from demoreel.dataset.formats.importing.files.images import MOST_SIDE, Size, require_size
from demoreel.dataset.frames.video import PYAV_RELEASE
from demoreel.schemas.errors import InputError

INTERPOLATION = "AREA"

_UNTAGGED, _LIMITED, _FULL = 0, 1, 2
_BEYOND_LIMITED = (4, 250)  # Limited range is from 16 to 235, and compression overshoots it.
_SHARE_BEYOND = 0.01
_AHEAD, _AHEAD_BYTES = 32, 2**23
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide")
# Before 19, PyAV refuses a tag that is not UTF-8, unless it is told otherwise.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if PYAV_RELEASE < 19 else {}


class Video:
    """One that does not state its colour range is limited, unless its first frame is not."""

    def __init__(
        self,
        name: str,
        opener: Callable[[], IO[bytes]],
        size: Size | None,
        may_be_full: bool = True,
    ) -> None:
        self.name, self._opener = name, opener
        times, checksums, packets = array("q"), array("I"), 0
        with self._open() as (container, stream):
            own = (stream.codec_context.width, stream.codec_context.height)
            require_size(name, own)
            for packet in container.demux(stream):
                packets += bool(packet.size) and not packet.is_corrupt
                if packet.size and not packet.is_discard:
                    times.append(packet.pts)
                    checksums.append(zlib.crc32(packet))
            if not times or packets < len(getattr(stream, "index_entries", ())):
                raise cut_short(name)
            self._seconds = float(stream.time_base)
            stated, is_old = stream.codec_context.color_range, not hasattr(stream, "index_entries")
        order = np.argsort(times)
        self._times, self._checksums = np.array(times)[order], np.array(checksums, "<u4")[order]
        self.size = size or own
        self._untagged_range = _LIMITED
        if stated == _UNTAGGED and may_be_full:
            with self._open() as (container, stream):
                first = next(self._decoded_from(container, stream, 0))
                self._untagged_range = _range_shown_by(first) if first else _LIMITED
        if is_old and _FULL in (stated, self._untagged_range):  # Such as MineStudio's av 13.1.
            raise InputError(
                f"{name} has the full colour range, which av {av.__version__} can read wrongly. "
                "Import it in an environment with the newest av"
            )

    def __len__(self) -> int:
        return len(self._times)

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.size[1], self.size[0], 3)

    @property
    def notes(self) -> list[str]:
        taken = f"{self.name} does not state its colour range, and its values show it to be full"
        return [taken] * (self._untagged_range == _FULL)

    def content(self, start: int = 0, stop: int | None = None) -> bytes:
        """What tells these frames from any others."""
        return self._checksums[start:stop].tobytes()

    def frames_before(self, seconds: float) -> int:
        return int(np.searchsorted(self._times, seconds / self._seconds))

    def frames(self, start: int, stop: int) -> Iterator[NDArray[Any]]:
        """As RGB. A thread decodes the next few while the caller stores these."""
        frames = self._frames(start, stop)
        count = min(max(_AHEAD_BYTES // math.prod(self.shape), 1), _AHEAD)
        with closing(frames), ThreadPoolExecutor(1, "demoreel") as thread:
            coming = thread.submit(lambda: list(islice(frames, count)))
            while ready := coming.result():
                coming = thread.submit(lambda: list(islice(frames, count)))
                yield from ready

    def _frames(self, start: int, stop: int) -> Generator[NDArray[Any], None, None]:
        scaler, (width, height) = VideoReformatter(), self.size
        with self._open() as (container, stream):
            decoded = self._decoded_from(container, stream, start)
            for index in range(start, stop):
                frame = next(decoded, None)
                if frame is None or frame.pts != self._times[index] or frame.is_corrupt:
                    raise InputError(f"frame {index:,} of {self.name} is damaged. Copy it again")
                yield scaler.reformat(
                    frame,
                    width,
                    height,
                    "rgb24",
                    interpolation=INTERPOLATION,
                    src_color_range=frame.color_range or self._untagged_range,
                    dst_color_range=_FULL,
                ).to_ndarray()

    def _decoded_from(self, container: Any, stream: Any, start: int) -> Iterator[Any]:
        """A seek goes by the order of decoding, so it can land after the frame that is wanted."""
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

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        with self._opener() as file, reading(self.name, "Copy it again", av.FFmpegError):
            if file.read(8)[4:] not in _FIRST_BOXES:
                raise InputError(f"{self.name} is no mp4 file. Copy it again")
            file.seek(0)
            try:
                # Left to detect the format, FFmpeg would follow a playlist to other files.
                container = av.open(file, "r", format="mp4", **_ANY_TAGS)
            except (av.InvalidDataError, EOFError) as error:
                raise cut_short(self.name) from error  # The index is at the end, as a rule.
            with container:
                if not container.streams.video:
                    raise InputError(f"{self.name} holds no video")
                yield container, container.streams.video[0]


def _range_shown_by(frame: Any) -> int:
    if frame.format.is_rgb or frame.format.components[0].bits != 8:
        return _LIMITED
    plane, (least, most) = frame.planes[0], _BEYOND_LIMITED
    padded = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
    luma = padded[: frame.height, : frame.width]
    return _FULL if ((luma < least) | (luma > most)).mean() > _SHARE_BEYOND else _LIMITED


def fitted(name: str, frames: int, needed: int) -> list[str]:
    """A note if there is a frame too many. With any other count, the pairing would be a guess."""
    if frames == needed + 1:
        return [f"{name} has a frame more than its actions need, so its last was left out"]
    if frames != needed:
        raise InputError(
            f"{name} has {frames:,} frames where {needed:,} are needed, so frames and actions "
            "cannot be paired. One of the files is cut short, or they are no pair"
        )
    return []
