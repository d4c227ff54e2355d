"""Loading from 100,000 episodes and 10 million steps, beside a store a tenth the size."""

import argparse
import shutil
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium as gym
import msgspec
import numpy as np
import psutil
from torch.utils.data import DataLoader, default_collate

import demoreel
from demoreel import WindowDataset, WindowSampler
from demoreel.dataset.format.log import Log
from demoreel.dataset.storage.disk import new_id
from demoreel.schemas.commit import LogEntry
from harness import in_new_process, print_by_size, print_machine

STEPS, DISTINCT, BATCH = 100, 100, 256
FIRST_SAMPLES = 2048
WARM_SAMPLES = 500_000


class TinyFrames(gym.Env):
    observation_space = gym.spaces.Dict(
        rgb=gym.spaces.Box(0, 255, (8, 8, 3), np.uint8), state=gym.spaces.Box(-1, 1, (16,))
    )
    action_space = gym.spaces.Box(-1, 1, (4,))

    def reset(self, **_: Any) -> Any:
        return self.observation_space.sample(), {}

    def step(self, action: Any) -> Any:
        return self.observation_space.sample(), 0.0, False, False, {}


def build(path: Path, episodes: int) -> None:
    """Records a hundred episodes, and commits copies of their files under new ids, unsynced."""
    for _ in range(DISTINCT):  # One recorder would let them share shards.
        demoreel.collect_episodes(TinyFrames(), path, policy="random", max_steps=STEPS)
    entries = sorted(path.glob("log/*.json"))[1:]
    shards = [msgspec.json.decode(e.read_bytes(), type=LogEntry).commit.add[0] for e in entries]
    log = Log(path)
    catalog = log.read()
    with mock.patch("os.fsync", int):
        for number in range(DISTINCT, episodes):
            shard, name = shards[number % DISTINCT], new_id()
            shutil.copytree(path / "shards" / shard.id, path / "shards" / name)
            record = msgspec.structs.replace(shard.episodes[0], id=name)
            copy = msgspec.structs.replace(shard, id=name, episodes=(record,))
            catalog = log.append(catalog, "record", copy)


def own_memory() -> float:
    """USS, in MB. A forked worker's resident size would count its parent's pages as its own."""
    return psutil.Process().memory_full_info().uss / 1e6


def timings(path: Path) -> dict[str, float]:
    started = time.perf_counter()
    data = WindowDataset(path, window=1)
    loader = DataLoader(data, batch_sampler=WindowSampler(data, BATCH))
    opened = time.perf_counter()
    batches = iter(loader)
    for _ in islice(batches, FIRST_SAMPLES // BATCH):
        pass
    first = time.perf_counter()
    for _ in batches:
        pass
    epoch = time.perf_counter()
    served = sum(len(batch["step"]) for batch in islice(loader, WARM_SAMPLES // BATCH))
    return {
        "Opening, ms": (opened - started) * 1e3,
        f"A sample among the first {FIRST_SAMPLES:,}, µs": (first - opened) / FIRST_SAMPLES * 1e6,
        "A sample over the first epoch, µs": (epoch - opened) / len(data) * 1e6,
        "A sample in later epochs, µs": (time.perf_counter() - epoch) / served * 1e6,
    }


def memory_after_collating(samples: Any) -> float:
    default_collate(samples)
    return own_memory()


def most_in_a_worker(data: Any, batches: Any, start: str) -> float:
    options = {"collate_fn": memory_after_collating, "multiprocessing_context": start}
    return max(DataLoader(data, batch_sampler=batches, num_workers=1, **options))


def worker_memory(path: Path, start: str) -> float:
    """While it meets every episode, beyond a worker that starts alike and has only the imports."""
    imports_alone = most_in_a_worker([0], [[0]], start)
    data = WindowDataset(path, window=16)
    every_episode = np.array_split(np.arange(0, len(data), STEPS), len(data) // STEPS // 50)
    return most_in_a_worker(data, every_episode, start) - imports_alone


def memories(path: Path) -> dict[str, float]:
    return {
        f"A {name} worker beyond the imports, MB": in_new_process(worker_memory, path, start)
        for name, start in (("forked", "fork"), ("spawned", "spawn"))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder in which the stores last between runs")
    args = parser.parse_args()
    print_machine()
    sizes = (args.episodes // 10, args.episodes)
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as folder:
        paths = [(args.keep or Path(folder)).resolve() / str(size) for size in sizes]
        for path, size in zip(paths, sizes, strict=True):
            if not path.exists():
                build(path, size)
        print_by_size(sizes, [in_new_process(timings, path) for path in paths], digits=1)
        print_by_size(sizes, [memories(path) for path in paths], digits=1)


if __name__ == "__main__":
    main()
