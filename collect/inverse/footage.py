"""Brings an episode's video to the size and the rate that a model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.annotation.cameras import Pixels, frames_of
from demoreel.dataset.frames.resizing import Resize
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import sides

_SLOWEST = 0.9  # Of the model's rate. Steps that are a tenth too long still look alike.
_SMALLEST = 0.5  # Of the model's size.
_AT_ONCE = 32  # Frames, which may be large before they are resized.


@dataclass(frozen=True)
class Viewing:
    """How a model sees a store's camera. With no `resize` or `rate`, it takes what there is."""

    camera: str
    resize: Resize | None
    rate: float | None

    def require_size(self, shape: tuple[int, ...]) -> None:
        """Refuse frames that would have to be enlarged so much that their motion is lost."""
        height, width = sides(shape)
        scaled = self.resize.scaled(width, height) if self.resize else (width, height)
        if self.resize and min(width / scaled[0], height / scaled[1]) < _SMALLEST:
            raise InputError(
                f"The frames of {self.camera} are {width}x{height}, which is under half of the "
                f"{self.resize.size[0]}x{self.resize.size[1]} that the model learnt from. Import "
                f"larger video, or train a model with --size {min(width, height)}."
            )

    def why_unfit(self, episode: Episode) -> str | None:
        """Say why the model cannot tell this episode's actions, if it cannot."""
        if episode.observation_count < 2:
            return "it has only one frame, so it shows no motion."
        if self.camera in episode.sparse_columns and not episode.present(self.camera).all():
            return f"{self.camera} is absent at some of its steps. Trim those off."
        return self.why_too_slow(episode)

    def why_too_slow(self, episode: Episode) -> str | None:
        """Frames can be left out to reach a lower rate, but none can be made up."""
        if self.rate and episode.fps and episode.fps < self.rate * _SLOWEST:
            return (
                f"it has {episode.fps:g} frames a second, and the model needs {self.rate:g} or "
                "more. Train a model at a lower rate, with --rate."
            )
        return None

    def rows(self, episode: Episode) -> NDArray[np.intp]:
        """Choose the frames that are nearest to the model's rate. The first and last are kept."""
        count = episode.observation_count
        if not (self.rate and episode.fps) or episode.fps * _SLOWEST <= self.rate:
            return np.arange(count)
        times = episode["timestamp"]
        if not (np.diff(times) > 0).all():  # It has none, or they cannot be trusted.
            times = np.arange(count) / episode.fps
        wanted = np.arange(times[0], times[-1], 1 / self.rate)
        nearest = np.rint(np.interp(wanted, times, np.arange(count))).astype(np.intp)
        return np.union1d(nearest, [count - 1])

    def frames(self, episode: Episode, rows: Sequence[int]) -> Pixels:
        """Read those rows, which rise, as RGB of the model's size."""
        wanted, every = set(rows), range(rows[0], rows[-1] + 1)
        # Video decodes far more quickly in order than frame by frame.
        read = zip(every, frames_of(episode, self.camera, every), strict=True)
        kept, parts = (frame for row, frame in read if row in wanted), []
        while batch := list(islice(kept, _AT_ONCE)):
            parts.append(self._resized(np.stack(batch)))
        return np.concatenate(parts)

    def _resized(self, frames: Pixels) -> Pixels:
        if self.resize is None or self.resize.size == frames.shape[2:0:-1]:
            return frames
        return self.resize.applied_to(frames, blend=True)
