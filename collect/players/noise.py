"""Adds noise to an expert's play, so that its labels also show how to recover, as in DART."""

import copy
from collections.abc import Callable
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.collect.naming import blame
from demoreel.collect.players.actors import RandomPolicy
from demoreel.schemas.capabilities import controls_taker
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import as_numbers
from demoreel.schemas.masks import Mask

NoiseChoice = float | Callable[[Any, np.random.Generator], Any]
_BOUNDLESS = 1e30  # Many envs give the largest float in place of infinity.


class Noise:
    """Disturbs actions. A number is the deviation of floats, or the chance of a random choice."""

    def __init__(self, choice: NoiseChoice, env: gym.Env[Any, Any]) -> None:
        self._choice: Any = checked_noise(choice)
        self._space = None if controls_taker(env) else env.action_space
        self._random, self._rng = RandomPolicy(env.action_space), np.random.default_rng()

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed).spawn(2)[1]  # The first generator is DAgger's coin.
        self._random.reset(int(self._rng.integers(2**63)))

    def __call__(self, action: Any, action_mask: Mask | None) -> Any:
        try:
            if callable(self._choice):
                return self._choice(copy.deepcopy(action), self._rng)
            return self._disturbed(self._space, action, self._random(None, action_mask))
        except Exception as error:
            raise blame("Adding noise to the expert's action", error) from error

    def _disturbed(self, space: gym.Space[Any] | None, action: Any, random: Any) -> Any:
        if isinstance(space, gym.spaces.Dict):
            return {k: self._disturbed(part, action[k], random[k]) for k, part in space.items()}
        if isinstance(space, gym.spaces.Tuple):
            return tuple(map(self._disturbed, space, action, random))
        if not (isinstance(space, gym.spaces.Box) and np.dtype(space.dtype).kind == "f"):
            return random if self._rng.random() < self._choice else action
        half = space.high / 2 - space.low / 2
        deviation = self._choice * np.where(half < _BOUNDLESS, half, 1)
        clean = np.reshape(np.asarray(as_numbers(action), float), space.shape)
        return np.clip(self._rng.normal(clean, deviation), space.low, space.high)


def checked_noise(choice: NoiseChoice) -> NoiseChoice:
    if not (callable(choice) or (isinstance(choice, Real) and 0 <= float(choice) <= 1)):
        raise InputError(
            f"noise is a number from 0 to 1, or a function of an action and an rng, not {choice!r}."
        )
    return choice
