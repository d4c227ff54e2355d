"""Draws an inverse model's training examples from a pool of clips, which is renewed as it goes."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from torch import Tensor

from demoreel.collect.inverse.footage import Viewing
from demoreel.collect.inverse.motion import motion_in
from demoreel.collect.inverse.network import AFTER, BEFORE, Windows
from demoreel.collect.inverse.values import ActionValues, Rows
from demoreel.dataset.annotation.cameras import Pixels
from demoreel.schemas.episode import Episode

BATCH = 64

_CLIP = 96  # Steps.
_POOL_BYTES = 400 * 2**20
_DRAWS_A_STEP = 4  # A pool is renewed once it has given this many examples for each of its steps.
_MOST_COPIES = 4  # Of a small store's clips, each compressed in its own way.
_COMPRESSED, _QUALITIES = 0.6, (14, 30)  # The share of clips, and the range of x264's CRF.
_MOST_WEIGHT = 30.0


class Lesson(NamedTuple):
    """An episode, and what was executed in each stride of its steps."""

    episode: Episode
    stride: int
    executed: Rows


class Examples:
    """Steps with a rare key, a change of keys or a large amount are drawn more often."""

    def __init__(
        self,
        lessons: Sequence[Lesson],
        values: ActionValues,
        viewing: Viewing,
        count: int,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        self._lessons, self._viewing, self._device, self._rng = lessons, viewing, device, rng
        executed = np.concatenate([lesson.executed for lesson in lessons])
        classes, amounts = values.classes(executed), executed[:, values.amounts]
        self.classes = torch.from_numpy(classes).to(device)
        self.amounts = torch.from_numpy(amounts).float().to(device)
        self._weights = _weights_of(classes, amounts)
        self._starts = np.cumsum([0, *(len(lesson.executed) for lesson in lessons)])
        self._batches = self._all_batches(count)

    def draw(self) -> tuple[Windows, Tensor, Tensor]:
        """Draw a batch of windows, with the classes and the amounts that they show."""
        return next(self._batches)

    def _all_batches(self, count: int) -> Iterator[tuple[Windows, Tensor, Tensor]]:
        assert self._viewing.resize
        width, height = self._viewing.resize.size
        room = _POOL_BYTES // (3 * width * height)
        while count > 0:
            most = min(room, count * BATCH // _DRAWS_A_STEP)
            frames, motion, places = self._pool(most)
            share = min(count, -(-most * _DRAWS_A_STEP // BATCH))
            chances = self._weights[places[:, 0]]
            drawn = self._rng.choice(places, (share, BATCH), p=chances / chances.sum())
            for batch in torch.from_numpy(drawn).to(self._device):
                steps, *within = batch.unbind(1)
                yield Windows(frames, motion, *within), self.classes[steps], self.amounts[steps]
            count -= share
            del frames, motion

    def _pool(self, most: int) -> tuple[Tensor, Tensor, NDArray[np.int64]]:
        """Read about `most` steps. Give each one's number, its frame and its clip's ends."""
        clips, places, first = [], [], 0
        for number, steps in self._chosen(most):
            episode, stride, executed = self._lessons[number]
            seen = range(max(steps.start - BEFORE, 0), min(steps.stop + AFTER, len(executed)) + 1)
            clip = self._viewing.frames(episode, [row * stride for row in seen])
            if self._rng.random() < _COMPRESSED:
                clip = compressed(clip, self._rng.integers(*_QUALITIES).item())
            clips.append(torch.from_numpy(clip))
            offset, last = first - seen.start, first + len(clip) - 1
            places += [(self._starts[number] + at, offset + at, first, last) for at in steps]
            first += len(clip)
        frames = torch.cat(clips).to(self._device)
        return frames, motion_in(frames), np.array(places, np.int64)

    def _chosen(self, most: int) -> list[tuple[int, range]]:
        """Choose clips by the weights of their steps."""
        clips = [
            (number, range(start, min(start + _CLIP, len(lesson.executed))))
            for number, lesson in enumerate(self._lessons)
            for start in range(0, len(lesson.executed), _CLIP)
        ]
        firsts = [self._starts[number] + steps.start for number, steps in clips]
        weights = np.add.reduceat(self._weights, firsts)
        orders = (self._rng.exponential(size=(_MOST_COPIES, len(clips))) / weights).argsort()
        ordered = [clips[at] for at in orders.flat]
        sizes = np.cumsum([len(steps) for _, steps in ordered])
        return sorted(ordered[: sizes.searchsorted(most) + 1], key=lambda clip: clip[0])


def compressed(frames: Pixels, quality: int) -> Pixels:
    """Pass frames through H.264, since the video that the model will label has been through it."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext)
    assert isinstance(decoder, av.VideoCodecContext)
    encoder.height, encoder.width = frames.shape[1:3]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 20)
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {"crf": str(quality), "preset": "veryfast"}
    packets = [p for f in frames for p in encoder.encode(av.VideoFrame.from_ndarray(f, "rgb24"))]
    decoded = (f for packet in (*packets, *encoder.encode(), None) for f in decoder.decode(packet))
    converter = VideoReformatter()  # A frame would make its own, which takes longer than encoding.
    return np.stack([converter.reformat(frame, format="rgb24").to_ndarray() for frame in decoded])


def _weights_of(classes: NDArray[np.int64], amounts: Rows) -> NDArray[np.float64]:
    """Weigh each step by the square root of how rare its rarest part is."""
    changes = np.diff(classes, axis=0, prepend=classes[:1]).any(axis=1)
    near_change = changes | np.roll(changes, -1)
    large = np.abs(amounts - np.median(amounts, axis=0)) > amounts.std(axis=0)
    parts = np.column_stack([classes, near_change, large.any(axis=1)])
    rarest = np.min([np.bincount(part)[part] for part in parts.T], axis=0)
    return np.asarray(np.sqrt(len(parts) / rarest).clip(max=_MOST_WEIGHT))
