"""Whether a store's default labels teach: the loop in docs/loading.md beside the baseline."""

import multiprocessing
import re
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium as gym
import torch

import demoreel
from harness import print_machine, print_table
from learning import SEEDS, TEST_EPISODES, TEST_SEED

EPISODES, EPOCHS, BATCH = 300, 4, 64  # The last two are the page's.
PAGE = Path(__file__).parents[1] / "docs/loading.md"


def by_the_page(store: demoreel.Store, seed: int) -> object:
    """Runs the page's own code, so that the figure is about what people copy."""
    found = re.search(r"### A training loop.*?```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    names = {"demoreel": demoreel, "torch": torch, "DataLoader": torch.utils.data.DataLoader}
    torch.manual_seed(seed)
    exec(found[1], scope := names | {"store": store})
    return scope["policy"]


def by_the_baseline(store: demoreel.Store, seed: int) -> object:
    updates = EPOCHS * int(store.lengths.sum()) // BATCH
    return demoreel.train_baseline(store, updates=updates, seed=seed)


LEARNERS = {"The loop in the docs": by_the_page, "The baseline": by_the_baseline}


def success_of(name: str, path: str, seed: int) -> float:
    torch.set_num_threads(1)  # Two run side by side.
    policy, env = LEARNERS[name](demoreel.open(path), seed), gym.make("demoreel/Wood-v0")
    return demoreel.evaluate(env, policy, episodes=TEST_EPISODES, seed=TEST_SEED).success_rate


def main() -> None:
    print_machine()
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as path, ProcessPoolExecutor(2, context) as pool:
        env = gym.make("demoreel/Wood-v0")
        demoreel.collect_episodes(env, path, policy="expert", episodes=EPISODES, seed=0)
        runs = {n: [pool.submit(success_of, n, path, seed) for seed in SEEDS] for n in LEARNERS}
        rates = {name: [run.result() for run in own] for name, own in runs.items()}
    rows = [[n, *(f"{r:.0%}" for r in (*own, statistics.fmean(own)))] for n, own in rates.items()]
    print_table(["Success on Wood-v0", *(f"Seed {seed}" for seed in SEEDS), "Mean"], rows)


if __name__ == "__main__":
    main()
