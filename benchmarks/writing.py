"""Many small episodes, through `Writer.add` and through an import.

Each time runs until the last episode is committed. The bare loop writes and syncs a file for each
episode, which is the least that a store with a commit for each could cost.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import demoreel
from harness import folder_bytes, print_machine, print_table

STEPS = 5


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
        for form in ("minari", "lerobot"):
            source = root / f"{form}-source"
            demoreel.export_episodes(root / "add", source, form)
            figures.append(measure(form, lambda to, s=source: demoreel.import_episodes(s, to)))
    rows = [
        [name, f"{rate:,.0f}", f"{rate / figures[0][1]:.2f}", f"{files:,}", f"{size / 1e6:.1f}"]
        for name, rate, files, size in figures
    ]
    print_table(["", "Episodes a second", "To the bare loop", "Files", "MB"], rows)


if __name__ == "__main__":
    main()
