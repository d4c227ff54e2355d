"""The adapter for crafter, which has the old Gym API and takes a seed only when it is made."""

from dataclasses import replace
from typing import Any

import crafter
import gymnasium as gym
import numpy as np

from demoreel.sim.adapters.making import note_making
from demoreel.sim.adapters.old_gym import OldGymEnv, is_bare

_IDS = {True: "CrafterReward-v1", False: "CrafterNoReward-v1"}  # By crafter's `reward` flag.
_USUAL = {"area": (64, 64), "view": (9, 9), "size": (64, 64), "length": 10_000}


class CrafterEnv(OldGymEnv):
    def __init__(self, simulator: Any) -> None:
        super().__init__(simulator)
        if is_bare(simulator):  # crafter's own space swaps the picture's width and height.
            width, height = map(int, self._inner._size)
            self.observation_space = gym.spaces.Box(0, 255, (height, width, 3), np.uint8)
        self.declaration = replace(
            self.declaration,
            seed=self._inner._seed,
            why_inexact="crafter picks the creatures that it removes by their place in memory",
        )

    def _seed(self, seed: int) -> dict[str, Any]:
        # crafter mixes its episode count into the seed. Clear the count, to get the first world of
        # crafter.Env(seed=seed).
        self._inner._seed, self._inner._episode = seed, 0
        return {}


def make(**arguments: Any) -> CrafterEnv:
    return CrafterEnv(crafter.Env(**arguments))


def register(env_id: str) -> None:
    if env_id not in gym.registry:
        usual = {"reward": env_id == _IDS[True]}
        gym.register(env_id, f"{__name__}:make", disable_env_checker=True, kwargs=usual)


def adapt(simulator: Any) -> CrafterEnv:
    env = CrafterEnv(simulator)
    game = env._inner
    if type(game) is crafter.Env and is_bare(simulator):
        sizes = {"area": game._area, "view": game._view, "size": game._size}
        given = {name: tuple(map(int, size)) for name, size in sizes.items()}
        given["length"] = game._length
        register(env_id := _IDS[bool(game._reward)])
        note_making(env, env_id, **{k: value for k, value in given.items() if value != _USUAL[k]})
    return env
