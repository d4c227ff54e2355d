"""Tiny envs that can be learnt in seconds, and their experts."""

import os
import signal

import gymnasium as gym
import numpy as np
from gymnasium import spaces

SIDE, STEPS = 16, 12


class CatchEnv(gym.Env):
    """Bring the red column onto the green one. Only the picture shows where they are."""

    def __init__(self):
        self.observation_space = spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
        self.action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._own, self._goal = self.np_random.choice(8, 2, replace=False)
        self._seed, self._steps = seed, 0
        return self._observe(), {}

    def step(self, action):
        if os.environ.get("KILL_AT") == f"seed {self._seed}, step {self._steps}":
            os.kill(os.getpid(), signal.SIGKILL)
        self._own, self._steps = np.clip(self._own + action, 0, 7), self._steps + 1
        there, over = bool(self._own == self._goal), self._steps == STEPS
        return self._observe(), float(there), False, over, {"is_success": there}

    def make_expert(self):
        return lambda _: int(np.sign(self._goal - self._own))

    def _observe(self):
        picture = self.np_random.integers(60, size=(SIDE, SIDE, 3), dtype=np.uint8)
        for channel, place in enumerate((self._own, self._goal)):
            picture[:, 2 * place : 2 * place + 2, channel] = 255
        return picture


class EchoEnv(gym.Env):
    """Each part of the action should repeat a part of the observation. The reward is the error."""

    def __init__(self):
        parts = {"level": spaces.Box(100, 200, (2,)), "keys": spaces.MultiBinary(3)}
        self.action_space = spaces.Dict(parts | {"slot": spaces.Discrete(4, start=2)})
        self.observation_space = spaces.Dict(self.action_space.spaces | {"note": spaces.Text(3)})

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self._seen, self._steps = self.observation_space.sample(), 0
        return self._seen, {}

    def step(self, action):
        errors = {key: np.abs(action[key] - self._seen[key]).max() for key in action}
        self._seen, self._steps = self.observation_space.sample(), self._steps + 1
        error = errors["level"] / 100 + errors["keys"] + errors["slot"]
        return self._seen, -float(error) / 50, False, self._steps == 50, {}

    def make_expert(self):
        return lambda seen: {key: seen[key] for key in self.action_space}


def stay_still(store, round):
    return lambda _: 0


gym.register("tests/Catch-v0", CatchEnv)
