"""Callbacks that add a key to the observation."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from gymnasium import Space, spaces

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.callbacks.base import Callback, pick, settings
from demoreel.sim.minecraft.callbacks.text import SharedText
from demoreel.sim.minecraft.codecs.vpt import VptCodec
from demoreel.sim.minecraft.envs.actions import EnvActions, as_buttons
from demoreel.sim.minecraft.envs.backend import SeesMore
from demoreel.sim.minecraft.envs.settings import box_of, voxel_space

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation, Step


class _Adding(Callback):
    key: str

    def _value(self, sim: MinecraftEnv) -> Any:
        raise NotImplementedError

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        return obs | {self.key: self._value(sim)}, info

    def after_step(
        self,
        sim: MinecraftEnv,
        obs: Observation,
        reward: float,
        terminated: bool,
        truncated: bool,
        info: Info,
    ) -> Step:
        return obs | {self.key: self._value(sim)}, reward, terminated, truncated, info


class PrevActionCallback(_Adding):
    """Adds `env_prev_action`: what the last step executed, in the "env" action type."""

    key = "env_prev_action"

    def attach(self, sim: MinecraftEnv) -> dict[str, Space[Any]]:
        return {self.key: EnvActions(VptCodec()).space}

    def _value(self, sim: MinecraftEnv) -> Any:
        return as_buttons(sim.executed_controls)


class VoxelsCallback(_Adding):
    """Adds `voxels`: the ids of the blocks in a box round the player's feet, by x, y and z."""

    key = "voxels"

    def __init__(self, voxels_ins: Sequence[int] = (-7, 7, -7, 7, -7, 7)) -> None:
        self._box = box_of(voxels_ins)

    def attach(self, sim: MinecraftEnv) -> dict[str, Space[Any]]:
        sim.require(SeesMore, "VoxelsCallback")
        return {self.key: voxel_space(self._box)}

    def _value(self, sim: MinecraftEnv) -> Any:
        backend: SeesMore = sim.require(SeesMore, "VoxelsCallback")
        return backend.voxels(self._box)


class _Task(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    name: str = ""


class TaskCallback(_Adding):
    """Adds `task`: one of `{"name": ..., "text": ...}`, chosen for each episode and recorded."""

    key = "task"

    def __init__(self, task_cfg: Sequence[Mapping[str, str]]) -> None:
        kind: Any = Annotated[list[_Task], msgspec.Meta(min_length=1)]
        self._tasks: list[_Task] = settings(task_cfg, kind, "task_cfg")
        self._task = self._tasks[0]

    def attach(self, sim: MinecraftEnv) -> dict[str, Space[Any]]:
        names, texts = zip(*((task.name, task.text) for task in self._tasks), strict=True)
        return {
            self.key: spaces.Dict(name=SharedText.holding(names), text=SharedText.holding(texts))
        }

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        self._task = pick(sim, self._tasks)
        sim.task = self._task.text
        return super().after_reset(sim, obs, info)

    def _value(self, sim: MinecraftEnv) -> Any:
        return {"name": self._task.name, "text": self._task.text}


class DemonstrationCallback(_Adding):
    """Adds `ref_video_path`: a video of the task, chosen for each episode. Nothing is downloaded.

    The videos are those in `folder` at `<task>.mp4`, `<task>_<number>.mp4`, or below `<task>/`.
    """

    key = "ref_video_path"

    def __init__(self, task: str, folder: str | os.PathLike[str] = "reference_videos") -> None:
        root = Path(folder).expanduser()
        found = (path for path in root.rglob("*") if path.suffix.lower() == ".mp4")
        self._videos = sorted(str(path) for path in found if _shows(path.relative_to(root), task))
        if not self._videos:
            raise InputError(
                f"There is no video of {task!r} in {root}. Put one at {root / f'{task}.mp4'}."
            )
        self._video = self._videos[0]

    def attach(self, sim: MinecraftEnv) -> dict[str, Space[Any]]:
        return {self.key: SharedText.holding(self._videos)}

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        self._video = pick(sim, self._videos)
        return super().after_reset(sim, obs, info)

    def _value(self, sim: MinecraftEnv) -> Any:
        return self._video


def _shows(video: Path, task: str) -> bool:
    stem, _, number = video.stem.rpartition("_")
    named = task in (video.stem, *video.parts[:-1]) or (stem == task and number.isdecimal())
    return named and not video.name.startswith(".")
