"""How fast each format is written, and how time and memory grow with ten times the data.

python benchmarks/exporting.py --footage FOLDER
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import demoreel
from demoreel.dataset.frames.jpeg import Jpeg
from footage import Frames, footage_env, load_clips, random_actions
from harness import folder_bytes, in_new_process, print_machine, print_table

EPISODE_STEPS = 600
FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    "hf": ("hf", {}),
    "webdataset": ("webdataset", {}),
    "webdataset, windows of 16": ("webdataset", {"window": 16}),
    "lerobot v3.0": ("lerobot", {}),
    "lerobot v2.1": ("lerobot", {"lerobot_version": "v2.1"}),
    "minari": ("minari", {}),
    "mp4": ("mp4", {}),
}
MP4_SHARE = 10  # It draws on every frame, so it is given this many times fewer.


def record(path: Path, frames: Frames, episodes: int, length: int) -> Path:
    with demoreel.Recorder(footage_env(frames, length), path, frames="jpeg") as env:
        for episode in range(episodes):
            env.reset(seed=episode * length)
            for action in random_actions(length):
                env.step(action)
    return path


def measure(store: Path, warm_up: Path, name: str) -> tuple[float, int, int, int]:
    """CPU seconds, the process's peak memory, the bytes written and the frames decoded."""
    (format, options), out = FORMATS[name], store.with_name("out")
    demoreel.export_episodes(warm_up, out, format, **options)  # Imports are not the work.
    shutil.rmtree(out)
    decode, decoded = Jpeg.decode, 0

    def counted(*arguments: Any) -> None:
        nonlocal decoded
        decoded += 1
        decode(*arguments)

    with mock.patch.object(Jpeg, "decode", counted):
        started = time.process_time()
        demoreel.export_episodes(store, out, format, **options)
        seconds = time.process_time() - started
    size = folder_bytes(out)
    shutil.rmtree(out)
    return seconds, peak_memory(), size, decoded


def peak_memory() -> int:
    """`ru_maxrss` would include the parent's, from before the exec."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def compare(name: str, stores: list[Path], warm_up: Path) -> list[str]:
    steps = int(demoreel.open(stores[0]).lengths.sum())
    base, *larger = (in_new_process(measure, store, warm_up, name) for store in stores)
    seconds, memory, size, decoded = base
    return [
        name,
        f"{steps / seconds:,.0f}",
        f"{size / steps:,.0f}",
        f"{decoded / steps:.2f}" if decoded else "0",
        f"{memory / 1e6:.0f}",
        *(f"{other[0] / seconds:.1f}x, {other[1] / memory:.2f}x" for other in larger),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, required=True, help="A folder of mp4 clips.")
    parser.add_argument("--episodes", type=int, default=10, help="In the smaller store.")
    parser.add_argument("--only", nargs="+", choices=FORMATS, default=list(FORMATS))
    arguments = parser.parse_args()
    frames = np.concatenate(load_clips(arguments.footage))
    print_machine()
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as scratch:
        folder, rows = Path(scratch).resolve(), []
        warm_up = record(folder / "warm-up", frames, 1, 2)
        for name in arguments.only:
            length = EPISODE_STEPS // (MP4_SHARE if name == "mp4" else 1)
            count, stores = arguments.episodes, []
            for shape in (count, length), (10 * count, length), (count, 10 * length):
                path = folder / "x".join(map(str, shape))
                stores.append(path if path.exists() else record(path, frames, *shape))
            rows.append(compare(name, stores, warm_up))
    header = ["From a `jpeg` store", "Steps a CPU second", "Bytes a step", "Decodes a step"]
    growth = ["10x episodes: time, memory", "10x length: time, memory"]
    print_table([*header, "Peak MB", *growth], rows)


if __name__ == "__main__":
    main()
