"""Collecting with the baseline on Wood-v0, from one env and from several at once."""

import argparse
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium as gym

import demoreel
from harness import print_machine, print_table

COUNTS, TURNS, STEPS = (1, 16), 3, 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=32)
    episodes = parser.parse_args().episodes
    print_machine()
    make = partial(gym.make, "demoreel/Wood-v0", max_episode_steps=STEPS)
    envs = {n: make() if n == 1 else gym.vector.SyncVectorEnv([make] * n) for n in COUNTS}
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as name:
        demoreel.collect_episodes(make(), Path(name, "expert"), policy="expert", episodes=4, seed=0)
        policy = demoreel.train_baseline(Path(name, "expert"), updates=50)

        def rate(count: int, turn: int) -> float:
            path, started = Path(name, f"{count}-{turn}"), time.perf_counter()
            played = demoreel.collect_episodes(
                envs[count], path, policy=policy, episodes=episodes, seed=0
            )
            return sum(map(len, played)) / (time.perf_counter() - started)

        turns = [{count: rate(count, turn) for count in COUNTS} for turn in range(TURNS)]
    rates = {count: statistics.median(turn[count] for turn in turns) for count in COUNTS}
    rows = [[str(n), f"{rates[n]:,.0f}", f"{rates[n] / rates[1]:.2f}"] for n in COUNTS]
    print_table(["Envs", "Steps a second", "To one env"], rows)


if __name__ == "__main__":
    main()
