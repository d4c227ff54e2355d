"""What the checks look at in an episode. Each thing is read once, and only if one asks for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.cursor import Cursor
from demoreel.schemas.controls import split_controls
from demoreel.schemas.episode import Episode
from demoreel.schemas.minecraft import TICKS_PER_SECOND, unpack_pose
from demoreel.schemas.pictures import as_rgb

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

_BLANK = 2  # The most by which a channel of a blank frame varies, out of 255.
_CODEC_NOISE = 0.5  # The mean change that a lossy codec can make between equal frames.


@dataclass(frozen=True)
class Footage:
    change: Floats  # For each step, the mean over the values, out of 255.
    still: Mask  # For each step.
    blank: Mask  # For each observation.


class Evidence:
    def __init__(self, episode: Episode) -> None:
        self.episode, self.spec = episode, episode.spec
        self.is_minecraft = episode.spec.controls == "minecraft"

    def steps_in(self, seconds: float) -> int:
        """An env that does not say is taken to run at Minecraft's rate."""
        return max(round(seconds * (self.episode.steps_per_second or TICKS_PER_SECOND)), 1)

    @cached_property
    def executed(self) -> list[NDArray[Any]]:
        """For each part of the controls, a row a step."""
        parts = (
            self.episode[leaf.column("executed_controls")] for leaf in self.spec.control_leaves
        )
        return [part.reshape(len(part), -1) for part in parts]

    @cached_property
    def controls(self) -> dict[str, NDArray[Any]]:
        """Minecraft's, by name."""
        return split_controls(np.nan_to_num(self.executed[0]))

    @cached_property
    def commanded(self) -> Mask:
        """Steps in which a command may have changed anything."""
        before, after = self.episode["commands"], self.episode["commands_after"]
        return np.array([bool(one or two) for one, two in zip(before, after, strict=True)], bool)

    @cached_property
    def idle(self) -> Mask:
        return self.spec.at_rest(self.executed) & ~self.commanded

    @cached_property
    def playing(self) -> Mask:
        """Steps that neither begin nor end in a screen."""
        if "obs_ui_mode" not in self.episode:
            return np.ones(len(self.episode), bool)
        in_game = self.episode["obs_ui_mode"] == 0
        return np.asarray(in_game[:-1] & in_game[1:])

    @cached_property
    def pose(self) -> Floats | None:
        """Survival-v0's, where the episode has it."""
        has_one = self.is_minecraft and "obs_pose" in self.episode
        has_one = has_one and self.spec.column("obs_pose").shape == (10,)
        return self.episode["obs_pose"].astype(float) if has_one else None

    @cached_property
    def turned(self) -> Floats | None:
        """How far the view really turned in each step: yaw and pitch, in degrees."""
        if self.pose is None:
            return None
        return np.asarray((np.diff(unpack_pose(self.pose)[1], axis=0) + 180) % 360 - 180)

    @cached_property
    def footage(self) -> dict[str, Footage]:
        return {c.name: self._watch(c.name) for c in self.spec.observed if c.is_image}

    def rows_of(self, key: str) -> Iterator[Any]:
        """One observation after another, in bounded memory."""
        stored = Cursor(self.episode)
        return (stored[key, row] for row in range(len(self.episode) + 1))

    def _watch(self, key: str) -> Footage:
        change, blank, last = [], [], None
        for frame in self.rows_of(key):
            rgb = as_rgb(frame)
            # Most frames are told from blank by their middle row alone.
            blank.append(all(_spread(part) <= _BLANK for part in (rgb[len(rgb) // 2], rgb)))
            if last is not None:
                change.append((np.maximum(rgb, last) - np.minimum(rgb, last)).mean())
            last = rgb
        noise = _CODEC_NOISE * (key in self.episode.lossy_columns)
        return Footage(np.array(change), np.array(change) <= noise, np.array(blank))


def _spread(pixels: NDArray[np.uint8]) -> int:
    return int(np.ptp(pixels.reshape(-1, 3), axis=0).max())
