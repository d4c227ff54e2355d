"""How often the scripted expert succeeds, on seeds that were not used in writing it."""

import argparse
import math
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import tqdm

import demoreel  # noqa: F401  (registers the envs)
from harness import print_table


@dataclass(frozen=True)
class Case:
    env: str
    arguments: dict[str, Any] = field(default_factory=dict)
    variant: str = ""  # The parameter of `make_expert` to set.
    noise: float = 0.0  # The share of its actions that are replaced by random ones.


DIAMOND, ITS_OWN = {"obtain": "diamond"}, {"stop_on_success": True}
PICKAXE = {"obtain": "stone_pickaxe", "max_episode_steps": 2000}
CASES = {
    "Three logs: Wood-v0, controls": Case("Wood"),
    "Three logs: Wood-v0, 15 components": Case("Wood", variant="discrete"),
    "Three logs: Diamond-v0's `wood`": Case("Diamond", ITS_OWN | {"task": "wood"}),
    "Stone pickaxe: Survival-v0, the fair expert": Case("Survival", PICKAXE, "fair"),
    "Diamond: Survival-v0, controls": Case("Survival", DIAMOND),
    "Diamond: Survival-v0, 15 components": Case("Survival", DIAMOND, variant="discrete"),
    "Diamond: Diamond-v0": Case("Diamond", ITS_OWN),
    "Diamond: Diamond-v0, the fair expert": Case("Diamond", ITS_OWN, "fair"),
    "Diamond, 10% random: Survival-v0, controls": Case("Survival", DIAMOND, noise=0.1),
    "Diamond, 10% random: Survival-v0, 15 components": Case("Survival", DIAMOND, "discrete", 0.1),
    "Diamond, 10% random: Diamond-v0": Case("Diamond", ITS_OWN, noise=0.1),
}


def play(case: Case, seed: int) -> tuple[str, int]:
    """How the episode ended, within the env's own step limit, and after how many steps."""
    env = gym.make(f"demoreel/{case.env}-v0", frames=False, **case.arguments)
    observation, _ = env.reset(seed=seed)
    env.action_space.seed(seed)
    expert = env.unwrapped.make_expert(**{case.variant: True} if case.variant else {})
    rng, steps, terminated, truncated = np.random.default_rng(seed), 0, False, False
    while not (terminated or truncated):
        action = env.action_space.sample() if rng.random() < case.noise else expert(observation)
        observation, _, terminated, truncated, info = env.step(action)
        steps += 1
    return "success" if info["is_success"] else "death" if terminated else "time", steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=900_000, help="Tune on others.")
    parser.add_argument("--only", default="", help="Text in the names of the cases to run.")
    given = parser.parse_args()
    seeds, rows = range(given.first_seed, given.first_seed + 100), []
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for name in (name for name in CASES if given.only in name):
            played = pool.map(partial(play, CASES[name]), seeds)
            ends, steps = zip(*tqdm(played, name, len(seeds), False, disable=None), strict=True)
            won = [count for end, count in zip(ends, steps, strict=True) if end == "success"]
            counts = (str(ends.count(end)) for end in ("success", "death", "time"))
            rows.append((name, *counts, f"{statistics.median(won or [math.nan]):,.0f}"))
    print_table(["Of 100 seeds", "Succeeded", "Died", "Ran out of steps", "Median steps"], rows)


if __name__ == "__main__":
    main()
