"""A commit's cost as the log grows, and loading from a distant MinIO beside loading from disk."""

import argparse
import multiprocessing
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import msgspec
import numpy as np
import torch
from torch.utils.data import DataLoader

import demoreel
from demoreel.dataset.fetching import fetched
from demoreel.dataset.format.log import Log, encode_entry, entry_name
from demoreel.dataset.storage import storage_of
from demoreel.dataset.storage.disk import new_id
from demoreel.dataset.writing.committer import Committer
from demoreel.schemas.commit import Commit
from footage import footage_env, load_clips, random_actions
from harness import WINDOW, folder_bytes, print_machine, print_table, rate_of

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import minio

LATE, TURNS, EACH_TURN, STEPS = 10_000, 20, 10, 20
DELAY, EPISODES, SMALL_CACHE_MB, TRIALS = 0.020, 600, 25, 3
RIVAL_SECONDS = 4
KEYS = ["obs_rgb", "label_controls", "label_actions", "label_mask"]


def renamed(commit: Commit, version: int) -> Commit:
    """The entry of a copy of that episode."""
    (shard,), name, replace = commit.add, new_id(), msgspec.structs.replace
    copy = replace(shard, id=name, episodes=(replace(shard.episodes[0], id=name),))
    return replace(commit, version=version, add=(copy,))


class Recording:
    """Short episodes, each committed before the next begins."""

    def __init__(self, store: str, frames: np.ndarray) -> None:
        self.env = demoreel.Recorder(footage_env(frames, STEPS), store)
        self._writer = self.env._recording.destination.appender
        self._actions = random_actions(STEPS)

    def commits(self, count: int) -> list[float]:
        """The seconds from each finished journal to its removal. A checkpoint's follow them."""
        seconds = []

        def timed(commit: Callable[..., Any]) -> Callable[..., Any]:
            def method(*arguments: Any) -> Any:
                started = time.perf_counter()
                result = commit(*arguments)
                seconds.append(time.perf_counter() - started)
                return result

            return method

        methods = {name: timed(getattr(Committer, name)) for name in ("commit", "commit_together")}
        with mock.patch.multiple(Committer, **methods):
            for _ in range(count):
                self.env.reset(seed=0)
                for action in self._actions:
                    self.env.step(action)
                self._writer.flush()
        started = time.perf_counter()
        self._writer._committer.close()
        return [*seconds, time.perf_counter() - started]


def lengthen(store: str, frames: np.ndarray, versions: int) -> None:
    """Copies of a real entry, without their shards, which no commit looks at."""
    with (recording := Recording(store, frames)).env:
        recording.commits(1)
    log = Log(root := demoreel.open(store).path)
    real, put = log.commit(2), storage_of(root).put_if_absent
    entries = {entry_name(v): encode_entry(renamed(real, v)) for v in range(3, versions + 1)}
    with mock.patch("os.fsync", int), ThreadPoolExecutor(8) as pool:
        list(pool.map(put, entries, entries.values()))
    log.checkpoints.save(log.read())
    os.sync()


def commit_costs(parent: str, frames: np.ndarray) -> list[str]:
    """Commits 6 to 15 of new stores take turns with commits 9,901 to 10,100 of one."""
    first = LATE - TURNS * EACH_TURN // 2 + 1
    lengthen(f"{parent}/long", frames, first - 1)
    early, late, saving = [], [], 0.0
    with (long := Recording(f"{parent}/long", frames)).env:
        for turn in range(TURNS):
            with (short := Recording(f"{parent}/short-{turn}", frames)).env:
                early += short.commits(4 + EACH_TURN)[4:-1]
            *seconds, waited = long.commits(EACH_TURN)
            late, saving = late + seconds, saving + waited
    started = time.perf_counter()
    assert demoreel.open(f"{parent}/long").version == first + len(late) - 1
    opening = time.perf_counter() - started
    medians = statistics.median(early), statistics.median(late)
    means = statistics.mean(early), (sum(late) + saving) / len(late)
    cells = [(f"{a * 1e3:.1f}", f"{b * 1e3:.1f}", f"{b / a:.2f}") for a, b in (medians, means)]
    return [*cells[0], *cells[1], f"{late[LATE - first] * 1e3:.1f}", f"{opening * 1e3:,.0f}"]


def rivalry(store: str, frames: np.ndarray, writers: int) -> list[str]:
    """Writers that do nothing but append to the log."""
    lengthen(store, frames, 2)
    root = demoreel.open(store).path
    real, end = Log(root).commit(2), time.perf_counter() + RIVAL_SECONDS

    def append(_: int) -> list[float]:
        log, seconds = Log(root), []
        catalog = log.read()
        while (started := time.perf_counter()) < end:
            catalog = log.append(catalog, "record", renamed(real, 2).add[0])
            seconds.append(time.perf_counter() - started)
        return seconds

    with ThreadPoolExecutor(writers) as pool:
        waits = [wait for own in pool.map(append, range(writers)) for wait in own]
    rate = len(waits) / (time.perf_counter() - end + RIVAL_SECONDS)
    return [f"{rate:.1f}", *(f"{wait * 1e3:,.0f}" for wait in np.quantile(waits, [0.5, 1]))]


def write_videos(path: Path, clips: list[np.ndarray]) -> None:
    """One episode for each clip, and then copies under new ids."""
    for clip in clips:
        with demoreel.Recorder(footage_env(clip, len(clip) - 1), path, frames="video") as env:
            env.reset(seed=0)
            for action in random_actions(len(clip) - 1):
                env.step(action)
    log = Log(path)
    for number in range(len(clips), EPISODES):
        real = log.commit(2 + number % len(clips))
        copy = renamed(real, 2 + number)
        folders = (path / "shards" / commit.add[0].id for commit in (real, copy))
        shutil.copytree(*folders, copy_function=os.link)
        (path / entry_name(copy.version)).write_bytes(encode_entry(copy))
    log.checkpoints.save(log.read())


def upload(path: Path, url: str) -> None:
    files = {str(file.relative_to(path)): file for file in path.rglob("*") if file.is_file()}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(minio.objects(url).put, files, files.values()))


def keep_delaying(upstream: int, pipe: Any) -> None:
    with minio.Proxy(upstream, DELAY) as proxy:
        pipe.send(proxy.port)
        while pipe.recv():
            pipe.send(len(proxy.requests))


@contextmanager
def distant(port: int) -> Iterator[Callable[[], int]]:
    """Gives a count of requests. The proxy has a process of its own, as a network would."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=keep_delaying, args=(port, theirs)).start()
    try:
        with mock.patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://127.0.0.1:{ours.recv()}"):
            yield lambda: ours.send(True) or ours.recv()
    finally:
        ours.send(False)


def windows(store: Any) -> demoreel.WindowDataset:
    return demoreel.WindowDataset(store, WINDOW, KEYS)


def frames_a_second(data: Any, seed: int, batch: int, workers: int, stock: bool) -> float:
    if stock:
        order = torch.randperm(len(data), generator=torch.Generator().manual_seed(seed)).tolist()
        loader = DataLoader(data, batch, sampler=order, num_workers=workers)
    else:
        sampler = demoreel.WindowSampler(data, batch, seed)
        loader = DataLoader(data, batch_sampler=sampler, num_workers=workers)
    return rate_of(loader, batch * WINDOW)


def loading_rates(path: Path, url: str, requests: Callable[[], int]) -> Iterator[list[str]]:
    stores, seeds = [demoreel.open(path), demoreel.open(url)], iter(range(10**6))
    known = list(map(windows, stores))

    def row(name: str, batch: int, workers: int = 0, stock: bool = False, new: bool = False) -> Any:
        rates, before = [], requests()
        for _ in range(TRIALS):
            rate = partial(frames_a_second, batch=batch, workers=workers, stock=stock)
            rates.append([rate(d, next(seeds)) for d in (map(windows, stores) if new else known)])
        local, remote = np.median(rates, axis=0)
        asked = requests() - before
        return [name, f"{local:,.0f}", f"{remote:,.0f}", f"{remote / local:.2f}", f"{asked:,}"]

    with mock.patch.dict(os.environ, DEMOREEL_CACHE_MB=str(SMALL_CACHE_MB)):
        yield row("First batches of 8, every episode new", 8, new=True)
        for data in known:
            data._reader._meet(np.arange(EPISODES))  # As after the first minute of training.
        yield row("Batches of 8", 8)
        yield row("Batches of 32", 32)
        yield row("Batches of 32, two forked workers", 32, workers=2)
        yield row("Batches of 8, another sampler", 8, stock=True)
        yield row("Batches of 32, another sampler", 32, stock=True)
    list(fetched(stores[1]))
    yield row("Batches of 8, the store in the cache", 8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", type=Path, required=True, help="a folder of mp4 clips")
    parser.add_argument("--only", choices=["commits", "rivals", "loading"])
    args = parser.parse_args()
    if not shutil.which("minio"):
        raise SystemExit("Put minio on PATH. conda-forge has it as minio-server.")
    print_machine()
    torch.set_num_threads(1)
    clips = load_clips(args.footage)
    with (
        tempfile.TemporaryDirectory(prefix=".benchmark-", dir=".") as name,
        minio.serving((folder := Path(name).resolve()) / "minio") as port,
    ):
        for variable in [variable for variable in os.environ if variable.startswith("AWS_")]:
            del os.environ[variable]
        os.environ |= minio.environment_for(port, folder)
        places = {"Disk": str(folder), "MinIO": f"s3://{minio.BUCKET}"}
        if args.only in (None, "commits"):
            costs = [f"{k} {n}" for k in ("Median", "Mean") for n in ("10", "10,000", "ratio")]
            print_table(
                ["A commit, ms", *costs, "Commit 10,000 itself", "Opening"],
                [[name, *commit_costs(place, clips[0][:64])] for name, place in places.items()],
            )
        if args.only in (None, "rivals"):
            with distant(port):
                rows = [
                    [f"{name}, {n} at once", *rivalry(f"{place}/rivals-{n}", clips[0][:64], n)]
                    for name, place in zip(
                        ("Disk", "MinIO, 20 ms away"), places.values(), strict=True
                    )
                    for n in (1, 8)
                ]
            print_table(["Writers", "Entries a second", "Median ms", "Worst ms"], rows)
        if args.only in (None, "loading"):
            write_videos(path := folder / "video", clips)
            upload(path, url := f"{places['MinIO']}/video")
            print(
                f"A store of {folder_bytes(path) / 1e6:,.0f} MB, a cache of {SMALL_CACHE_MB} MB\n"
            )
            with distant(port) as requests:
                header = ["Frames a second", "Disk", "MinIO, 20 ms away", "Ratio", "Requests"]
                print_table(header, list(loading_rates(path, url, requests)))


if __name__ == "__main__":
    main()
