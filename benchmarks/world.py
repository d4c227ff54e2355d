"""The built-in world's speed, beside crafter's, on one core."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import crafter
import gymnasium as gym
import numpy as np

import demoreel  # noqa: F401  (registers the envs)
from harness import print_machine, print_table

SEEDS, STEPS, ROUNDS = range(8), 1000, 7
SIZES = {"64x64": 64, "128x128": 128, "no frames": None}
PLAYS = [(env, player) for env in ("Survival", "Diamond") for player in ("random", "expert")]
FIRST_STEP = "import gymnasium, demoreel; e = gymnasium.make('demoreel/Survival-v0'); e.reset()"
FIRST_STEP += "; e.step(e.action_space.sample())"


def make(name: str, side: int | None) -> gym.Env[Any, Any]:
    size = {"size": (side, side)} if name == "Diamond" else {"width": side, "height": side}
    return gym.make(f"demoreel/{name}-v0", **size if side else {"frames": False})


def actions_of(name: str, player: str, seed: int) -> list[Any]:
    """Chosen beforehand, so that only the env is timed."""
    env, actions, ended = make(name, None), [], False
    env.reset(seed=seed)
    env.action_space.seed(seed)
    expert = env.unwrapped.make_expert(**{"discrete": True} if name == "Survival" else {})
    while len(actions) < STEPS and not ended:
        actions.append(expert(None) if player == "expert" else env.action_space.sample())
        ended = env.step(actions[-1])[2]
    return actions


def our_rate(env: gym.Env[Any, Any], episodes: Sequence[Sequence[Any]]) -> float:
    seconds = 0.0
    for seed, actions in zip(SEEDS, episodes, strict=True):
        env.reset(seed=seed)
        started = time.perf_counter()
        for action in actions:
            env.step(action)
        seconds += time.perf_counter() - started
    return sum(map(len, episodes)) / seconds


def crafters_rate() -> float:
    """Random play at 64x64. Its resets, which are slow, are left out as ours are."""
    seconds, steps = 0.0, 0
    for seed in SEEDS:
        env, ended = crafter.Env(seed=seed), False
        actions = iter(np.random.default_rng(seed).integers(env.action_space.n, size=10_000))
        env.reset()
        started = time.perf_counter()
        while not ended:
            ended, steps = env.step(next(actions))[2], steps + 1
        seconds += time.perf_counter() - started
    return steps / seconds


def reset_times() -> list[float]:
    env, times = make("Survival", 128), []
    for seed in range(101):
        started = time.perf_counter()
        env.reset(seed=seed)
        times.append(time.perf_counter() - started)
    return times[1:]


def start_times() -> list[float]:
    """From launching Python to the end of the first step: compiling, and then from the cache."""
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(4):
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", FIRST_STEP], env={"NUMBA_CACHE_DIR": cache}, check=True
            )
            times.append(time.perf_counter() - started)
    return times


def main() -> None:
    print_machine()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    episodes = {play: [actions_of(*play, seed) for seed in SEEDS] for play in PLAYS}
    envs = {(play, size): make(play[0], side) for play in PLAYS for size, side in SIZES.items()}
    rounds = [
        {"crafter": crafters_rate()} | {k: our_rate(e, episodes[k[0]]) for k, e in envs.items()}
        for _ in range(ROUNDS)
    ]
    rates = {case: statistics.median(one[case] for one in rounds) for case in rounds[0]}
    peer = rates.pop("crafter")
    cells = {case: f"{rate:,.0f} ({rate / peer:.1f}x)" for case, rate in rates.items()}
    rows = [(f"{p[0]}-v0, {p[1]}", *(cells[p, size] for size in SIZES)) for p in PLAYS]
    print_table(["Steps a second", *SIZES], [("crafter, random", f"{peer:,.0f}", "", ""), *rows])
    resets, (first, *later) = reset_times(), start_times()
    times = {
        "Reset, median of 100 seeds": statistics.median(resets),
        "Reset, slowest": max(resets),
        "First start, compiling": first,
        "Later starts": statistics.median(later),
    }
    print_table(["", "Seconds"], [(name, f"{value:.3f}") for name, value in times.items()])


if __name__ == "__main__":
    main()
