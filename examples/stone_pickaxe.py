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
    """Adds what is in the hotbar's slots, and whether a screen is open. It hides the pose."""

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
        hotbar = slots[:9] @ self.kinds[:, : len(MILESTONES)] > 0, seen["inventory_counts"][:9] > 0
        facts = [sensed["facts"], *map(np.ravel, hotbar), [self.in_screen]]
        return sensed | {"facts": np.concatenate(facts, dtype=np.float32)}

    def step(self, action: Any) -> tuple[Any, ...]:
        *result, info = super().step(action)
        reached = dict(zip(MILESTONES, (self.most @ self.kinds > 0).tolist(), strict=False))
        reached["stone_pickaxe"] |= info["is_success"]  # It counts while the cursor carries it.
        return *result, info | {"achievements": reached}


def shift_the_world(batch: diamond.Batch) -> None:
    """Leave the screens as they are, since their slots are always in the same place."""
    in_screen, pictures = batch["obs_facts"][:, 0, -1] > 0, batch["obs_image"]
    diamond.shift(batch)
    batch["obs_image"][in_screen] = pictures[in_screen]


def make_env() -> gym.Env:
    settings = {"obtain": "stone_pickaxe", "width": 64, "height": 64, "max_episode_steps": 2000}
    env = gym.make("demoreel/Survival-v0", **settings)
    return Senses(env, env.unwrapped.backend.item_names)


def options() -> argparse.ArgumentParser:
    parser = diamond.options(__doc__)
    parser.set_defaults(rounds=6, episodes=96, steps=600)
    return parser


def main(args: argparse.Namespace) -> Evaluation | None:
    teaching = {"expert": "fair-expert", "action_codec": "survival"}
    policy = diamond.learn(make_env, shift_the_world, args, **teaching)
    return diamond.test(make_env, policy, args) if args.tests else None


if __name__ == "__main__":
    main(options().parse_args())
