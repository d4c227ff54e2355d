"""Loading real footage through a DataLoader, beside a bare loop, LeRobot, Minari and WebDataset."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import torch
from numcodecs import blosc
from torch.utils.data import DataLoader

import demoreel
from footage import footage_env, load_clips, random_actions
from harness import (
    JPEG_QUALITY,
    WINDOW,
    Peers,
    Trial,
    batch_size,
    folder_bytes,
    medians,
    print_machine,
    print_table,
    psnr,
    rate_of,
)

CODECS = {"lossless": {}, "jpeg": {"quality": JPEG_QUALITY}, "video": {}}
PEERS = {"lerobot": "LeRobot", "minari": "Minari", "webdataset": "WebDataset, in order"}
KEYS = ["obs_rgb", "label_controls", "label_actions", "label_mask"]


def write(path: Path, clips: np.ndarray, actions: np.ndarray) -> list[float]:
    """Bytes a step, and PSNR."""
    frames, steps = clips.reshape(-1, *clips.shape[2:]), clips.shape[1]
    codec = demoreel.frame_codec(path.name, **CODECS[path.name])
    with demoreel.Recorder(footage_env(frames, steps - 1), path, frames=codec) as env:
        for first in range(0, len(frames), steps):
            env.reset(seed=first)
            for action in actions[:-1]:
                env.step(action)
    stored = np.concatenate([episode["obs_rgb"] for episode in demoreel.open(path)])
    return [folder_bytes(path) / len(frames), psnr(stored, frames)]


def whole_windows(data: demoreel.WindowDataset, window: int) -> Any:
    """Padding is not decoded, so it must not count as frames."""
    (store,) = data.stores
    return 1 - len(store) * (window - 1) / 2 / store.lengths.sum()


def our_trial(path: Path, window: int, cold: bool = False, workers: int | None = None) -> Trial:
    data = demoreel.WindowDataset(path, window, KEYS)
    sampler: Any = demoreel.WindowSampler(data, batch_size(window), drop_last=True)
    if workers is not None:  # One epoch would end before the workers are under way.
        sampler = [batch for _ in range(20) for batch in sampler]
    list(DataLoader(data, batch_sampler=[range(0, len(data), 500)]))  # Every episode, once.
    loader = DataLoader(data, batch_sampler=sampler, num_workers=workers or 0)
    frames = batch_size(window) * window * whole_windows(data, window)
    return partial(rate_of, loader, frames, path if cold else None)


class BareLoop:
    """Read, checksum and decode, at random, with files open and offsets in lists. No labels."""

    def __init__(self, path: Path, window: int, shape: tuple[int, ...]) -> None:
        self._chunks, self._window = [], window
        for episode in demoreel.open(path):
            file = path / f"shards/{episode.id}/arrays.zarr/obs_rgb/c.0.0.0.0"
            index = np.frombuffer(file.read_bytes()[-16 * (len(episode) + 1) - 4 : -4], "<u8")
            descriptor = os.open(file, os.O_RDONLY)
            self._chunks += [(descriptor, size, at) for at, size in index.reshape(-1, 2).tolist()]
        self._batch = list(np.ones((batch_size(window) * window, *shape), np.uint8))
        self._rng = np.random.default_rng(0)

    def __iter__(self) -> Iterator[None]:
        starts = self._rng.integers(
            len(self._chunks) - self._window, size=(50, batch_size(self._window))
        )
        for rows in (starts[..., None] + np.arange(self._window)).reshape(50, -1).tolist():
            for row, out in zip(rows, self._batch, strict=True):
                chunk = os.pread(*self._chunks[row])
                assert google_crc32c.value(chunk) == 0x48674BC7
                blosc.decompress(chunk, out)
            yield


def one_core(folder: Path, peers: Peers | None, shape: tuple[int, ...]) -> dict[Any, float]:
    trials: dict[Any, Trial] = {}
    for window, cold in ((1, False), (WINDOW, False), (1, True), (WINDOW, True)):
        bare = BareLoop(folder / "lossless", window, shape)
        frames, dropped = batch_size(window) * window, folder / "lossless" if cold else None
        trials["bare", window, cold] = partial(rate_of, bare, frames, dropped)
        trials |= {(name, window, cold): our_trial(folder / name, window, cold) for name in CODECS}
        for name in PEERS if peers else ():
            # LeRobot's windows are of images alone, which is its quicker case.
            trials[name, window, cold] = partial(peers.ask, "read", name, window, window == 1, cold)
    warm = {case: trial for case, trial in trials.items() if not case[2]}
    return medians(warm) | medians({case: trials[case] for case in trials if case not in warm})


def report(sizes: dict[str, list[float]], rates: dict[Any, float]) -> None:
    names = {"bare": "Bare loop"} | {name: f"demoreel `{name}`" for name in CODECS} | PEERS
    cases = [(window, cold) for cold in (False, True) for window in (1, WINDOW)]
    rows = []
    for name, label in names.items():
        if (name, 1, False) in rates:
            size, quality = sizes["lossless" if name == "bare" else name]
            fidelity = "exact" if quality == np.inf else f"{quality:.1f}"
            rows.append(
                [label, f"{size:,.0f}", fidelity, *(f"{rates[name, *c]:,.0f}" for c in cases)]
            )
    print_table(
        ["", "Bytes a step", "PSNR", "Single", "Windows", "Cold single", "Cold windows"], rows
    )
    pairs = [
        ("lossless", "bare"),
        ("lossless", "lerobot"),
        ("video", "lerobot"),
        ("jpeg", "webdataset"),
    ]
    rows = [
        [
            f"`{ours}` to {names[other]}",
            *(f"{rates[ours, *c] / rates[other, *c]:.2f}" for c in cases),
        ]
        for ours, other in pairs
        if (other, 1, False) in rates
    ]
    print_table(["Ratio", "Single", "Windows", "Cold single", "Cold windows"], rows)


def compare_workers(folder: Path) -> None:
    cases = [(name, window, n) for name in CODECS for window in (1, WINDOW) for n in (0, 1, 2)]
    workers = medians({(c, w, n): our_trial(folder / c, w, workers=n) for c, w, n in cases})
    rows = [
        [f"`{name}`, window {w}", f"{none:,.0f}", f"{one / none:.2f}", f"{two / none:.2f}"]
        for name in CODECS
        for w in (1, WINDOW)
        for none, one, two in [[workers[name, w, n] for n in range(3)]]
    ]
    print_table(["", "No worker", "One, to that", "Two"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, required=True, help="a folder of mp4 clips")
    parser.add_argument("--peers", help="the Python of an environment that has them")
    parser.add_argument("--only-workers", action="store_true")
    args = parser.parse_args()
    print_machine()
    torch.set_num_threads(1)
    cores, clips = os.sched_getaffinity(0), load_clips(args.footage)
    clips = np.stack([clip[: min(map(len, clips))] for clip in clips])
    actions = random_actions(clips.shape[1])
    with tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as name:
        folder = Path(name)
        np.save(folder / "clips.npy", clips)
        np.save(folder / "actions.npy", actions)
        sizes = {name: write(folder / name, clips, actions) for name in CODECS}
        if not args.only_workers:
            os.sched_setaffinity(0, {min(cores)})  # The peers' process inherits this.
            peers = Peers(args.peers, "peers.py", folder) if args.peers else None
            sizes |= {name: peers.ask("write", name) for name in PEERS if peers}
            report(sizes, one_core(folder, peers, clips.shape[2:]))
            if peers:
                peers.close()
            os.sched_setaffinity(0, cores)
        compare_workers(folder)


if __name__ == "__main__":
    main()
