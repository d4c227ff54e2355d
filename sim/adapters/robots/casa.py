"""RoboCasa's kitchens, through OpenTau's wrapper.

`create_robocasa_envs` is never called, since it downloads gigabytes of assets unasked.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from demoreel.schemas.arguments import require_one_of, whole
from demoreel.schemas.capabilities import EnvFacts
from demoreel.schemas.errors import InputError, describe
from demoreel.sim.adapters.robots import physics
from demoreel.sim.adapters.robots.actions import ORDERS
from demoreel.sim.adapters.robots.env import (
    LONGEST_SIDE,
    Observation,
    RobotEnv,
    StepResult,
    listed,
    require_some,
)

physics.choose_graphics()
from opentau.envs import robocasa as opentau  # noqa: E402

ENV_ID = "demoreel/RoboCasa-v0"
_WHY_INEXACT = "RoboCasa's kitchens have not been shown to come back from their seeds"
# The arguments of OpenTau's wrapper that decide what it gives. It keeps each under the same name.
_SETTINGS = (
    "camera_name",
    "camera_name_mapping",
    "obs_type",
    "observation_width",
    "observation_height",
    "split",
    "layout_and_style_ids",
    "obj_registries",
)


def register(env_id: str) -> None:
    gym.register(env_id, f"{__name__}:RoboCasaEnv")


def adapt(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """Put the adapter inside copies of the user's wrappers, where replay expects it."""
    if isinstance(env, gym.Wrapper):
        outer = copy.copy(env)
        outer.env = adapt(env.env)
        return outer
    return HeldRoboCasa(env)


class _RoboCasa(RobotEnv):
    def __init__(
        self, wrapper: Any, tasks: Sequence[str], action_order: str, render_mode: str | None
    ) -> None:
        limits = dict.fromkeys(ORDERS[_wrappers_order()], (-1.0, 1.0))
        super().__init__(tasks, limits, action_order, render_mode, _WHY_INEXACT)
        self.observation_space = wrapper.observation_space
        self._wrapper, self._steps = wrapper, 0
        self._versions = physics.versions("opentau")

    def facts(self) -> EnvFacts:
        text = self._wrapper.task_description or self.task
        return EnvFacts(task=text, rules_version=self._versions, ticks_per_step=1)

    def state_hash(self) -> str | None:
        return physics.state_hash(self._kitchen) if self._kitchen else None

    def screen_right(self) -> NDArray[np.float64]:
        return np.array([0.0, -1.0])  # Its cameras ride on the robot, and look ahead.

    def close(self) -> None:
        if self._kitchen:
            physics.take_graphics(self._kitchen)
        self._wrapper.close()

    @property
    def _kitchen(self) -> Any:
        """robosuite's env, once the wrapper has built it."""
        kitchen = getattr(self._wrapper._env, "env", None)
        return kitchen if getattr(kitchen, "sim", None) else None

    def _begin(self, seed: int) -> Observation:
        if self._wrapper._env is None:
            self._build()
        if self._kitchen:
            physics.free_graphics(self._kitchen)
        self._steps = 0
        with physics.hushed():
            return dict(self._wrapper.reset(seed=seed)[0])

    def _build(self) -> None:
        try:
            self._wrapper._ensure_env()
        except (OSError, ValueError) as error:
            raise InputError(
                f"RoboCasa could not build a kitchen for {self.task}: {describe(error).rstrip('.')}"
                ". If its assets are missing, fetch them (about 10 GB) with: python -m "
                "robocasa.scripts.download_kitchen_assets. demoreel downloads nothing."
            ) from error

    def _advance(self, action: NDArray[np.float64]) -> StepResult:
        if self._kitchen:
            physics.take_graphics(self._kitchen)
        with _not_resetting(self._wrapper):
            observation, reward, terminated, truncated, info = self._wrapper.step(action)
        self._steps += 1
        # OpenTau's wrapper never counts the steps against its limit.
        late = truncated or self._steps >= self._wrapper._max_episode_steps
        return StepResult(observation, float(reward), info["is_success"], bool(terminated), late)

    def _closes(self, gripper: float) -> bool:
        return bool(gripper >= 0.5)


class RoboCasaEnv(_RoboCasa):
    """A RoboCasa kitchen. docs/robots.md lists the arguments, and any others go to OpenTau."""

    def __init__(
        self,
        task: str | Sequence[str] = (),
        action_order: str = "arm_first",
        split: str | None = None,
        episode_length: int | None = None,
        render_mode: str | None = "rgb_array",
        **settings: Any,
    ) -> None:
        tasks, group_split = _tasks_of(listed("task", task, "CloseFridge"))
        if split is not None:
            require_one_of("split", split, ("all", "pretrain", "target"))
        self._length = episode_length
        if episode_length is not None:
            whole("episode_length", episode_length, 1)
        self._settings = settings | {"split": split or group_split}
        wrapper = self._make(tasks[0])
        require_some("RoboCasa camera", wrapper.camera_name, opentau.DEFAULT_CAMERAS)
        for side in ("observation_width", "observation_height"):
            whole(side, getattr(wrapper, side), 1, LONGEST_SIDE)
        physics.require_graphics()
        super().__init__(wrapper, tasks, action_order, render_mode)

    def _begin(self, seed: int) -> Observation:
        if self._wrapper.task != self.task:
            self.close()
            self._wrapper = self._make(self.task)
        return super()._begin(seed)

    def _make(self, task: str) -> Any:
        length = self._length or opentau._official_task_horizon(task)
        return opentau.RoboCasaEnv(task, episode_length=length, **self._settings)


class HeldRoboCasa(_RoboCasa):
    """Adapts an OpenTau wrapper that the user made. Its actions keep the order of their OpenTau."""

    def __init__(self, wrapper: Any) -> None:
        super().__init__(wrapper, [wrapper.task], _wrappers_order(), wrapper.render_mode)
        if type(wrapper) is opentau.RoboCasaEnv:  # Replay could not make a subclass.
            given = {name: getattr(wrapper, name, None) for name in _SETTINGS}
            arguments = {name: value for name, value in given.items() if value is not None}
            arguments |= {"task": wrapper.task, "episode_length": wrapper._max_episode_steps}
            arguments |= {"action_order": _wrappers_order()}
            self.spec = EnvSpec(ENV_ID, f"{__name__}:RoboCasaEnv", kwargs=arguments)


def _wrappers_order() -> str:
    """Find the installed OpenTau's action order, which has changed between releases."""
    places = opentau.convert_action(np.arange(12))
    parts = "end_effector_position end_effector_rotation gripper_close base_motion control_mode"
    found = [int(at) for part in parts.split() for at in places[f"action.{part}"]]
    for order, names in ORDERS.items():
        if tuple(names[at] for at in found) == ORDERS["arm_first"]:
            return order
    raise InputError("This OpenTau orders its actions in a new way. Install opentau==0.14.0.")


def _tasks_of(names: Sequence[str]) -> tuple[list[str], str | None]:
    """Expand groups such as atomic_seen. Return the tasks, and the split that the groups imply."""
    with physics.hushed():
        opentau._import_robocasa_with_version_shim()
        from robosuite import ALL_ENVIRONMENTS  # RoboCasa has now added its own.
    require_some("RoboCasa task", names, [*ALL_ENVIRONMENTS, *opentau._TASK_GROUP_SPLITS])
    groups = [opentau._resolve_tasks(name) for name in names]
    splits = (split for _, split in groups if split)
    return [task for tasks, _ in groups for task in tasks], next(splits, None)


@contextmanager
def _not_resetting(wrapper: Any) -> Iterator[None]:
    """Stop the wrapper's reset on success, which would replace the last step's state and text."""
    wrapper.reset = lambda: None
    try:
        yield
    finally:
        del wrapper.reset
