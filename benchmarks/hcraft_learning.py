"""Behaviour cloning and DAgger on hcraft's diamond task, at equal numbers of labels and updates.

The world has no chance in it, so every clean demonstration is the same, and cloning one is learning
it by heart. What tells the methods apart is a world in which actions slip. It would be no contest
if only DAgger met that world, so cloning is also given demonstrations that were made in it.
"""

import argparse
import multiprocessing
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch

import demoreel
from demoreel.collect import Evaluation
from harness import print_machine, print_table

SLIP, STEPS = 0.1, 100  # The expert needs 34 steps if none slips.
ROUNDS, EPISODES, UPDATES = 5, 10, 500
TEST_SEED, CLEAN_EPISODES = 7_000_000_000, 5  # Not looked at between rounds.
CLEAN, SLIPPING, DAGGER = (
    "Cloning, clean world",
    "Cloning, slipping world",
    "DAgger, slipping world",
)


class Slipping(gym.Wrapper):
    """Now and then it does a random legal action in place of the one that it was given."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._chance = np.random.default_rng([seed, 1])  # The policy's dice have the bare seed.
        observation, self._info = self.env.reset(seed=seed, options=options)
        return observation, self._info

    def step(self, action: int) -> Any:
        if self._chance.random() < SLIP:
            action = self._chance.choice(np.flatnonzero(self._info["action_mask"]))
        *result, self._info = self.env.step(action)
        return *result, self._info


class Result(NamedTuple):
    labels: int
    clean: Evaluation
    slipping: Evaluation


@cache
def world() -> gym.Env:
    """One for each process, since hcraft takes seconds to build its solving behaviours."""
    torch.set_num_threads(1)  # Two run side by side.
    return demoreel.make_env("MineHcraft-Diamond-v1", max_episode_steps=STEPS)


def tested(policy: Any, labels: int, episodes: int) -> Result:
    clean = demoreel.evaluate(world(), policy, episodes=CLEAN_EPISODES, seed=TEST_SEED)
    slipping = demoreel.evaluate(Slipping(world()), policy, episodes=episodes, seed=TEST_SEED)
    return Result(labels, clean, slipping)


def dagger(store: Path, seed: int, tests: int) -> Result:
    run = demoreel.run_dagger(
        Slipping(world()),
        store,
        rounds=ROUNDS,
        episodes=EPISODES,
        baseline={"updates": UPDATES},
        eval_episodes=1,
        seed=seed * 10_000,
    )
    return tested(run.policy, run.rounds[-1].labels, tests)


def cloning(store: Path, seed: int, tests: int, labels: int, slips: bool) -> Result:
    env, steps, episodes = Slipping(world()) if slips else world(), 0, 0
    while steps < labels:
        (episode,) = demoreel.collect_episodes(
            env, store, policy="expert", seed=seed * 10_000 + episodes, max_steps=labels - steps
        )
        steps, episodes = steps + len(episode), episodes + 1
        if not slips:  # Training would draw just the same steps from any number of copies.
            break
    policy = demoreel.train_baseline(store, updates=ROUNDS * UPDATES, seed=seed)
    return tested(policy, steps, tests)


def row_of(name: str, results: list[Result]) -> list[str]:
    clean, slipping = ([getattr(r, test) for r in results] for test in ("clean", "slipping"))
    return [
        name,
        f"{statistics.fmean(result.labels for result in results):,.0f}",
        f"{statistics.fmean(test.success_rate for test in clean):.0%}",
        f"{statistics.fmean(test.success_rate for test in slipping):.0%}",
        ", ".join(f"{test.success_rate:.0%}" for test in slipping),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="Of training.")
    parser.add_argument("--episodes", type=int, default=40, help="Of each test with slips.")
    options = parser.parse_args()
    seeds, tests = range(options.seeds), options.episodes
    print_machine()
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(2, context) as pool:
        folder = Path(name)
        daggers = [pool.submit(dagger, folder / f"dagger-{seed}", seed, tests) for seed in seeds]
        runs = {"Random legal actions": [pool.submit(tested, "random", 0, tests)]}
        for method, slips in ((CLEAN, False), (SLIPPING, True)):
            runs[method] = [
                pool.submit(cloning, folder / f"{slips}-{s}", s, tests, d.result().labels, slips)
                for s, d in zip(seeds, daggers, strict=True)
            ]
        runs |= {DAGGER: daggers, "The expert": [pool.submit(tested, "expert", 0, tests)]}
        rows = [row_of(method, [run.result() for run in own]) for method, own in runs.items()]
    print_table(["", "Labels", "Clean", f"{SLIP:.0%} of actions slip", "By seed"], rows)


if __name__ == "__main__":
    main()
