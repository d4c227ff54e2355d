"""What a second worker gains, and the costs from which docs/scaling.md works out a large job."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import gymnasium as gym
from msgspec.structs import replace

import demoreel
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log
from demoreel.dataset.storage.disk import new_id
from demoreel.schemas.commit import Commit
from harness import folder_bytes, print_machine, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from clusters import Cluster

ENV = "demoreel/Wood-v0"
ROUNDS = 7
LARGE = 100_000  # episodes


def collect(jobs: list[tuple[range, list[str]]]) -> tuple[float, float]:
    """Runs commands side by side. Steps a second: in all, and from the first commit to the last."""
    with tempfile.TemporaryDirectory() as folder:
        paths, started = [Path(folder, str(at)) for at in range(len(jobs))], time.perf_counter()
        with ExitStack() as stack:
            for path, (seeds, more) in zip(paths, jobs, strict=True):
                words = [sys.executable, "-m", "demoreel", "collect", path, "--env", ENV, *more]
                words += ["--policy=expert", f"--seed={seeds.start}", f"--episodes={len(seeds)}"]
                stack.enter_context(subprocess.Popen(words, stdout=subprocess.DEVNULL))
        seconds = time.perf_counter() - started
        commits = [
            Log(path).commit(version)
            for path in paths
            for version in range(2, demoreel.open(path).version + 1)
        ]
    commits.sort(key=lambda commit: commit.time)
    records = [commit.add[0].episodes[0] for commit in commits]
    assert sorted(record.seed for record in records) == [s for seeds, _ in jobs for s in seeds]
    steps = sum(map(len, records))
    return steps / seconds, (steps - len(records[0])) / (commits[-1].time - commits[0].time)


def collect_on_a_cluster(seeds: range) -> tuple[float, float]:
    """The cluster lasts for this job alone, since an idle one would take time from the others."""
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        flags = [f"--cluster={cluster.address}"]
        collect([(range(4), flags)])  # Waits for its workers.
        return collect([(seeds, flags)])


def compare_workers(episodes: int) -> None:
    seeds, half = range(episodes), episodes // 2
    collect([(range(2), [])])  # Compiles the world, if need be.
    rounds = [
        {
            "`--workers 1`": collect([(seeds, ["--workers=1"])]),
            "`--workers 2`": collect([(seeds, ["--workers=2"])]),
            "Two commands, two stores": collect([(seeds[:half], []), (seeds[half:], [])]),
            "`--cluster`, two workers": collect_on_a_cluster(seeds),
        }
        for _ in range(ROUNDS)
    ]
    medians = {
        name: list(map(statistics.median, zip(*(own[name] for own in rounds), strict=True)))
        for name in rounds[0]
    }
    rows = [
        [
            name,
            *(
                f"{r:,.0f} ({r / one:.2f})"
                for r, one in zip(own, medians["`--workers 1`"], strict=True)
            ),
        ]
        for name, own in medians.items()
    ]
    print_table(["Steps a second, and times one worker's", "Whole command", "Once started"], rows)


def cpu_ms(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * statistics.median(times)


def costs_of_steps(folder: Path) -> None:
    env, rows = gym.make(ENV), []
    demoreel.collect_episodes(env, folder / "warm", policy="expert", seed=0)
    for codec in ("lossless", "jpeg", "video"):
        path, started = folder / codec, time.process_time()
        played = demoreel.collect_episodes(
            env, path, policy="expert", episodes=10, seed=0, frames=codec
        )
        seconds, steps = time.process_time() - started, sum(map(len, played))
        size = folder_bytes(path / "shards") / steps
        rows.append([f"`{codec}`", f"{1000 * seconds / steps:.2f}", f"{size:,.0f}"])
    height, width, _ = env.observation_space["rgb"].shape
    print_table([f"A step at {width}x{height}", "CPU, ms", "Bytes"], rows)


def renamed(commit: Commit) -> Commit:
    (shard,) = commit.add
    episodes = (replace(shard.episodes[0], id=new_id()),)
    return replace(commit, add=(replace(shard, id=new_id(), episodes=episodes),))


def costs_of_the_log(path: Path) -> None:
    log = Log(path)
    empty, entries = log.read(1), log.read().version - 1
    large: Catalog = empty.after([renamed(model) for model in [log.commit(2)] * LARGE])

    def search() -> None:
        large.find(new_id()), large.has_shard(new_id()), large.rows_of([new_id()])

    rows = {
        "An entry, bytes": folder_bytes(path / "log") / (entries + 1),
        "Reading and applying an entry, ms": cpu_ms(lambda: log.catch_up(empty)) / entries,
        "An episode in a catalog, bytes": large.table.nbytes / LARGE,
        f"A commit's three searches among {LARGE:,} episodes, ms": cpu_ms(search),
        f"A checkpoint of {LARGE:,} episodes, ms": cpu_ms(large.to_checkpoint, 1),
    }
    print_table(["The log", ""], [[name, f"{value:,.2f}"] for name, value in rows.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100, help="in each timed command")
    parser.add_argument("--costs-only", action="store_true", help="those that are in CPU time")
    arguments = parser.parse_args()
    print_machine()
    if not arguments.costs_only:
        compare_workers(arguments.episodes)
    with tempfile.TemporaryDirectory() as folder:
        costs_of_steps(Path(folder))
        costs_of_the_log(Path(folder, "lossless"))


if __name__ == "__main__":
    main()
