"""The adapter for envs with any version of the old Gym API, whether or not they import Gym."""

import inspect
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from demoreel.schemas.capabilities import Declaration
from demoreel.schemas.errors import InputError
from demoreel.sim.adapters.making import note_making
from demoreel.sim.adapters.old_spaces import as_native, converted, with_numbers, with_plain_text

StepTuple = tuple[Any, Any, bool, bool, dict[str, Any]]

_MEMBERS = ("reset", "step", "observation_space", "action_space")
# The wrappers that the old `gym.make` adds, apart from its TimeLimit.
_USUAL_WRAPPERS = {"OrderEnforcing", "PassiveEnvChecker", "StepAPICompatibility"}


class OldGymEnv(gym.Env[Any, Any]):
    """A Gymnasium env that holds an old Gym env as `simulator`."""

    def __init__(self, simulator: Any) -> None:
        self.simulator, self._inner = simulator, innermost(simulator)
        self.observation_space = converted(simulator.observation_space, observed=True)
        self.action_space = converted(simulator.action_space, observed=False)
        self._reset_takes = inspect.signature(self._inner.reset).parameters
        is_seeded = "seed" in self._reset_takes or callable(getattr(simulator, "seed", None))
        self.declaration = Declaration(
            action_names=self._action_names(),
            why_inexact=None if is_seeded else "it takes no seed",
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options and "options" not in self._reset_takes:
            raise InputError(f"{type(self._inner).__name__} takes no options. Leave them out.")
        super().reset(seed=seed)
        arguments = {"options": options} if options else {}
        if seed is not None:
            arguments |= self._seed(seed)
        result = self.simulator.reset(**arguments)
        observation, info = result if self._has_info(result) else (result, {})
        return with_plain_text(self.observation_space, observation), dict(info)

    def step(self, action: Any) -> StepTuple:
        native = as_native(self.action_space, action)
        observation, reward, *ending, info = self.simulator.step(native)
        info = dict(info or {})
        terminated, truncated = ending if len(ending) == 2 else split_done(ending[0], info)
        observation = with_plain_text(self.observation_space, observation)
        return with_failure((observation, reward, bool(terminated), bool(truncated), info))

    def render(self) -> Any:
        return self.simulator.render()

    def close(self) -> None:
        if callable(close := getattr(self.simulator, "close", None)):
            close()

    def as_action(self, action: Any) -> Any:
        return with_numbers(self.action_space, action)

    def _seed(self, seed: int) -> dict[str, Any]:
        """Seed the next episode, or return the arguments that make `reset` seed it."""
        if "seed" in self._reset_takes:
            return {"seed": seed}
        if callable(method := getattr(self.simulator, "seed", None)):
            method(seed)
        return {}

    def _has_info(self, result: Any) -> bool:
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
            return False
        # An observation can itself be a pair that ends in a dict.
        space = self.observation_space
        return not isinstance(space, spaces.Tuple) or (
            isinstance(result[0], tuple) and not isinstance(space[0], spaces.Tuple)
        )

    def _action_names(self) -> tuple[str, ...]:
        meanings = getattr(self._inner, "get_action_meanings", None)
        names = tuple(meanings() if meanings else getattr(self._inner, "action_names", None) or ())
        space = self.action_space
        return names if isinstance(space, spaces.Discrete) and len(names) == space.n else ()


def split_done(done: Any, info: Mapping[str, Any]) -> tuple[bool, bool]:
    """Split `done` into terminated and truncated, by whichever old convention the info follows."""
    if not done:
        return False, False
    if "terminated" in info or "truncated" in info:
        truncated = bool(info.get("truncated", not info.get("terminated")))
        return bool(info.get("terminated")) or not truncated, truncated
    truncated = bool(info.get("TimeLimit.truncated") or info.get("discount"))
    return not truncated, truncated


def with_failure(step: StepTuple) -> StepTuple:
    """Mark a crash as a backend error. MineRL reports one with `done` and `error` in the info."""
    observation, reward, terminated, truncated, info = step
    error = info.get("error")
    if (terminated or truncated) and isinstance(error, str | Exception) and error:
        return observation, reward, False, True, {"backend_error": str(error), **info}
    return step


def innermost(simulator: Any) -> Any:
    return getattr(simulator, "unwrapped", simulator)


def register(env_id: str) -> None:
    """Register an id that the old Gym knows. Import nothing, since the id may come from a store."""
    if env_id not in gym.registry and (registered := _old_spec(env_id)):
        gym.register(
            env_id,
            partial(_make, registered),
            max_episode_steps=registered.max_episode_steps,
            disable_env_checker=True,  # It warns of what was no fault in the old API.
            kwargs=_arguments_of(registered),
        )


def adapt(simulator: Any) -> Any:
    """Adapt a single old Gym env. Return anything else unchanged."""
    is_many = hasattr(simulator, "num_envs")
    if is_many or isinstance(simulator, type) or not all(hasattr(simulator, m) for m in _MEMBERS):
        return simulator
    simulator, limit = _without_limit(simulator)
    env = _holding(simulator)
    made = getattr(innermost(simulator), "spec", None)
    if made and env.spec is None and is_bare(simulator):
        register(made.id)
        entry = getattr(gym.registry.get(made.id), "entry_point", None)
        if isinstance(entry, partial) and entry.func is _make:  # Not a Gymnasium env of that id.
            note_making(env, made.id, **_arguments_of(made))
    return gym.wrappers.TimeLimit(env, limit) if limit else env


def _make(registered: Any, /, **arguments: Any) -> gym.Env[Any, Any]:
    return _holding(_without_limit(registered.make(**arguments))[0])


def _holding(simulator: Any) -> OldGymEnv:
    if type(innermost(simulator)).__module__ == "crafter.env":  # Inside the old Gym's wrappers.
        from demoreel.sim.adapters import crafter

        return crafter.adapt(simulator)
    return OldGymEnv(simulator)


def _without_limit(simulator: Any) -> tuple[Any, int | None]:
    """Strip the old TimeLimit and return its limit. Records see only Gymnasium's TimeLimit."""
    if type(simulator).__module__ == "gym.wrappers.time_limit":
        return simulator.env, simulator._max_episode_steps  # It has no public name.
    return simulator, None


def is_bare(simulator: Any) -> bool:
    while type(simulator).__name__ in _USUAL_WRAPPERS:
        simulator = simulator.env
    return simulator is innermost(simulator)


def _old_spec(env_id: str) -> Any:
    registry = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    return getattr(registry, "env_specs", registry).get(env_id)  # A dict since Gym 0.24.


def _arguments_of(made: Any) -> dict[str, Any]:
    return dict(getattr(made, "kwargs", None) or getattr(made, "_kwargs", None) or {})
