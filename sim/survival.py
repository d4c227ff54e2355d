"""demoreel/Survival-v0: open-ended play, on any backend."""

import reprlib
from functools import lru_cache
from typing import Any, SupportsFloat, get_args

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas import minecraft
from demoreel.schemas.capabilities import EnvFacts, HashesState
from demoreel.schemas.codecs import SurvivalCodec
from demoreel.schemas.columns import Mode
from demoreel.schemas.controls import Controls
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.leaves import as_numbers
from demoreel.sim.backend import Backend, BackendObservation, BackendTransition
from demoreel.sim.rewards import RewardFunction, SparseSurvivalReward
from demoreel.sim.world.backend import WorldBackend

Observation = dict[str, Any]
Info = dict[str, Any]

_CODEC = SurvivalCodec()
_MOST_PIXELS = 2**22
_MOST_TICKS = 1000


class SurvivalEnv(gym.Env[Observation, Any]):
    """Takes the place of minecraft-gym's env, with the same spaces, parameters and info.

    `step` takes `Controls` as well as actions. The backend is the built-in world, which "mock"
    names too, or an object of your own. `host`, `port` and `bridge_timeout` have no effect on them.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    task = "Survive."

    def __init__(
        self,
        *,
        backend: Backend | str = "world",
        host: str = "127.0.0.1",
        port: int = 25570,
        bridge_timeout: float = 30.0,
        width: int = 128,
        height: int = 128,
        frame_skip: int = 4,
        max_episode_steps: int | None = 9000,
        item_registry_size: int = minecraft.ITEM_REGISTRY_SIZE,
        control_mode: Mode = "agent",
        render_mode: str | None = None,
        reward_function: RewardFunction | None = None,
    ) -> None:
        self.width = _whole("width", width, 1, _MOST_PIXELS)
        self.height = _whole("height", height, 1, _MOST_PIXELS // self.width)
        self.frame_skip = _whole("frame_skip", frame_skip, 1, _MOST_TICKS)
        if max_episode_steps is not None:
            _whole("max_episode_steps", max_episode_steps, 1, 2**63 - 1)
        self.max_episode_steps = max_episode_steps
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode is 'rgb_array' or None, not {render_mode!r}.")
        self.render_mode = render_mode
        self.set_control_mode(control_mode)
        if reward_function is not None and not callable(reward_function):
            raise InputError(f"reward_function must be callable, not {reward_function!r}.")
        self.reward_function = reward_function or SparseSurvivalReward()
        self.backend = _backend(backend)
        fewest = getattr(self.backend, "item_count", 1)
        self.item_registry_size = _whole("item_registry_size", item_registry_size, fewest, 2**31)

        self.metadata = {**self.metadata, "render_fps": minecraft.TICKS_PER_SECOND / frame_skip}
        self.action_space = minecraft.action_space()
        self.observation_space = minecraft.observation_space(width, height, item_registry_size)
        self.executed_controls = Controls()
        self._hashes = self.backend if isinstance(self.backend, HashesState) else None
        self._previous: BackendObservation | None = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**31 - 1)) if seed is None else seed
        transition = self.backend.reset(
            seed=seed, options=dict(options or {}), width=self.width, height=self.height
        )
        self._steps = 0
        return self._seen(transition)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        if (previous := self._previous) is None:
            raise gym.error.ResetNeeded("Call reset() before step().")
        controls = self.to_controls(action)
        transition = self.backend.step(
            controls, frame_skip=self.frame_skip, control_mode=self.control_mode
        )
        executed = transition.info.get("executed_action")
        as_asked = not executed or executed == controls.to_dict()
        self.executed_controls = controls if as_asked else Controls.from_mapping(executed or {})
        self._steps += 1
        observation, info = self._seen(transition)
        reward = self.reward_function(previous, transition)
        if not hasattr(reward, "terms"):
            raise InputError(
                f"reward_function must return RewardResult(total, terms), not {reward!r}."
            )
        info["reward_terms"] = reward.terms
        truncated = bool(transition.truncated)
        if not truncated and self._steps >= (self.max_episode_steps or np.inf):
            truncated, info["truncation_reason"] = True, "max_episode_steps"
        return observation, reward.total, bool(transition.terminated), truncated, info

    def render(self) -> Any:
        return self.backend.render() if self.render_mode else None

    def close(self) -> None:
        self._previous = None
        self.backend.close()

    def set_control_mode(self, mode: Mode) -> None:
        """Tell a backend that has a window of its own whose input to take."""
        if mode not in get_args(Mode):
            raise InputError(f"There is no control mode {mode!r}. {choices(mode, get_args(Mode))}")
        self.control_mode = mode

    def to_controls(self, action: Any) -> Controls:
        if isinstance(action, Controls):
            # Through float32, so that the stored controls are the executed ones.
            return Controls.from_array(action.to_array())
        array = as_numbers(action)
        if array is None or array.shape != self.action_space.shape:
            raise InputError(
                f"An action is 15 whole numbers, or Controls, not {reprlib.repr(action)}."
            )
        return _decoded(tuple(array.tolist()))

    def to_action(self, controls: Controls) -> NDArray[np.int64]:
        return _CODEC.encode(controls.to_array())

    def state_hash(self) -> str | None:
        return self._hashes.state_hash() if self._hashes else None

    def facts(self) -> EnvFacts:
        return EnvFacts(self.task, getattr(self.backend, "rules_version", None), self.frame_skip)

    def _seen(self, transition: BackendTransition) -> tuple[Observation, Info]:
        seen = self._previous = transition.observation
        return seen.as_gym_observation(), transition.info | {
            "tick": seen.tick,
            "world_seed": seen.world_seed,
            "events": list(transition.events),
            "control_mode": self.control_mode,
        }


class NameTruncation(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Says why an episode was cut short when the limit is Gymnasium's rather than the env's."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._limit = env.spec.max_episode_steps if env.spec else None
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        self._steps = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        if truncated and self._steps == self._limit:
            info["truncation_reason"] = "max_episode_steps"
        return observation, reward, terminated, truncated, info


@lru_cache(maxsize=1024)
def _decoded(action: tuple[int, ...]) -> Controls:
    return Controls.from_array(_CODEC.decode(action))


def _whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {value:,}.")
    return int(value)


def _backend(choice: Backend | str) -> Backend:
    if isinstance(choice, Backend):
        return choice
    if choice in ("world", "mock"):
        return WorldBackend()
    raise InputError(
        f"There is no backend {choice!r}. Give 'world' or 'mock' for the built-in world, or an "
        "object with the methods of demoreel.sim.Backend."
    )
