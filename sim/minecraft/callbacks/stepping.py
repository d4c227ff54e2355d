"""Callbacks that limit, mask and time the steps."""

from __future__ import annotations

import sys
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from demoreel.schemas.arguments import whole
from demoreel.schemas.errors import InputError, choices
from demoreel.sim.minecraft.callbacks.base import Callback, settings
from demoreel.sim.minecraft.codecs.vpt import SCREEN_HEIGHT_DEGREES, SCREEN_WIDTH_DEGREES
from demoreel.sim.minecraft.controls import CONTROL_NAMES, Controls, as_stored
from demoreel.sim.minecraft.envs.actions import BUTTONS

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation, StepTuple

_CLICKS = {"attack": "primary_click", "use": "secondary_click"}
_KEYS = {
    "forward": ("move_z", 1),
    "back": ("move_z", -1),
    "right": ("move_x", 1),
    "left": ("move_x", -1),
}


class JudgeResetCallback(Callback):
    """Ends each episode after a number of steps. As in MineStudio, the episode is `terminated`.

    Args:
        time_limit: The number of steps.

    Example:
        from demoreel.sim.callbacks import JudgeResetCallback
        env = gym.make("demoreel/Survival-v0", callbacks=[JudgeResetCallback(time_limit=100)])
    """

    def __init__(self, time_limit: int = 600) -> None:
        self.time_limit = whole("time_limit", settings(time_limit, int, "time_limit"), 1)
        self._steps = 0

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        self._steps = 0
        return obs, info

    def after_step(
        self,
        sim: MinecraftEnv,
        obs: Observation,
        reward: float,
        terminated: bool,
        truncated: bool,
        info: Info,
    ) -> StepTuple:
        self._steps += 1
        return obs, reward, terminated or self._steps >= self.time_limit, truncated, info


class MaskActionsCallback(Callback):
    """Holds parts of every action at fixed values.

    Args:
        **action_settings: The value for each part. A name is one of the 16 controls, or a key of
            the "env" action type.

    Example:
        from demoreel.sim.callbacks import MaskActionsCallback
        mask = MaskActionsCallback(attack=0, camera=[0, 0])
        env = gym.make("demoreel/Survival-v0", callbacks=[mask])
    """

    def __init__(self, **action_settings: Any) -> None:
        known = dict.fromkeys((*CONTROL_NAMES, *BUTTONS, "camera"))
        for name in action_settings.keys() - known.keys():
            raise InputError(f"There is no action {name!r} to mask. {choices(name, known)}")
        if (camera := action_settings.pop("camera", None)) is not None:
            both = [camera] * 2 if np.ndim(camera) == 0 else camera
            pitch, yaw = settings(both, tuple[float, float], "camera")
            action_settings |= {"pitch_delta": pitch, "yaw_delta": yaw}
            action_settings["cursor_x_delta"] = yaw / SCREEN_WIDTH_DEGREES
            action_settings["cursor_y_delta"] = pitch / SCREEN_HEIGHT_DEGREES
        self._fixed = {k: float(settings(v, bool | float, k)) for k, v in action_settings.items()}  # type: ignore[arg-type]
        self._masked(Controls())  # This refuses what no controls could hold.

    def attach(self, sim: MinecraftEnv) -> dict[str, Any]:
        if isinstance(sim.action_space, spaces.Dict):  # In these types, two buttons also click.
            self._fixed |= {_CLICKS[k]: value for k, value in self._fixed.items() if k in _CLICKS}
        return {}

    def before_step(self, sim: MinecraftEnv, action: Controls) -> Controls:
        return self._masked(action)

    def _masked(self, action: Controls) -> Controls:
        changes: dict[str, Any] = {}
        for name, value in self._fixed.items():
            if name in _KEYS:
                axis, way = _KEYS[name]
                now = changes.get(axis, getattr(action, axis))
                changes[axis] = way if value else 0 if now * way > 0 else now
            elif name.startswith("hotbar."):
                slot, now = int(name[-1]) - 1, changes.get("hotbar_slot", action.hotbar_slot)
                changes["hotbar_slot"] = slot if value else -1 if now == slot else now
            else:
                changes[name] = value
        return as_stored(replace(action, **changes))


class SpeedTestCallback(Callback):
    """Prints the env's speed to standard error as it runs.

    Args:
        interval: The number of steps between reports.

    Example:
        from demoreel.sim.callbacks import SpeedTestCallback
        env = gym.make("demoreel/Survival-v0", callbacks=[SpeedTestCallback(interval=1000)])
    """

    def __init__(self, interval: int = 100) -> None:
        self.interval = whole("interval", settings(interval, int, "interval"), 1)
        self.steps, self.seconds, self._started = 0, 0.0, 0.0

    def before_step(self, sim: MinecraftEnv, action: Controls) -> Controls:
        self._started = time.perf_counter()
        return action

    def after_step(
        self,
        sim: MinecraftEnv,
        obs: Observation,
        reward: float,
        terminated: bool,
        truncated: bool,
        info: Info,
    ) -> StepTuple:
        self.steps += 1
        self.seconds += time.perf_counter() - self._started
        if not self.steps % self.interval:
            each = self.seconds / self.steps
            print(
                f"{self.steps:,} steps: {each * 1000:.3f} ms each, {1 / each:,.0f} a second",
                file=sys.stderr,
            )
        return obs, reward, terminated, truncated, info
