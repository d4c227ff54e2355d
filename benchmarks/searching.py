"""How often a search is right, by the built-in world's own truth, and how long a query takes."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np

import demoreel
from harness import print_machine, print_table

MODELS = ("quick", "dinov2", "siglip")
EPISODES, STEPS, EVERY, QUERIES, FOUND = 32, 300, 15, 10, 10
IN_VIEW = 0.03  # Of the picture.
# What is looked for: the ends of the world's names for it, and a sentence.
THINGS = {
    "log": "a tree trunk",
    "leaves": "green leaves",
    "grass_block": "a field of grass",
    "dirt": "brown dirt",
    "stone": "grey stone",
    "sand": "sand",
    "water": "water",
    "snow": "snow",
    "crafting_table": "a crafting table",
}
LARGE_EPISODES, LARGE_STEPS, WIDTH = 1000, 1000, 384

Truth = dict[tuple[str, int], set[str]]  # By the episode and the step of each embedded frame.


def truths(store: demoreel.Store, names: list[str]) -> dict[str, Truth]:
    thing_of = [next((t for t in THINGS if name.endswith(t)), None) for name in names]
    mined: Truth = {}
    in_view: Truth = {}
    for episode in store:
        attacks = episode["executed_controls"][:, demoreel.schemas.CONTROL_NAMES.index("attack")]
        for step in range(0, len(episode), EVERY):
            (labels,) = episode.array("obs_segmentation", step, step + 1)
            shares = np.bincount(labels.ravel()) / labels.size * (not episode["obs_ui_mode"][step])
            seen = {thing_of[label] for label in np.flatnonzero(shares >= IN_VIEW)}
            aimed = (
                {thing_of[labels[len(labels) // 2, len(labels) // 2]]} if attacks[step] else set()
            )
            in_view[episode.id, step], mined[episode.id, step] = seen - {None}, aimed - {None}
    return {"mined": mined, "in view": in_view}


def precision(truth: Truth, find: Callable[[str, list], list[list]]) -> tuple[float, float]:
    """The mean over the things that at least 10 episodes have, and the same by chance."""
    found, chances = [], []
    for thing in THINGS:
        having = [key for key, things in truth.items() if thing in things]
        if len({episode for episode, _ in having}) >= FOUND:
            matches = [match for result in find(thing, having) for match in result]
            found.append(np.mean([thing in truth[m.episode.id, m.step] for m in matches]))
            chances.append(len(having) / len(truth))
    return statistics.fmean(found), statistics.fmean(chances)


def like_frames(store: demoreel.Store, key: str, thing: str, having: list) -> list[list]:
    """The query's own episode is left out, since finding that would be too easy."""
    results = []
    for at in np.random.default_rng(0).choice(len(having), QUERIES, replace=False):
        others = store.select([each for each in store.ids if each != having[at][0]])
        results.append(demoreel.search(others, having[at], key=key, count=FOUND))
    return results


def like_text(store: demoreel.Store, thing: str, having: list) -> list[list]:
    return [demoreel.search(store, text=f"{THINGS[thing]} in Minecraft", key="siglip", count=FOUND)]


def measure_precision(path: Path) -> None:
    env = gym.make("demoreel/Survival-v0", obtain="diamond", segmentation=True)
    demoreel.collect_episodes(
        env, path, policy="expert", episodes=EPISODES, seed=0, max_steps=STEPS, resume=True
    )
    store, rows = demoreel.open(path), []
    mined, in_view = truths(store, env.unwrapped.backend.label_names).values()
    for model in MODELS:
        started = time.perf_counter()
        done = demoreel.embed(path, model, every=EVERY, name=model)
        each = f"{1000 * (time.perf_counter() - started) / len(mined):.0f}" * bool(done.annotated)
        find = partial(like_frames, store := demoreel.open(path), model)
        found = [precision(mined, find), precision(in_view, find)]
        found += [precision(in_view, partial(like_text, store))] if model == "siglip" else []
        cells = [f"{share:.2f}" for share, _ in found]
        rows.append([model, *cells, *[""] * (3 - len(cells)), each])
    rows.append(["Chance", *(f"{chance:.2f}" for _, chance in found), ""])
    header = [
        "Precision at 10",
        "A frame: mined",
        "A frame: in view",
        "Text: in view",
        "ms a frame",
    ]
    print_table(header, rows)


def seconds_of(work: Callable[[], object], trials: int = 5) -> float:
    times = []
    for _ in range(trials):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def measure_speed(path: Path) -> None:
    rng = np.random.default_rng(0)
    with demoreel.Writer(path) as writer:
        for number in range(LARGE_EPISODES):
            writer.add(np.full((LARGE_STEPS, 1), number, np.float32))
    vectors = lambda e: rng.standard_normal((len(e), WIDTH), np.float32).astype(np.float16)  # noqa: E731
    demoreel.annotate(path, "embedding", vectors)
    key = demoreel.open(path).ids[500]
    command = [sys.executable, "-m", "demoreel", "search", path, "--like", f"{key}:100"]
    bare = rng.standard_normal((LARGE_EPISODES * LARGE_STEPS, WIDTH), np.float32)
    figures = {
        "The first, which builds the index": seconds_of(lambda: demoreel.search(path, (key, 0)), 1),
        "A frame": seconds_of(lambda: demoreel.search(path, (key, 100))),
        "A stretch": seconds_of(lambda: demoreel.search(path, (key, 100, 160))),
        "The whole command": seconds_of(lambda: subprocess.check_output(command)),
        "A bare product, in memory": seconds_of(lambda: (bare @ bare[0]).argmax()),
    }
    *_, least = figures.values()
    rows = [[name, f"{took:.2f}", f"{took / least:.1f}"] for name, took in figures.items()]
    print_table(["A query over a million frames", "Seconds", "To the bare product"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("precision", "speed"))
    parser.add_argument("--keep", type=Path, help="a folder, which spares later runs the embedding")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEMOREEL_CACHE"] = f"{scratch}/cache"
        if args.only != "speed":
            measure_precision((args.keep or Path(scratch)) / "survival")
        if args.only != "precision":
            measure_speed(Path(scratch, "large"))


if __name__ == "__main__":
    main()
