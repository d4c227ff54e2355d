"""What recording costs, beside minecraft-gym's recorder on the same env, frames and actions."""

import argparse
import statistics
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from minecraft_gym.recording import TrajectoryRecorder

import demoreel
from footage import footage_env, load_clips, random_actions
from harness import folder_bytes, in_new_process, print_machine, print_table

RECORDERS = {"demoreel": demoreel.Recorder, "minecraft-gym": TrajectoryRecorder}
EPISODES, EPISODE_STEPS = 6, 600
STEP_SECONDS = 0.05
PACED_STEPS = 300  # On either side of the long episode's end.


@dataclass(frozen=True)
class Throughput:
    steps_per_cpu_second: float
    bytes_per_step: float


@dataclass(frozen=True)
class Endurance:
    longest_call: float
    memory_growth: int


def throughput(name: str, frames_file: Path) -> Throughput:
    """CPU time of every thread, the env's too, until all is on disk."""
    frames, actions = np.load(frames_file), random_actions(EPISODE_STEPS)
    with tempfile.TemporaryDirectory(dir=frames_file.parent) as folder:
        env = RECORDERS[name](footage_env(frames, EPISODE_STEPS), folder)
        started = time.process_time()
        for episode in range(EPISODES):
            env.reset(seed=episode * EPISODE_STEPS)
            for action in actions:
                env.step(action)
        env.close()
        seconds, steps = time.process_time() - started, EPISODES * EPISODE_STEPS
        return Throughput(steps / seconds, folder_bytes(Path(folder)) / steps)


def endurance(name: str, frames_file: Path, steps: int, paced_from: int) -> Endurance:
    """One long episode, then the start of the next, which runs while the first is committed."""
    frames, actions = np.load(frames_file), random_actions(steps + PACED_STEPS)
    with tempfile.TemporaryDirectory(dir=frames_file.parent) as folder:
        env = RECORDERS[name](footage_env(frames, steps), folder)
        with _MemoryWatch() as memory:
            longest = _timed(env.reset, seed=0)
            for step, action in enumerate(actions):
                if step == steps:
                    longest = max(longest, _timed(env.reset, seed=0))
                took = _timed(env.step, action)
                longest = max(longest, took)
                if step >= paced_from:
                    time.sleep(max(STEP_SECONDS - took, 0))
            env.close()
        return Endurance(longest, memory.growth)


def _timed(call: Any, *args: Any, **kwargs: Any) -> float:
    started = time.perf_counter()
    call(*args, **kwargs)
    return time.perf_counter() - started


class _MemoryWatch(threading.Thread):
    def __enter__(self) -> "_MemoryWatch":
        self._process, self._done = psutil.Process(), threading.Event()
        self._first, self.growth = self._process.memory_info().rss, 0
        self.start()
        return self

    def run(self) -> None:
        while not self._done.wait(0.01):
            self.growth = max(self.growth, self._process.memory_info().rss - self._first)

    def __exit__(self, *details: object) -> None:
        self._done.set()
        self.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, required=True, help="a folder of mp4 clips")
    parser.add_argument("--steps", type=int, default=36_000, help="of the long episode")
    parser.add_argument("--real-time", action="store_true", help="pace all of demoreel's steps")
    args = parser.parse_args()
    print_machine()
    # Here rather than in the system's temporary folder, which may be in memory.
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as folder:
        frames_file = Path(folder) / "frames.npy"
        np.save(frames_file, np.concatenate(load_clips(args.footage)))
        runs = [[in_new_process(throughput, n, frames_file) for n in RECORDERS] for _ in range(3)]
        near_end = args.steps - PACED_STEPS
        paced_from = {"demoreel": 0 if args.real_time else near_end, "minecraft-gym": near_end}
        long = [
            in_new_process(endurance, n, frames_file, args.steps, paced_from[n]) for n in RECORDERS
        ]
    rates = [
        statistics.median(r.steps_per_cpu_second for r in rs) for rs in zip(*runs, strict=True)
    ]
    rows = [
        _row("Steps per CPU second", rates),
        _row("Bytes a step", [result.bytes_per_step for result in runs[0]]),
        _row("Longest `step()` or `reset()`, ms", [r.longest_call * 1000 for r in long]),
        _row("Memory growth, MB", [r.memory_growth / 1e6 for r in long]),
    ]
    print_table(["", *RECORDERS, "ratio"], rows)


def _row(label: str, values: list[float]) -> list[str]:
    return [label, *(f"{value:,.0f}" for value in values), f"{values[0] / values[1]:.2g}"]


if __name__ == "__main__":
    main()
