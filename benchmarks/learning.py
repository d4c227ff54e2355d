"""Random play, behaviour cloning and DAgger on Wood-v0 from pixels, at equal numbers of labels."""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import torch

import demoreel
from demoreel.collect import Evaluation
from harness import print_machine, print_table

SEEDS = (0, 1, 2)
ROUNDS, EPISODES, ATTEMPT_STEPS, UPDATES = 6, 50, 300, 1500
TEST_SEED, TEST_EPISODES = 7_000_000_000, 100  # Not looked at in tuning, nor between rounds.
STUDENT_T = 4.303  # At 95%, for three values.


class Result(NamedTuple):
    labels: int
    minutes: float  # To collect and train.
    evaluation: Evaluation


def tested(policy: object, labels: int, started: float) -> Result:
    minutes = (time.perf_counter() - started) / 60
    env = gym.make("demoreel/Wood-v0")
    return Result(
        labels, minutes, demoreel.evaluate(env, policy, episodes=TEST_EPISODES, seed=TEST_SEED)
    )


def dagger(store: Path, seed: int) -> Result:
    started = time.perf_counter()
    run = demoreel.run_dagger(
        gym.make("demoreel/Wood-v0"),
        store,
        rounds=ROUNDS,
        episodes=EPISODES,
        attempt_steps=ATTEMPT_STEPS,
        baseline={"updates": UPDATES},
        eval_episodes=1,
        seed=seed * 10_000,
    )
    return tested(run.policy, run.rounds[-1].labels, started)


def cloning(store: Path, seed: int, labels: int) -> Result:
    """From the expert's own play, with as many labels and as many updates as DAgger had."""
    started, env, steps, episodes = time.perf_counter(), gym.make("demoreel/Wood-v0"), 0, 0
    while steps < labels:
        left = labels - steps
        batch = demoreel.collect_episodes(
            env,
            store,
            policy="expert",
            episodes=max(left // ATTEMPT_STEPS, 1),
            seed=seed * 10_000 + episodes,
            max_steps=min(left, ATTEMPT_STEPS),
        )
        steps, episodes = steps + sum(map(len, batch)), episodes + len(batch)
    return tested(
        demoreel.train_baseline(store, updates=ROUNDS * UPDATES, seed=seed), steps, started
    )


def run_one(folder: Path, method: str, seed: int, labels: int = 0) -> Result:
    torch.set_num_threads(1)  # Two run side by side.
    store = folder / f"{method}-{seed}"
    result = dagger(store, seed) if method == "dagger" else cloning(store, seed, labels)
    print(f"{method}, seed {seed}: {result.evaluation.success_rate:.0%}", flush=True)
    return result


def success(evaluation: Evaluation) -> str:
    low, high = evaluation.success_interval
    return f"{evaluation.success_rate:.0%} ({low:.0%} to {high:.0%})"


def row_of(name: str, results: list[Result]) -> list[str]:
    rates = [result.evaluation.success_rate for result in results]
    half = STUDENT_T * statistics.stdev(rates) / len(rates) ** 0.5
    return [
        name,
        *(success(result.evaluation) for result in results),
        f"{statistics.fmean(rates):.0%} ± {half * 100:.0f}",
        f"{statistics.fmean(result.labels for result in results):,.0f}",
        f"{max(result.minutes for result in results):.1f}",
    ]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_machine()
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2, context) as pool:
        submit = partial(pool.submit, run_one, Path(folder))
        daggers = [submit("dagger", seed) for seed in SEEDS]
        clones = [
            submit("cloning", s, d.result().labels) for s, d in zip(SEEDS, daggers, strict=True)
        ]
        random = pool.submit(tested, "random", 0, 0.0)
        rows = [
            ["Random play", success(random.result().evaluation), "", "", "", "0", ""],
            row_of("Behaviour cloning", [future.result() for future in clones]),
            row_of("DAgger", [future.result() for future in daggers]),
        ]
    print_table(["", *(f"Seed {seed}" for seed in SEEDS), "Mean", "Labels", "Minutes"], rows)


if __name__ == "__main__":
    main()
