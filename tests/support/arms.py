"""A robot with no simulator behind it."""

import gymnasium as gym
import numpy as np

from demoreel.sim.adapters.robots.actions import ORDERS
from demoreel.sim.adapters.robots.env import RobotEnv, StepResult


class PaperRobot(RobotEnv):
    """It shows the action that it was given, then spoils it as robosuite does."""

    def __init__(self, tasks=("Lift",), order="arm_first", names=ORDERS["robosuite"], right=(0, 1)):
        super().__init__(tasks, dict.fromkeys(names, (-1, 1)), order, "rgb_array")
        self._right, self._size = np.array(right, float), len(names)
        pixels = {f"camera{n}": gym.spaces.Box(0, 255, (16 + n, 20, 3), np.uint8) for n in (0, 1)}
        self.observation_space = gym.spaces.Dict(
            pixels=gym.spaces.Dict(pixels), agent_pos=gym.spaces.Box(-1, 1, (self._size,))
        )

    def screen_right(self):
        return self._right

    def _begin(self, seed):
        return self._showing(np.zeros(self._size))

    def _advance(self, action):
        observation = self._showing(action)
        action[:] = 9
        return StepResult(observation, 0.0, success=bool(observation["agent_pos"][2] == 1))

    def _closes(self, gripper):
        return gripper > 0

    def _showing(self, action):
        spaces = self.observation_space["pixels"].items()
        pixels = {k: np.full(s.shape, 100 + n, np.uint8) for n, (k, s) in enumerate(spaces)}
        return {"pixels": pixels, "agent_pos": action.astype(np.float32)}
