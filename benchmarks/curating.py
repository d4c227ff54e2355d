"""What an edit costs as a store grows, what compaction does, and the size of `--frames none`."""

import argparse
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
from msgspec.structs import replace
from torch.utils.data import DataLoader

import demoreel
from demoreel.dataset.format.log import Log, encode_entry, entry_name
from demoreel.dataset.storage.disk import new_id
from harness import folder_bytes, print_machine, print_table

EDITS = 60
MOST_COMMITS = 100_000


def seconds(function: Callable[..., Any], *args: Any) -> float:
    started = time.perf_counter()
    function(*args)
    return time.perf_counter() - started


def wood(path: Path, episodes: int, frames: str = "lossless", side: int = 64) -> demoreel.Store:
    env = gym.make("demoreel/Wood-v0", width=side, height=side)
    demoreel.collect_episodes(env, path, policy="expert", episodes=episodes, seed=0, frames=frames)
    return demoreel.open(path)


def lengthen(path: Path, episodes: int) -> None:
    """Lists its one episode again under new ids. An edit reads only the log, so this will do."""
    log, commits = Log(path), min(episodes, MOST_COMMITS)
    first = log.commit(2)
    for version in range(3, commits + 2):
        records = [replace(first.add[0].episodes[0], id=new_id())]
        records += [replace(records[0], id=new_id()) for _ in range(episodes // commits - 1)]
        shard = replace(first.add[0], id=new_id(), episodes=tuple(records))
        entry = encode_entry(replace(first, version=version, add=(shard,)))
        (path / entry_name(version)).write_bytes(entry)
    log.checkpoints.save(log.read())


def edit_times(path: Path) -> dict[str, list[float]]:
    opening = [seconds(demoreel.Curator, path) for _ in range(3)]
    curator = demoreel.Curator(path)
    ids = [episode.id for episode in curator.store[:: len(curator.store) // EDITS][:EDITS]]
    trims = [seconds(curator.trim, key, 10, 100) for key in ids]
    return {"trim": trims, "drop": [seconds(curator.drop, key) for key in ids], "open": opening}


def edits(folder: Path, sizes: list[int]) -> None:
    rows, smallest = [], None
    for size in sizes:
        wood(path := folder / str(size), 1)
        lengthen(path, size)
        times = edit_times(path)
        medians = {name: statistics.median(own) * 1e3 for name, own in times.items()}
        smallest = smallest or medians["drop"]
        slowest = max(times["trim"] + times["drop"]) * 1e3
        figures = medians["trim"], medians["drop"], slowest, medians["drop"] / smallest
        rows.append([f"{size:,}", *(f"{n:.1f}" for n in figures), f"{medians['open']:,.0f}"])
    header = ["Episodes", "Trim, ms", "Drop, ms", "Slowest, ms", "Times the first", "Opening, ms"]
    print_table(header, rows)


def first_epoch(path: Path) -> float:
    data = demoreel.WindowDataset(path, window=1)
    loader = DataLoader(data, batch_sampler=demoreel.WindowSampler(data, 256))
    return seconds(deque, loader, 0)


def packing(folder: Path) -> None:
    store = wood(path := folder / "packed", 200)
    rows = []
    for name in ("As recorded", "After `compact` and `gc`"):
        took = 0.0 if not rows else seconds(demoreel.compact, path)
        demoreel.find_garbage(path, keep_days=0).delete()
        files = sum(file.is_file() for file in (path / "shards").rglob("*"))
        epoch = statistics.median(first_epoch(path) for _ in range(3))
        rate = f"{store.lengths.sum() / took:,.0f}" if took else ""
        rows.append([name, f"{files:,}", f"{folder_bytes(path) / 1e6:.1f}", f"{epoch:.2f}", rate])
    print_table(["200 episodes", "Files", "MB", "First epoch, s", "Steps packed a second"], rows)


def without_frames(folder: Path) -> None:
    kept, bare = (wood(folder / frames, 20, frames, 128) for frames in ("lossless", "none"))
    shares = [folder_bytes(bare.path) / folder_bytes(kept.path)]
    took = seconds(demoreel.render, bare, folder / "drawn")
    pairs = zip(kept, demoreel.open(folder / "drawn"), strict=True)
    same = sum((one["obs_rgb"] == two["obs_rgb"]).all() for one, two in pairs)
    demoreel.compact(bare.path)
    demoreel.find_garbage(bare.path, keep_days=0).delete()
    shares.append(folder_bytes(bare.path) / folder_bytes(kept.path))
    row = [*(f"{share:.2%}" for share in shares), f"{same} of {len(kept)}"]
    header = ["`none` / `lossless`", "Compacted", "Render to the same pixels", "Frames a second"]
    print_table(header, [[*row, f"{kept.lengths.sum() / took:,.0f}"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, nargs="+", default=[100, 10_000, 100_000, 10**6])
    sizes = parser.parse_args().episodes
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        edits(Path(folder), sizes)
        packing(Path(folder))
        without_frames(Path(folder))


if __name__ == "__main__":
    main()
