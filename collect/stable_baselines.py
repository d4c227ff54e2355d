"""Supports Stable-Baselines3's models and vector envs, without importing Stable-Baselines3."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from demoreel.schemas.errors import InputError
from demoreel.schemas.masks import Mask


class Predictor:
    """Plays a model as a policy. It takes the likeliest action, as Stable-Baselines3 evaluates."""

    def __init__(self, model: Any, takes_masks: bool) -> None:
        self._model, self._takes_masks = model, takes_masks
        self._state: Any = None  # The hidden state of a recurrent model.
        self._starts: NDArray[np.bool_] = np.ones(1, bool)

    def reset(self, mask: NDArray[np.bool_] | None = None) -> None:
        starts = np.ones(1, bool) if mask is None else mask
        self._starts, self._state = starts, None if starts.all() else self._state

    def __call__(self, observation: Any, action_mask: Mask | None = None) -> Any:
        masks = {"action_masks": action_mask} if self._takes_masks else {}
        action, self._state = self._model.predict(
            observation, state=self._state, episode_start=self._starts, deterministic=True, **masks
        )
        self._starts = np.zeros_like(self._starts)
        return action


def as_gymnasium(envs: Any) -> Any:
    """Wrap a `VecEnv` as a Gymnasium vector env. Return anything else unchanged."""
    if not (_has(envs, "step_wait", "env_method", "get_attr") and not isinstance(envs, VectorEnv)):
        return envs
    if type(envs).__name__ == "DummyVecEnv":  # Its envs can be reached, and so each can be seeded.
        makers: list[Callable[[], Any]] = [partial(_itself, env) for env in envs.envs]
        return SyncVectorEnv(makers, autoreset_mode=AutoresetMode.DISABLED)
    return VecEnvWrapper(_VecEnv(envs)) if _has(envs, "venv") else _VecEnv(envs)


def is_monitor(wrapper: gym.Env[Any, Any]) -> bool:
    return type(wrapper).__module__ == "stable_baselines3.common.monitor"


class VecEnvWrapper(VectorWrapper):
    """Marks a wrapped `VecEnv`.

    Episodes record this name, since a wrapper may alter what they saw.
    """


class _VecEnv(VectorEnv[Any, Any, Any]):
    def __init__(self, envs: Any) -> None:
        self._envs, self.num_envs = envs, envs.num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = envs.observation_space
        self.single_action_space = envs.action_space
        self.observation_space = batch_space(envs.observation_space, envs.num_envs)
        self.action_space = batch_space(envs.action_space, envs.num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if options:
            raise InputError("A VecEnv takes its options through its own set_options.")
        self._envs.seed(None if seed is None else seed % 2**31)
        return self._envs.reset(), list(self._envs.unwrapped.reset_infos)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, ended, infos = self._envs.step(actions)
        truncated = np.array([info.pop("TimeLimit.truncated", False) for info in infos], bool)
        infos, firsts = list(infos), self._envs.unwrapped.reset_infos
        for at in np.flatnonzero(ended):
            last = infos[at].pop("terminal_observation")
            infos[at] = firsts[at] | {"final_obs": last, "final_info": infos[at]}
        return observations, rewards, ended & ~truncated, truncated, infos

    def close_extras(self, **options: Any) -> None:
        self._envs.close()


def _has(thing: Any, *names: str) -> bool:
    return all(hasattr(thing, name) for name in names)


def _itself(env: Any) -> Any:
    return env
