"""The commits and files that a large store takes on the Hub, counted by the tests' stand-in."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import pytest
from msgspec.structs import replace

import demoreel
from demoreel.dataset.format.log import Log
from demoreel.dataset.storage import disk
from demoreel.dataset.writing import packing
from harness import print_machine, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

RECORDED = 100


def collect(path: Path, episodes: int, seed: int) -> None:
    env = gym.make("demoreel/Wood-v0", width=16, height=16, max_episode_steps=2)
    demoreel.collect_episodes(env, path, policy="expert", episodes=episodes, seed=seed)


def repeat(path: Path, episodes: int) -> None:
    """Lists a packed shard's files again under new ids, which is far quicker than recording."""
    demoreel.compact(path)
    log = Log(path)
    catalog = log.read()
    (shard,) = log.commit(catalog.version).repack
    for _ in range(episodes // RECORDED - 1):
        records = tuple(replace(record, id=disk.new_id()) for record in shard.episodes)
        copy = replace(shard, id=disk.new_id(), episodes=records)
        (path / "shards" / copy.id).symlink_to(shard.id)
        catalog = log.append(catalog, "record", copy)


def main() -> None:
    import hub

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100_000)
    episodes, rows = parser.parse_args().episodes, []
    print_machine()
    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
        hub.standing_in(patch, Path(folder)) as server,
    ):
        patch.setattr(hub, "PAGE", 1000)
        collect(path := Path(folder, "store"), RECORDED, 0)
        repeat(path, episodes)
        # Each episode now fills a usual shard, which is the case that makes the most files.
        patch.setattr(packing, "USUAL_STEPS", 1)
        changes = {
            f"{episodes:,} episodes": lambda: None,
            "10 more, a tag and a drop": lambda: edit(path),
        }
        for name, change in changes.items():
            change()
            started, before = time.perf_counter(), len(server.commit_times)
            pushed = demoreel.push(path, "me/wood")
            counts = len(server.commit_times) - before, len(pushed.uploaded), pushed.bytes // 10**6
            figures = *counts, len(server.repos["me/wood"].files), time.perf_counter() - started
            rows.append([name, *(f"{figure:,.0f}" for figure in figures)])
        assert len(demoreel.open("hf://datasets/me/wood")) == len(demoreel.open(path))
    print_table(["Push", "Commits", "Files sent", "MB sent", "Files there", "Seconds"], rows)


def edit(path: Path) -> None:
    collect(path, 10, RECORDED)
    curator = demoreel.Curator(path)
    curator.tag(curator.store[0], "good")
    curator.drop(curator.store[len(curator.store) // 2])


if __name__ == "__main__":
    main()
