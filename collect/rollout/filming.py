"""Writes a video of each episode as it is played."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.collect.players.gates import Gate
from demoreel.collect.recording.episodes import Recording
from demoreel.collect.recording.provenance import pace_of
from demoreel.collect.rollout.seats import Seat
from demoreel.dataset.formats.exporting.mp4_file import Mp4File, frame_rate, with_even_sides
from demoreel.dataset.storage import disk
from demoreel.schemas.capabilities import env_facts
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.pictures import as_rgb, is_image
from demoreel.schemas.spaces import Box

_LEAST_SIDE = 256  # Video players blur a smaller picture as they enlarge it.
_ENDINGS = {True: "-success", False: "-failure", None: ""}


class FilmedSeat(Seat):
    """A seat that films what the env renders, or else the first picture in its observations."""

    def __init__(
        self, gate: Gate, recording: Recording, env: gym.Env[Any, Any], folder: Path
    ) -> None:
        super().__init__(gate, recording)
        self._env, self._folder, self._opened = env, folder, ExitStack()
        boxes = (leaf for leaf in recording.spec.given_leaves if isinstance(leaf.space, Box))
        cameras = [leaf for leaf in boxes if is_image(leaf.space.shape, leaf.space.dtype)]  # type: ignore[union-attr]
        if env.render_mode != "rgb_array" and not cameras:
            raise InputError(
                "There is nothing to film, since the env shows no picture. Make it with "
                "render_mode='rgb_array' (--env-arg render_mode=rgb_array)."
            )
        self._camera = None if env.render_mode == "rgb_array" else cameras[0]

    def begin(self, seed: int, observation: Any) -> None:
        super().begin(seed, observation)
        told = env_facts(self._env)
        facts = EpisodeRecord(id="", fps=told.fps, ticks_per_step=told.ticks_per_step)
        rate = frame_rate(facts, facts.fps or pace_of(self._env))
        self._draft = self._folder / f".{disk.new_id()}.tmp"
        with disk.writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._video = self._opened.enter_context(Mp4File(self._draft, rate, crf="20"))
        self._video.add(self._picture(observation))

    def stepped(self, observation: Any) -> None:
        if self.recording.outcome is self.outcome:  # A vector env may have moved on to the next.
            self._video.add(self._picture(observation))

    def leave(self) -> bool:
        assert self.outcome
        with disk.writing(self._folder):
            self._opened.close()
            name = f"seed-{self.seed}{_ENDINGS[self.outcome.success]}.mp4"
            self._draft.replace(self._folder / name)
        return super().leave()

    def _picture(self, observation: Any) -> NDArray[np.uint8]:
        shown = self._camera.picked(observation) if self._camera else self._env.render()
        rgb = as_rgb(np.asarray(shown))
        scale = math.ceil(_LEAST_SIDE / max(rgb.shape[:2]))
        rgb = rgb.repeat(scale, 0).repeat(scale, 1)
        return with_even_sides(rgb)
