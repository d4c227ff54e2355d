"""What recording adds to stepping robosuite, and how often its scripted expert succeeds.

Run it where robosuite is installed: .venv-simulators/robosuite/bin/python benchmarks/robots.py
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import demoreel
from harness import print_machine, print_table

CAMERAS = {
    "One camera, 256x256": {"camera_name": "agentview"},
    "Three cameras, 256x256": {},
    "No camera": {"camera_name": None},
}


class Stopwatch(gym.Wrapper):
    """Adds up the time that is spent inside it."""

    seconds = 0.0

    def reset(self, **arguments: Any) -> Any:
        self.resetting = -time.perf_counter()
        result = self.env.reset(**arguments)
        self.resetting += time.perf_counter()
        return result

    def step(self, action: Any) -> Any:
        started = time.perf_counter()
        result = self.env.step(action)
        self.seconds += time.perf_counter() - started
        return result


def cost_of_recording(arguments: dict[str, Any], episodes: int) -> list[str]:
    """The same steps are timed inside the recorder and outside it, so noise in them cancels.

    The outer time has the recorder's part of each reset, and the wait for the last commit.
    """
    env = demoreel.make_env("demoreel/Robosuite-v0", **arguments)
    expert, inner, steps, outer = env.unwrapped.make_expert(), Stopwatch(env), 0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        # What a process does once is left out on both sides: imports, and compiling.
        demoreel.collect_episodes(env, Path(folder, "first"), policy="expert", max_steps=1)
        recorder = demoreel.Recorder(inner, Path(folder, "store"))
        for seed in range(episodes):
            started = time.perf_counter()
            (observation, _), over = recorder.reset(seed=seed), False
            outer += time.perf_counter() - started - inner.resetting
            while not over:
                action, started = expert(observation), time.perf_counter()
                observation, _, terminated, truncated, _ = recorder.step(action)
                outer += time.perf_counter() - started
                steps, over = steps + 1, terminated or truncated
        started = time.perf_counter()
        recorder.stop()
        outer += time.perf_counter() - started
    env.close()
    added = outer - inner.seconds
    times = (f"{seconds / steps * 1000:.2f}" for seconds in (inner.seconds, added))
    return [str(steps), *times, f"{added / inner.seconds:.1%}"]


def successes(task: str, flails: bool, episodes: int) -> str:
    """Flailing is some of the expert's steps, then three random actions, each held for eight."""
    lengths = []
    with demoreel.make_env("demoreel/Robosuite-v0", task=task, camera_name=None) as env:
        expert = env.unwrapped.make_expert()
        for seed in range(100, 100 + episodes):
            env.reset(seed=seed)
            if flails:
                random = np.random.default_rng(seed)
                for _ in range(random.integers(25)):
                    env.step(expert(None))
                for action in random.uniform(-1, 1, (3, 12)).repeat(8, axis=0):
                    env.step(action)
            wins = (step for step in range(1, 251) if env.step(expert(None))[4]["is_success"])
            lengths.append(next(wins, None))
    won = [length for length in lengths if length]
    return f"{len(won)} of {episodes}" + (f", in {np.mean(won):.0f} steps" if won else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=3, help="to record, for each row")
    parser.add_argument("--expert", type=int, metavar="EPISODES", help="measure the expert instead")
    options = parser.parse_args()
    print_machine()
    if count := options.expert:
        rows = [
            [task, *(successes(task, flails, count) for flails in (False, True))]
            for task in ("Lift", "Stack")
        ]
        print_table(["Task", "From the start", "After flailing"], rows)
        return
    rows = [[name, *cost_of_recording(how, options.episodes)] for name, how in CAMERAS.items()]
    print(f"Lift, PandaOmron, lossless frames, MUJOCO_GL={os.environ['MUJOCO_GL']}\n")
    print_table(["", "Steps", "A step, ms", "Recording it, ms", "Added"], rows)


if __name__ == "__main__":
    main()
