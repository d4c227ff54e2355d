"""Small envs whose every value can be predicted."""

import copy

import gymnasium as gym
import numpy as np
from gymnasium import spaces


def stamp(seed, step, shape=(8, 12, 3)):
    """A frame that says which episode and step it is."""
    frame = np.random.default_rng([seed, step]).integers(256, size=shape, dtype=np.uint8)
    frame.flat[:2] = seed % 256, step % 256
    return frame


def stamped_action(seed, step):
    return np.array([seed % 100 / 100, -(step % 100) / 100], np.float32)


class StampEnv(gym.Env):
    """Episode `seed` has 5 + seed % 3 steps, unless `length` is given.

    It is as unkind as real envs: it reuses its observation's buffers, and overwrites the action.
    """

    def __init__(self, length=None, shape=(8, 12, 3), crash_at=None, drift_at=None, label=None):
        self.length, self.crash_at, self.drift_at = length, crash_at, drift_at
        self.observation_space = spaces.Dict(
            rgb=spaces.Box(0, 255, tuple(shape), np.uint8),
            state=spaces.Box(-np.inf, np.inf, (2,), np.float64),
        )
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self._buffers = {"rgb": np.zeros(shape, np.uint8), "state": np.zeros(2)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._seed, self._step = seed, 0
        return self._observe(), {"tick": 0}

    def step(self, action):
        if self._step == self.crash_at:
            raise ZeroDivisionError("the physics blew up")
        reward = float(action[1])
        action[:] = 9
        self._step += 1
        done = self._step >= (self.length or 5 + self._seed % 3)
        return self._observe(), reward, done, False, {"tick": self._step, "is_success": done}

    def _observe(self):
        self._buffers["rgb"][:] = stamp(self._seed, self._step, self._buffers["rgb"].shape)
        self._buffers["state"][:] = self._seed, self._step + (self._step == self.drift_at) / 2
        return self._buffers


def stamp_policy(observation):
    return stamped_action(*observation["state"].astype(int))


def nan_policy(observation):
    return stamp_policy(observation) * (np.nan if observation["state"][1] == 3 else 1)


def raising_policy(observation):
    if observation["state"][1] == 3:
        raise KeyError("no such layer")
    return stamp_policy(observation)


class SampleEnv(gym.Env):
    """Observes samples of any space for three steps, and remembers what passed through it."""

    def __init__(self, observation_space=None, action_space=None, info=dict):
        self.observation_space = copy.deepcopy(observation_space or spaces.Discrete(3))
        self.action_space = copy.deepcopy(action_space or spaces.Discrete(3))
        self._info = info

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.observations, self.actions = [self.observation_space.sample()], []
        return self.observations[-1], self._info()

    def step(self, action):
        self.actions.append(action)
        self.observations.append(self.observation_space.sample())
        return self.observations[-1], 1.0, False, len(self.actions) == 3, self._info()


def picture(seed, step, shape):
    """Smooth waves that move with each step, which a lossy codec can keep."""
    axes = np.indices(shape)
    phase = sum(axis * (0.12 if size > 4 else 0.5) for axis, size in zip(axes, shape, strict=True))
    return (128 + 90 * np.sin(phase + 0.7 * step + seed)).astype(np.uint8)


class PictureEnv(gym.Env):
    def __init__(self, length, **shapes):
        boxes = {key: spaces.Box(0, 255, shape, np.uint8) for key, shape in shapes.items()}
        self.observation_space, self.action_space = spaces.Dict(boxes), spaces.Discrete(2)
        self._length, self._shapes = length, shapes

    def reset(self, *, seed=None, options=None):
        self._seed, self._step = seed, -1
        return self.step(0)[0], {}

    def step(self, action):
        self._step += 1
        seen = {key: picture(self._seed, self._step, shape) for key, shape in self._shapes.items()}
        return seen, 0.0, self._step == self._length, False, {}


gym.register("tests/Stamp-v0", StampEnv, disable_env_checker=True)


class TapEnv(gym.Env):
    """Left or right, with no idle action. Its picture is a stripe for each action so far."""

    observation_space = gym.spaces.Box(0, 255, (16, 64, 3), np.uint8)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self._picture, self._steps = np.zeros((16, 64, 3), np.uint8), 0
        return self._picture.copy(), {}

    def step(self, action):
        self._picture[:, self._steps % 64] = 100 + 100 * int(action)
        self._steps += 1
        return self._picture.copy(), 0.0, False, False, {}


gym.register("tests/Tap-v0", TapEnv)
