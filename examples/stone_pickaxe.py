"""The recipe of diamond.py on Survival-v0, where breaking takes time and crafting needs screens.

python examples/stone_pickaxe.py runs/pickaxe
"""

import argparse
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

import demoreel
import diamond
from demoreel.collect import Evaluation

MILESTONES = diamond.ITEMS[:7]
PITCH, TURNS = 10, (0, -6, 6, -18, 18)  # The action's component, and its degrees at each choice.


class Senses(diamond.Senses):
    """Gives the same parts as for Diamond-v0, and whether a screen is open. It hides the pose."""

    def forget(self) -> None:
        super().forget()
        self.most, self.degrees, self.in_screen = np.zeros(len(self.kinds)), 0, False

    def remember(self, action: Any) -> None:
        if isinstance(action, demoreel.Controls):  # A ChunkPolicy gives its action in this form.
            action = self.unwrapped.to_action(action)
        self.recent = np.array([action, *self.recent[:-1]], np.int64)
        if not self.in_screen:
            self.degrees = min(max(self.degrees + TURNS[action[PITCH]], -90), 90)
        self.pitch = min(max(round(self.degrees / 18), -4), 4)

    def sensed(self, seen: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        slots = seen["inventory_ids"][:, None] == np.arange(len(self.kinds))
        counts = seen["inventory_counts"] @ slots
        self.most, self.in_screen = np.maximum(self.most, counts), bool(seen["ui_mode"])
        parts = {"inventory": counts, "inventory_max": self.most}
        parts |= {"equipped": slots[seen["equipped_slot"]], "image": seen["rgb"].transpose(2, 0, 1)}
        vitals = seen["vitals"][:, None]
        parts |= {"health": vitals[0], "hunger": vitals[1], "breath": vitals[3]}
        sensed = super().sensed(parts)
        return sensed | {"facts": np.append(sensed["facts"], np.float32(self.in_screen))}

    def step(self, action: Any) -> tuple[Any, ...]:
        *result, info = super().step(action)
        reached = dict(zip(MILESTONES, (self.most @ self.kinds > 0).tolist(), strict=False))
        reached["stone_pickaxe"] |= info["is_success"]  # It counts while the cursor carries it.
        return *result, info | {"achievements": reached}


def make_env() -> gym.Env:
    settings = {"obtain": "stone_pickaxe", "width": 64, "height": 64, "max_episode_steps": 2000}
    env = gym.make("demoreel/Survival-v0", **settings)
    return Senses(env, env.unwrapped.backend.item_names)


def options() -> argparse.ArgumentParser:
    parser = diamond.options(__doc__)
    parser.set_defaults(steps=500, updates=1500)
    return parser


def main(args: argparse.Namespace) -> Evaluation | None:
    teaching = {"expert": "discrete-expert", "action_codec": "survival"}
    policy = diamond.learn(make_env, diamond.shift, args, **teaching)
    return diamond.test(make_env, policy, args) if args.tests else None


if __name__ == "__main__":
    main(options().parse_args())
