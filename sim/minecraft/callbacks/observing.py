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
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation, StepTuple


class _AddsObservation(Callback):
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
    ) -> StepTuple:
        return obs | {self.key: self._value(sim)}, reward, terminated, truncated, info


class PrevActionCallback(_AddsObservation):
    """Adds `obs["env_prev_action"]`: what the last step executed, in the "env" action type.

    Example:
        from demoreel.sim.callbacks import PrevActionCallback
        env = gym.make("demoreel/Survival-v0", callbacks=[PrevActionCallback()])
    """

    key = "env_prev_action"

    def attach(self, sim: MinecraftEnv) -> dict[str, Space[Any]]:
        return {self.key: EnvActions(VptCodec()).space}

    def _value(self, sim: MinecraftEnv) -> Any:
        return as_buttons(sim.executed_controls)


class VoxelsCallback(_AddsObservation):
    """Adds `obs["voxels"]`: the ids of the blocks around the player, indexed by x, y and z.

    Args:
        voxels_ins: The box, in blocks from the player's feet, as [x from, x to, y from, y to, z
            from, z to]. Each upper end is left out.

    Example:
        from demoreel.sim.callbacks import VoxelsCallback
        env = gym.make("demoreel/Survival-v0", callbacks=[VoxelsCallback([-2, 3, -1, 3, -2, 3])])
    """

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


class TaskCallback(_AddsObservation):
    """Chooses a task for each episode, records its text, and adds it as `obs["task"]`.

    Args:
        task_cfg: The tasks to choose from, each with a `text` and optionally a `name`.

    Example:
        from demoreel.sim.callbacks import TaskCallback
        tasks = [{"name": "chop", "text": "Chop a tree."}, {"name": "dig", "text": "Dig a hole."}]
        env = gym.make("demoreel/Survival-v0", callbacks=[TaskCallback(tasks)])
    """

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


class DemonstrationCallback(_AddsObservation):
    """Adds `obs["ref_video_path"]`: the path of a video of the task, chosen for each episode.

    Nothing is downloaded, so the videos must already be in the folder.

    Args:
        task: The task's name.
        folder: The folder of videos. It is searched for `<task>.mp4`, `<task>_<number>.mp4`, and
            mp4 files below `<task>/`.

    Example:
        # Needs your own videos, such as reference_videos/chop.mp4.
        from demoreel.sim.callbacks import DemonstrationCallback
        env = gym.make("demoreel/Survival-v0", callbacks=[DemonstrationCallback("chop")])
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
