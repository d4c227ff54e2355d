"""The base class of callbacks, and `Compose`, which groups several callbacks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np
from gymnasium import Space

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.controls import Controls

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation, StepTuple

T = TypeVar("T")


class Callback:
    """The base class of callbacks, which set up a task or change what a Minecraft env does.

    Override any of the hooks. Each hook must return its arguments after `sim`, changed or not.
    Change the world only with `sim.run_command` and `sim.wait`, and draw random numbers from
    `sim.np_random`. The episode then replays without the callback.

    Example:
        from demoreel.sim.callbacks import Callback
        class Night(Callback):
            def after_reset(self, sim, obs, info):
                sim.run_command("/time set night")
                return obs, info
        env = gym.make("demoreel/Survival-v0", callbacks=[Night()])
    """

    def attach(self, sim: MinecraftEnv) -> dict[str, Space[Any]]:
        """Check the settings when the env is made, and return the spaces of any added keys.

        Args:
            sim: The env.

        Example:
            from demoreel.sim.callbacks import Callback
            class AddsFlag(Callback):
                def attach(self, sim):
                    return {"flag": gym.spaces.Discrete(2)}
        """
        return {}

    def before_reset(self, sim: MinecraftEnv, reset_flag: bool) -> bool:
        """Return whether the reset makes a new world. False keeps the world and renews the player.

        Args:
            sim: The env.
            reset_flag: What the earlier callbacks decided. It starts as True.

        Example:
            from demoreel.sim.callbacks import Callback
            class KeepsWorld(Callback):
                def before_reset(self, sim, reset_flag):
                    return False
        """
        return reset_flag

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        """Set up the scene. The first observation shows the effect of any commands run here.

        Args:
            sim: The env.
            obs: The first observation.
            info: The reset's info.

        Example:
            from demoreel.sim.callbacks import Callback
            class Armed(Callback):
                def after_reset(self, sim, obs, info):
                    sim.run_command("/give @s iron_sword")
                    return obs, info
        """
        return obs, info

    def before_step(self, sim: MinecraftEnv, action: Controls) -> Controls:
        """Return the controls to execute in this step.

        Args:
            sim: The env.
            action: The step's `Controls`, whatever the env's action type.

        Example:
            import dataclasses
            from demoreel.sim.callbacks import Callback
            class Sprints(Callback):
                def before_step(self, sim, action):
                    return dataclasses.replace(action, sprint=True)
        """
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
        """Return the step's result, with any changes to its observation, reward, ending or info.

        Args:
            sim: The env.
            obs: The observation after the step.
            reward: The step's reward.
            terminated: Whether the episode has ended.
            truncated: Whether the episode was cut short.
            info: The step's info.

        Example:
            from demoreel.sim.callbacks import Callback
            class Hurries(Callback):
                def after_step(self, sim, obs, reward, terminated, truncated, info):
                    return obs, reward - 0.01, terminated, truncated, info
        """
        return obs, reward, terminated, truncated, info

    def before_render(self, sim: MinecraftEnv, image: Any) -> Any:
        """Return the picture for `render`, with anything drawn on it. It is not recorded.

        Args:
            sim: The env.
            image: The picture, as uint8 [height, width, 3].

        Example:
            from demoreel.sim.callbacks import Callback
            class Dims(Callback):
                def before_render(self, sim, image):
                    return image // 2
        """
        return image

    def after_render(self, sim: MinecraftEnv, image: Any) -> Any:
        """Return the picture for `render`, after every callback's `before_render` has run.

        Args:
            sim: The env.
            image: The picture, as uint8 [height, width, 3].

        Example:
            from demoreel.sim.callbacks import Callback
            class Mirrors(Callback):
                def after_render(self, sim, image):
                    return image[:, ::-1]
        """
        return image

    def before_close(self, sim: MinecraftEnv) -> None:
        """Do any last work while the backend is still open.

        Args:
            sim: The env.

        Example:
            from demoreel.sim.callbacks import Callback
            class Reports(Callback):
                def before_close(self, sim):
                    print("The last task was", sim.task)
        """

    def after_close(self, sim: MinecraftEnv) -> None:
        """Clean up after the backend has closed.

        Args:
            sim: The env.

        Example:
            from demoreel.sim.callbacks import Callback
            class Reports(Callback):
                def after_close(self, sim):
                    print("Closed")
        """

    def members(self, active: bool) -> list[Callback]:
        """Return the callbacks that this one stands for.

        With `active`, only this episode's choice.
        """
        return [self]


class Compose(Callback):
    """Runs several callbacks in order, or a random choice of them in each episode.

    If a callback that adds an observation key is not chosen, that key holds zeros or empty text.

    Args:
        callbacks: The callbacks.
        options: How many of them to choose for each episode. -1 runs them all.

    Example:
        from demoreel.sim.callbacks import CommandsCallback, Compose
        day, night = CommandsCallback(["/time set day"]), CommandsCallback(["/time set night"])
        env = gym.make("demoreel/Survival-v0", callbacks=[Compose([day, night], options=1)])
    """

    def __init__(self, callbacks: Iterable[Callback], options: int = -1) -> None:
        self.callbacks = self._chosen = list(callbacks)
        for callback in self.callbacks:
            if not isinstance(callback, Callback):
                raise InputError(
                    f"A callback must be an instance of demoreel's Callback, not {callback!r}."
                )
        if not (isinstance(options, int) and -1 <= options <= len(self.callbacks)):
            raise InputError(
                f"options is -1 for all, or 0 to {len(self.callbacks)}, not {options!r}."
            )
        self.options = options

    def before_reset(self, sim: MinecraftEnv, reset_flag: bool) -> bool:
        if self.options >= 0:
            places = sim.np_random.choice(len(self.callbacks), self.options, replace=False)
            self._chosen = [self.callbacks[place] for place in np.sort(places)]
        for callback in self._chosen:
            reset_flag = returned(callback, "before_reset", callback.before_reset(sim, reset_flag))
        return reset_flag

    def members(self, active: bool) -> list[Callback]:
        return [m for c in (self._chosen if active else self.callbacks) for m in c.members(active)]


def returned(callback: Callback, hook: str, value: T | None) -> T:
    if value is None:
        raise InputError(
            f"{type(callback).__name__}.{hook} returned None. It must give back its arguments."
        )
    return value


def settings(given: Any, kind: type[T], name: str) -> T:
    """Convert settings to a type. If they do not fit, the error names the key at fault."""
    try:
        return msgspec.convert(msgspec.to_builtins(given, enc_hook=_as_builtin), kind, strict=False)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"{name} cannot be used: {str(error).replace('$', name)}.") from None


def pick(sim: MinecraftEnv, options: Sequence[T]) -> T:
    return options[int(sim.np_random.integers(len(options)))]


def _as_builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value[:1000])
    raise TypeError(f"it holds a {type(value).__name__}")
