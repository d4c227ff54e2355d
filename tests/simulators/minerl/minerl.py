"""A stand-in for MineRL 0.4.4, made of the real old Gym's parts. Importing it registers its id."""

import sys

import gym
import numpy as np
from gym import spaces

if "pytest" not in sys.modules:  # So that a command fails as it would with the real one.
    np.int  # noqa: B018

ITEMS = ("air", "log", "planks", "diamond")


class Enum(spaces.Discrete):
    def __init__(self, *values):
        super().__init__(len(values))
        self.values = np.array(sorted(values))


class Actions(spaces.Dict):
    def no_op(self):
        idle = {key: "none" if isinstance(part, Enum) else 0 for key, part in self.spaces.items()}
        return idle | {"camera": np.zeros(2, np.float32)}


class Game(gym.Env):
    """Attacking gives a log. At each step that `fate` names comes a death, a timeout or a diamond.

    The picture shows the step, the seed, and on its left the logs.
    """

    def __init__(self, fate=(), size=(64, 64)):
        self.fate, self.size, self.next_seed, self.actions = dict(fate), size, None, []
        keys = ("forward", "back", "left", "right", "jump", "sneak", "attack")
        choices = ("craft", "nearbyCraft", "nearbySmelt", "place", "equip")
        self.action_space = Actions(
            {key: spaces.Discrete(2) for key in keys}
            | {key: Enum("none", "planks", "dirt") for key in choices}
            | {"camera": spaces.Box(-180, 180, (2,), np.float32)}
        )
        count = spaces.Box(0, 2304, (), np.int32)
        self.observation_space = spaces.Dict(
            pov=spaces.Box(0, 255, (*size, 3), np.uint8),
            inventory=spaces.Dict(dict.fromkeys(ITEMS, count)),
            life_stats=spaces.Dict(life=count, food=count, air=count),
            equipped_items=spaces.Dict(mainhand=spaces.Dict(type=Enum(*ITEMS))),
        )

    def seed(self, seed=None):
        self.next_seed = seed

    def reset(self):
        self.world = np.random.randint(256) if self.next_seed is None else self.next_seed
        self.next_seed, self.steps, self.held = None, 0, dict.fromkeys(ITEMS, 0)
        return self.observe()

    def step(self, action):
        self.actions.append(action)
        self.steps += 1
        fate = self.fate.pop(self.steps, None)
        if fate == "timeout":
            return self.observation_space.sample(), 0, True, {"error": "Connection timed out!"}
        self.held["log"] += int(action["attack"])
        self.held["planks"] += 4 * (action["craft"] == "planks")
        self.held["diamond"] += fate == "diamond"
        return self.observe(), float(action["attack"]), fate == "death", {}

    def observe(self):
        pov = np.full((*self.size, 3), [self.steps % 256, self.world % 256, 0], np.uint8)
        pov[:, : 4 * self.held["log"], 2] = 255
        return {
            "pov": pov,
            "inventory": {item: np.array(count) for item, count in self.held.items()},
            "life_stats": {"life": np.array(20), "food": np.array(20), "air": np.array(300)},
            "equipped_items": {"mainhand": {"type": np.array("air")}},
        }


gym.register("MineRLTreechop-v0", entry_point="minerl:Game", max_episode_steps=8)
