"""The hooks of a callback, and several callbacks as one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import numpy as np
from gymnasium import Space

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.controls import Controls

if TYPE_CHECKING:
    from demoreel.sim.minecraft.envs.base import Info, MinecraftEnv, Observation, Step

T = TypeVar("T")


class Callback:
    """Override any of the hooks. Each gives back what it was given, changed or not.

    Change the world only with `sim.run_command` and `sim.wait`, and draw from `sim.np_random`.
    The episode then replays without the callback.
    """

    def attach(self, sim: MinecraftEnv) -> dict[str, Space[Any]]:
        """Check the settings as the env is made. Returns the spaces of any keys that it adds."""
        return {}

    def before_reset(self, sim: MinecraftEnv, reset_flag: bool) -> bool:
        """False keeps the world, and renews only the player."""
        return reset_flag

    def after_reset(
        self, sim: MinecraftEnv, obs: Observation, info: Info
    ) -> tuple[Observation, Info]:
        """Set the scene. What commands do here is in the first observation."""
        return obs, info

    def before_step(self, sim: MinecraftEnv, action: Controls) -> Controls:
        """Whatever the action type, this gets the controls that it came to."""
        return action

    def after_step(
        self,
        sim: MinecraftEnv,
        obs: Observation,
        reward: float,
        terminated: bool,
        truncated: bool,
        info: Info,
    ) -> Step:
        """Judge the step, or add to its observation and info."""
        return obs, reward, terminated, truncated, info

    def before_render(self, sim: MinecraftEnv, image: Any) -> Any:
        """Draw on the picture that `render` gives, which is not recorded."""
        return image

    def after_render(self, sim: MinecraftEnv, image: Any) -> Any:
        """The same, once every callback's `before_render` has run."""
        return image

    def before_close(self, sim: MinecraftEnv) -> None:
        """The backend is still open."""

    def after_close(self, sim: MinecraftEnv) -> None:
        """The backend is closed."""

    def members(self, active: bool) -> list[Callback]:
        """Those that it stands for: all of them, or the ones chosen for this episode."""
        return [self]


class Compose(Callback):
    """Several callbacks in order, or for each episode, `options` of them chosen at random."""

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
    """Checked against a type, with an error that names the key at fault."""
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
