"""What recording adds to the time of stepping hcraft.

The same actions are played on the bare env and under a Recorder, in turns. Recording's time runs
until its last episode is committed, and takes in all that the adapter does.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import gymnasium as gym

import demoreel
from harness import print_machine, print_table

ENV = "MineHcraft-Diamond-v1"
LONG = 1000  # Steps of random play.


def actions_of(policy: str, store: Path) -> list[int]:
    env = demoreel.make_env(ENV)
    (episode,) = demoreel.collect_episodes(env, store, policy=policy, seed=0, max_steps=LONG)
    return episode["actions"].tolist()


def seconds(env: gym.Env, episodes: Sequence[list[int]], clock: Callable[[], float]) -> float:
    started = clock()
    for actions in episodes:
        env.reset(seed=0)
        for action in actions:
            env.step(action)
    env.close()
    return clock() - started


def row_of(name: str, episodes: list[list[int]], store: Path, options: argparse.Namespace) -> list:
    clock, pairs = time.process_time if options.cpu else time.perf_counter, []
    for turn in range(options.turns):
        # Neither has Gymnasium's checker, and neither always goes first.
        envs = [gym.make(ENV).unwrapped, demoreel.Recorder(gym.make(ENV), store)]
        times = {env: seconds(env, episodes, clock) for env in envs[:: -1 if turn % 2 else 1]}
        pairs.append([times[env] for env in envs])
    steps = sum(map(len, episodes))
    assert demoreel.open(store).lengths.sum() == options.turns * steps
    added = [recorded / bare - 1 for bare, recorded in pairs]
    return [
        name,
        *(f"{statistics.median(times) / steps * 1e3:.2f}" for times in zip(*pairs, strict=True)),
        f"{statistics.median(added):.1%}",
        f"{min(added):.1%} to {max(added):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--cpu", action="store_true", help="The CPU time of all threads.")
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        short, long = (actions_of(policy, folder / policy) for policy in ("expert", "random"))
        rows = [
            row_of(f"The expert's, of {len(short)} steps", [short] * 30, folder / "short", options),
            row_of(f"Random, of {len(long):,} steps", [long], folder / "long", options),
        ]
    print_table(["Episodes", "Bare, ms a step", "Recorded", "Added, median", "Range"], rows)


if __name__ == "__main__":
    main()
