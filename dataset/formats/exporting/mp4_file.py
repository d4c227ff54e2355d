"""Writes H.264 into an mp4, with its colour space tagged."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.frame import PictureType
from numpy.typing import NDArray

from demoreel.dataset.frames.packets import BT601, LIMITED_RANGE
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.rates import USUAL_RATE


def frame_rate(episode: EpisodeRecord, fps: float | None) -> Fraction:
    """Return `fps` if it is given, or else the episode's frame rate."""
    fps = (episode.fps or USUAL_RATE) if fps is None else fps
    if not (isinstance(fps, int | float) and 0.01 <= fps <= 1000):
        raise InputError(f"fps must be from 0.01 to 1000, not {fps!r}.")
    return Fraction(fps).limit_denominator(1001)


def with_even_sides(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Repeat the last row or column of an odd side, which H.264 in 4:2:0 cannot hold."""
    return np.pad(rgb, [(0, len(rgb) % 2), (0, rgb.shape[1] % 2), (0, 0)], "edge")


class Container:
    """An mp4 that is being written."""

    def __init__(self, path: Path) -> None:
        self.frames = 0
        self._file = path.open("xb")  # Given a name, FFmpeg might take it for a URL.
        self._container = av.open(self._file, "w", format="mp4")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        with self._file:
            try:
                if failure is None:
                    self._finish()
                    self._container.close()
            finally:
                with suppress(av.FFmpegError, OSError):  # This would hide the first failure.
                    self._container.close()

    @property
    def size(self) -> int:
        """The number of bytes written so far."""
        return self._file.tell()

    def _finish(self) -> None:
        """Write whatever is still held back."""


class Mp4File(Container):
    """Encodes RGB frames of one size, whose sides are even. `options` go to x264."""

    def __init__(self, path: Path, rate: Fraction, **options: str) -> None:
        super().__init__(path)
        options = {"preset": "veryfast", **options}
        self._stream = self._container.add_stream("libx264", rate, options=options)
        encoder = self._stream.codec_context
        # FFmpeg converts RGB to this colour space. Without the tags, players would guess.
        encoder.pix_fmt, encoder.colorspace, encoder.color_range = "yuv420p", BT601, LIMITED_RANGE

    def add(self, rgb: NDArray[np.uint8], key_frame: bool = False) -> None:
        if not self.frames:
            encoder = self._stream.codec_context
            encoder.height, encoder.width = rgb.shape[:2]
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
        frame.pict_type = PictureType.I if key_frame else PictureType.NONE
        self._container.mux(self._stream.encode(frame))
        self.frames += 1

    def _finish(self) -> None:
        self._container.mux(self._stream.encode())
