"""Many small episodes, through `Writer.add` and through an import.

Each time runs until the last episode is committed. The bare loop writes and syncs a file for each
episode, which is the least that a store with a commit for each could cost.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

import demoreel
from harness import folder_bytes, print_machine, print_table

STEPS = 5


def as_d4rl(folder: Path, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
    arrays = {"observations": states[:, :-1], "next_observations": states[:, 1:]}
    with h5py.File(folder / "steps.hdf5", "w") as file:
        for name, values in (arrays | {"actions": actions, "rewards": rewards}).items():
            file[name] = np.concatenate(values)


def as_lerobot(folder: Path, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
    """Written directly, since our own export computes statistics for each episode."""
    episodes, frames = np.divmod(np.arange(rewards.size), STEPS)
    vectors = {"observation.state": states[:, :-1], "action": actions}
    steps = {name: list(np.concatenate(values)) for name, values in vectors.items()}
    steps |= {"next.reward": rewards.ravel(), "timestamp": frames / 10, "task_index": 0}
    listed = {"episode_index": range(len(states)), "length": STEPS}
    tables = {
        "data/chunk-000/file-000": steps | {"episode_index": episodes, "frame_index": frames},
        "meta/episodes/chunk-000/file-000": listed | {"data/chunk_index": 0, "data/file_index": 0},
        "meta/tasks": {"task_index": [0], "task": ["Move."]},
    }
    for name, columns in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")
    features = {k: {"dtype": "float32", "shape": v.shape[2:]} for k, v in vectors.items()}
    info = {"codebase_version": "v3.0", "fps": 10, "features": features}
    info["data_path"] = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    (folder / "meta/info.json").write_text(json.dumps(info))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=20_000)
    count = parser.parse_args().episodes
    rng = np.random.default_rng(0)
    states = rng.random((count, STEPS + 1, 8), np.float32)
    actions, rewards = rng.random((count, STEPS, 2), np.float32), rng.random((count, STEPS))

    def bare(folder: Path) -> None:
        folder.mkdir()
        for index, arrays in enumerate(zip(states, actions, rewards, strict=True)):
            with (folder / str(index)).open("wb", buffering=0) as file:
                file.write(b"".join(array.tobytes() for array in arrays))
                os.fsync(file.fileno())

    def add(store: Path) -> None:
        with demoreel.Writer(store, fps=10) as writer:
            for state, action, reward in zip(states, actions, rewards, strict=True):
                writer.add(state, action, rewards=reward)

    def measure(name: str, write: Callable[[Path], object]) -> tuple[str, float, int, int]:
        folder, started = root / name, time.perf_counter()
        write(folder)
        rate = count / (time.perf_counter() - started)
        assert write is bare or len(demoreel.open(folder)) == count
        return name, rate, sum(map(Path.is_file, folder.rglob("*"))), folder_bytes(folder)

    print_machine()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        figures = [measure("bare", bare), measure("add", add)]
        for form, write_source in {"lerobot": as_lerobot, "d4rl": as_d4rl}.items():
            (source := root / f"{form}-source").mkdir()
            write_source(source, states, actions, rewards)
            figures.append(measure(form, lambda to, s=source: demoreel.import_episodes(s, to)))
    rows = [
        [name, f"{rate:,.0f}", f"{rate / figures[0][1]:.2f}", f"{files:,}", f"{size / 1e6:.1f}"]
        for name, rate, files, size in figures
    ]
    print_table(["", "Episodes a second", "To the bare loop", "Files", "MB"], rows)


if __name__ == "__main__":
    main()
