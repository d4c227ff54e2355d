"""What the checks look at in an episode. Each thing is read once, and only if a check needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.cursor import Cursor
from demoreel.replay.audit.joints import Joints, joints_in
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import counted
from demoreel.schemas.pictures import as_rgb
from demoreel.schemas.rates import USUAL_RATE
from demoreel.schemas.schemes import Body

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Faults = Iterator[tuple[int, int, str]]  # Each has a start, a stop and a sentence.

_BLANK = 2  # The most by which a channel of a blank frame varies, out of 255.
# The side of a block of pixels. A block's mean shows a small moving thing, but hides a codec's
# noise.
_BLOCK = 8
_CODEC_NOISE = 5  # The most by which a lossy codec changes that mean, out of 255.


@dataclass(frozen=True)
class PictureChanges:
    change: Floats  # For each step, the mean change of the pixels, out of 255.
    still: Mask  # For each step, whether the picture stands still.
    blank: Mask  # For each observation, whether the picture is all one colour.


class Evidence:
    def __init__(self, episode: Episode) -> None:
        self.episode, self.spec = episode, episode.spec
        self.scheme = None if episode.lacks_actions else episode.spec.scheme

    def steps_in(self, seconds: float) -> int:
        return max(round(seconds * (self.episode.fps or USUAL_RATE)), 1)

    @cached_property
    def executed(self) -> list[NDArray[Any]]:
        """The executed controls, as an array for each part, with a row for each step."""
        parts = (
            self.episode[leaf.column("executed_controls")] for leaf in self.spec.control_leaves
        )
        return [part.reshape(len(part), -1) for part in parts]

    @cached_property
    def keys_down(self) -> dict[str, Mask]:
        return self.scheme.keys_down(self.executed[0]) if self.scheme else {}

    @cached_property
    def turns(self) -> Floats | None:
        """How far the controls turn the view in each step, in degrees: sideways first."""
        places = self.scheme.turns if self.scheme else []
        return np.nan_to_num(self.executed[0][:, places]).astype(float) if places else None

    @cached_property
    def body(self) -> Body:
        return self.spec.body_in(self.episode)

    @cached_property
    def commanded(self) -> Mask:
        """A mask of the steps in which a command may have changed anything."""
        before, after = self.episode["commands"], self.episode["commands_after"]
        return np.array([bool(one or two) for one, two in zip(before, after, strict=True)], bool)

    @cached_property
    def idle(self) -> Mask:
        if self.episode.lacks_actions:
            return np.zeros(len(self.episode), bool)
        return self.spec.at_rest(self.executed) & ~self.commanded

    @cached_property
    def playing(self) -> Mask:
        """A mask of the steps that neither begin nor end in a screen."""
        if (in_screen := self.body.in_screen) is None:
            return np.ones(len(self.episode), bool)
        return np.asarray(~(in_screen[:-1] | in_screen[1:]))

    @cached_property
    def turned(self) -> Floats | None:
        """How far the view really turned in each step: yaw and pitch, in degrees."""
        angles = self.body.angles
        return None if angles is None else np.asarray((np.diff(angles, axis=0) + 180) % 360 - 180)

    @cached_property
    def joints(self) -> list[Joints]:
        is_game = self.turns is not None
        return [] if is_game else list(joints_in(self.episode, self.episode.fps or USUAL_RATE))

    @cached_property
    def footage(self) -> dict[str, PictureChanges]:
        return {
            c.name: self._watch(c.name) for c in self.spec.with_role("observation") if c.is_image
        }

    def rows_of(self, key: str) -> Iterator[Any]:
        """Yield a column's observations one at a time, in bounded memory."""
        stored = Cursor(self.episode)
        return (stored[key, row] for row in range(len(self.episode) + 1))

    def _watch(self, key: str) -> PictureChanges:
        is_lossy = key in self.episode.lossy_columns
        change, still, blank = [], [], []
        last = held = None
        for frame in self.rows_of(key):
            rgb = as_rgb(frame)
            # For most frames, the middle row is enough to show that they are not blank.
            blank.append(all(_spread(part) <= _BLANK for part in (rgb[len(rgb) // 2], rgb)))
            blocks = (
                np.asarray(Image.fromarray(rgb).reduce(_BLOCK).convert("L")) if is_lossy else rgb
            )
            # Compare with the frame at which the picture came to rest, so slow motion adds up.
            still.append(held is not None and _apart(blocks, held).max() <= _CODEC_NOISE * is_lossy)
            held = held if still[-1] else blocks
            if last is not None:
                change.append(_apart(rgb, last).mean())
            last = rgb
        present = self.episode.present(key)
        both = present[1:] & present[:-1]
        return PictureChanges(np.where(both, change, 0), both & still[1:], present & blank)


def scattered(mask: Mask, what: str) -> Faults:
    """Report all the marked steps as one fault, which runs from the first to the last."""
    if len(rows := np.flatnonzero(mask)):
        yield int(rows[0]), int(rows[-1]) + 1, f"{what}, in {counted(len(rows), 'step')}."


def _apart(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(np.maximum(one, other) - np.minimum(one, other))


def _spread(pixels: NDArray[np.uint8]) -> int:
    return int(np.ptp(pixels.reshape(-1, 3), axis=0).max())
