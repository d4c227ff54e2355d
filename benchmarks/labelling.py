"""How well an inverse model tells actions from video, and what its labels are worth to a policy."""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

import demoreel
from harness import print_machine, print_table

WOOD, DIAMOND = "demoreel/Wood-v0", "demoreel/Diamond-v0"
ATTEMPT_STEPS, TEST_STEPS = 300, 600
TEST_SEED = 8_000_000_000  # Not looked at in tuning.
IN_A_TASK = 10  # Episodes.
ARMS = {
    "all": "All labels",
    "labelled": "A tenth, and the rest model-labelled",
    "tenth": "A tenth alone",
}
PARTS = ("telling", "teaching")


class Wanderer:
    """A script that holds random keys and sweeps the mouse, so that every key of moving is used."""

    def reset(self, seed: int | None = None) -> None:
        self._rng, self._left, self._pitch = np.random.default_rng(seed), 0, 0.0
        self._turn = np.zeros(2)

    def __call__(self, observation: Any) -> demoreel.Controls:
        rng, slot = self._rng, -1
        if not self._left:
            self._left, self._keys = int(rng.integers(4, 24)), self._some_keys()
            self._aim = rng.laplace(0, (3, 1.5)) * (rng.random() < 0.7) - (0, self._pitch / 25)
            if rng.random() < 0.3:
                slot = int(observation["equipped_slot"] + rng.integers(1, 9)) % 9
        self._left -= 1
        self._turn += (self._aim - self._turn) * rng.uniform(0.2, 0.8)
        pitch = float(np.clip(self._turn[1], -70 - self._pitch, 70 - self._pitch))
        self._pitch += pitch
        turns = {"yaw_delta": float(self._turn[0]), "pitch_delta": pitch}
        return demoreel.Controls(**self._keys, **turns, hotbar_slot=slot)

    def _some_keys(self) -> dict[str, Any]:
        rng = self._rng
        ahead, aside = rng.choice((1, 0, -1), p=(0.5, 0.3, 0.2)), rng.choice((0, 0, 0, 1, -1))
        manner = rng.choice(("walk", "jump", "sneak", "sprint"), p=(0.45, 0.2, 0.1, 0.25))
        keys = {name: bool(manner == name) for name in ("jump", "sneak")}
        keys |= {"sprint": bool(manner == "sprint" and ahead > 0), "attack": rng.random() < 0.25}
        return keys | {"move_z": float(ahead), "move_x": float(aside)}


def collect(store: Path, env: str, player: str, seed: int, episodes: int) -> None:
    policy = Wanderer() if player == "wanderer" else player
    demoreel.collect_episodes(
        gym.make(env), store, policy=policy, episodes=episodes, seed=seed, max_steps=ATTEMPT_STEPS
    )


def as_video(store: Path, videos: Path, seeds: range) -> None:
    """Write those episodes as bare mp4 files, and import the files."""
    chosen = demoreel.open(store).where(f"seed >= {seeds.start} and seed < {seeds.stop}")
    with tempfile.TemporaryDirectory() as scratch:
        demoreel.export_episodes(chosen, export := Path(scratch, "export"), "mp4", plain=True)
        (bare := Path(scratch, "bare")).mkdir()
        for path in export.rglob("*.mp4"):
            path.rename(bare / path.name)
        # They are decoded once, since a policy's random reads would decode each group many times.
        demoreel.import_episodes(bare, videos, frames="lossless")


def is_kept(store: Path, episodes: int) -> bool:
    """Say whether an earlier run has left this store."""
    if store.exists() and len(demoreel.open(store)) != episodes:
        raise SystemExit(f"{store} does not have {episodes} episodes. Delete it, and run again.")
    return store.exists()


def first_of(store: Path, count: int) -> demoreel.Store:
    opened = demoreel.open(store)
    return opened.select(np.argsort(opened.facts("seed"))[:count])


def train_inverse(store: Path, count: int, checkpoint: Path, settings: dict[str, Any]) -> None:
    demoreel.train_inverse(first_of(store, count), **settings).save(checkpoint)


def label(videos: Path, part: int, parts: int, checkpoint: Path, device: str) -> None:
    demoreel.label_actions(demoreel.open(videos)[part::parts], checkpoint, device=device)


def train_policy(
    store: Path, count: int, videos: list[Path], checkpoint: Path, settings: dict[str, Any]
) -> None:
    demoreel.train_baseline([first_of(store, count), *videos], **settings).save(checkpoint)


def successes(checkpoint: Path, seed: int, episodes: int) -> int:
    env = gym.make(WOOD, max_episode_steps=TEST_STEPS)
    evaluation = demoreel.evaluate(env, str(checkpoint), episodes=episodes, seed=seed)
    return round(evaluation.success_rate * episodes)


def scores_of(store: Path, checkpoint: Path, device: str, frames: str | None = None) -> Any:
    """With `frames`, the episodes go through that lossy codec first."""
    with tempfile.TemporaryDirectory() as scratch:
        if frames:
            demoreel.convert(store, store := Path(scratch, "lossy"), frames=frames)
        return demoreel.evaluate_inverse(store, checkpoint, device=device)


def tasks_of(first_seed: int, episodes: int) -> list[tuple[int, int]]:
    starts = range(0, episodes, IN_A_TASK)
    return [(first_seed + start, min(IN_A_TASK, episodes - start)) for start in starts]


@dataclass
class Run:
    """Each measurement has a thread, which hands its work to the one pool of processes."""

    args: argparse.Namespace
    folder: Path
    pool: ProcessPoolExecutor
    started: float

    def each(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> list[Any]:
        return [future.result() for future in [self.pool.submit(function, *t) for t in tasks]]

    def one(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.pool.submit(function, *arguments).result()

    def say(self, text: str) -> None:
        print(f"{time.perf_counter() - self.started:4.0f} s  {text}", flush=True)

    def collected(self, name: str, env: str, player: str, seed: int, episodes: int) -> Path:
        store = self.folder / name
        if not is_kept(store, episodes):
            self.each(collect, [(store, env, player, *task) for task in tasks_of(seed, episodes)])
        return store

    def inverse(self, store: Path, count: int, seed: int) -> Path:
        checkpoint = self.folder / f"{store.name}-{count}-inverse.safetensors"
        settings = {"seed": seed, "updates": self.args.inverse_updates, "device": self.args.device}
        self.one(train_inverse, store, count, checkpoint, settings)
        return checkpoint

    def say_scores(self, name: str, scores: Any) -> None:
        keys = [f"{key} {f1:.3f} ({scores.uses[key]:,})" for key, f1 in scores.f1.items()]
        turns = [f"{key} {r2:.3f}" for key, r2 in scores.r2.items()]
        self.say(
            f"{name}, on {scores.steps:,} unseen steps.\n        F1 (steps used): {', '.join(keys)}"
            f"\n        R²: {', '.join(turns) or 'no amounts'}\n        All right in "
            f"{scores.right:.1%} of steps, at a mean confidence of {scores.confidence:.1%}"
        )

    def telling(self, name: str, env: str, player: str) -> None:
        args, tag = self.args, f"{env.split('/')[1]}-{player}"
        store = self.collected(tag, env, player, 1_000_000, args.episodes)
        with ThreadPoolExecutor(1) as meanwhile:
            training = meanwhile.submit(self.inverse, store, args.episodes, 0)
            test = self.collected(f"{tag}-test", env, player, TEST_SEED, args.tests // 2)
        tasks = [(test, training.result(), args.device, frames) for frames in (None, "video")]
        for scores, form in zip(self.each(scores_of, tasks), ("exact", "H.264"), strict=True):
            self.say_scores(f"{name}, {form} frames", scores)

    def teaching(self, seed: int) -> list[float]:
        """Give the success rate of each arm."""
        total, first = self.args.episodes, seed * 10_000
        store, tenth = self.collected(f"wood-{seed}", WOOD, "expert", first, total), total // 10

        def with_videos() -> float:
            videos = self.folder / f"videos-{seed}"
            training = arms.submit(self.inverse, store, tenth, seed)
            rest = [] if is_kept(videos, total - tenth) else tasks_of(first + tenth, total - tenth)
            self.each(as_video, [(store, videos, range(at, at + count)) for at, count in rest])
            parts, checkpoint = min(3, total - tenth), training.result()
            self.each(
                label, [(videos, n, parts, checkpoint, self.args.device) for n in range(parts)]
            )
            self.say(f"Seed {seed}: labelled {len(demoreel.open(videos))} videos.")
            return self.policy("labelled", store, tenth, [videos], seed)

        ways = {
            "all": lambda: self.policy("all", store, total, [], seed),
            "labelled": with_videos,
            "tenth": lambda: self.policy("tenth", store, tenth, [], seed),
        }
        with ThreadPoolExecutor(4) as arms:
            return [rate.result() for rate in [arms.submit(ways[arm]) for arm in self.args.arms]]

    def policy(self, arm: str, store: Path, count: int, videos: list[Path], seed: int) -> float:
        checkpoint, tests = self.folder / f"policy-{arm}-{seed}.safetensors", self.args.tests
        settings = {"seed": seed, "updates": self.args.updates, "device": self.args.device}
        self.one(train_policy, store, count, videos, checkpoint, settings)
        tasks = [(checkpoint, *task) for task in tasks_of(TEST_SEED, tests)]
        rate = sum(self.each(successes, tasks)) / tests
        self.say(f"Seed {seed}: {ARMS[arm]}: {rate:.1%} of {tests}.")
        return rate


def measure(run: Run) -> None:
    seeds = range(run.args.seeds if "teaching" in run.args.only else 0)
    players = [
        ("Wood-v0's scripted expert", WOOD, "expert"),
        ("A script that wanders in Wood-v0", WOOD, "wanderer"),
        ("Diamond-v0's scripted expert", DIAMOND, "expert"),
    ]
    # Or each process would compile the world and its expert for itself.
    run.collected("first", WOOD, "expert", 0, 1)
    with ThreadPoolExecutor(len(seeds) + len(players)) as threads:
        taught = [threads.submit(run.teaching, seed) for seed in seeds]
        told = [threads.submit(run.telling, *p) for p in players if "telling" in run.args.only]
        by_arm = list(zip(*(future.result() for future in taught), strict=True))
        if by_arm:
            rows = [
                [ARMS[arm], *(f"{rate:.1%}" for rate in rates), f"{statistics.fmean(rates):.1%}"]
                for arm, rates in zip(run.args.arms, by_arm, strict=True)
            ]
            print_table(["Success in Wood-v0", *(f"Seed {n}" for n in seeds), "Mean"], rows)
        for future in told:
            future.result()
    run.say("Done.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--jobs", type=int, default=2, help="processes, with one thread each")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--arms", choices=ARMS, nargs="+", default=list(ARMS), help="to teach")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=150, help="to learn from, 10 or more")
    parser.add_argument("--tests", type=int, default=100, help="episodes, for each policy")
    parser.add_argument("--updates", type=int, default=2000, help="of a policy")
    parser.add_argument("--inverse-updates", type=int, default=2000, help="of an inverse model")
    parser.add_argument("--keep", type=Path, help="a folder, whose stores a later run uses again")
    args = parser.parse_args()
    print_machine()
    if args.device.startswith("cuda"):
        print(f"{torch.cuda.get_device_name(args.device)}\n", flush=True)
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(args.jobs, context, torch.set_num_threads, (1,)) as pool,
    ):
        measure(Run(args, args.keep or Path(scratch), pool, time.perf_counter()))


if __name__ == "__main__":
    main()
