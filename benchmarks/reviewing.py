"""The review page in real Chromium: from a scrub to its frame, and a table of 100,000 episodes.

Each time runs from an input event's own stamp until the browser has rendered the result.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np
from msgspec.structs import replace
from playwright.sync_api import Page

import demoreel
from chromium import opened_tab, served
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.storage.disk import new_id
from demoreel.schemas.commit import Shard
from harness import others_seconds, print_by_size, print_machine, print_table

WINDOW = (1440, 900)
SENSES = {
    "128x128, 9,000 steps": {"max_episode_steps": 9000},
    "128x128, with depth and segmentation": {"depth": True, "segmentation": True},
    "640x360": {"width": 640, "height": 360},
}
CODECS = ("lossless", "jpeg", "video")
STEPS, DISTINCT, A_COMMIT = 1200, 8, 1000

# `reading` is a function of the page. The clock stops once it has changed, and that is rendered.
STOPWATCH = """(reading) => {
  const [read, before] = [() => String(reading()), String(reading())];
  window.elapsed = new Promise((resolve) => {
    let started = null;
    const types = ["keydown", "pointerdown", "pointermove"];
    const note = ({ timeStamp }) => (started = timeStamp);
    for (const type of types) addEventListener(type, note, true);
    const observer = new MutationObserver(() => {
      if (started === null || read() === before) return;
      observer.disconnect();
      for (const type of types) removeEventListener(type, note, true);
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    });
    observer.observe(document.body, { subtree: true, childList: true, attributes: true });
  });
}"""
FRAME = "() => document.getElementById('player').dataset.shown"  # Set as the canvas is drawn.
ROWS = "() => [...document.querySelectorAll('#rows .row')].map((row) => row.dataset.id)"
FIGURES = "() => document.getElementById('tiles').textContent"


def timed(tab: Page, reading: str, act: Callable[[], object]) -> float:
    tab.wait_for_timeout(100)
    tab.evaluate(STOPWATCH, tab.evaluate_handle(f"() => {reading}"))
    act()
    return tab.evaluate("window.elapsed")


def record(path: Path, frames: str, senses: dict[str, object]) -> None:
    env = gym.make("demoreel/Survival-v0", **{"frame_skip": 1, "max_episode_steps": STEPS} | senses)
    demoreel.collect_episodes(env, path, policy="expert", seed=0, frames=frames)


def scrub(tab: Page, store: Path, jumps: int) -> list[str]:
    """Drags the playhead to places that have not been shown, so no frame comes from a cache."""
    with served("view", str(store)) as url:
        tab.goto(url)
        tab.wait_for_selector(".film canvas:not([width='0'])")
        tab.wait_for_timeout(1500)
        box = tab.locator("#track").bounding_box()
        assert box
        places = random.Random(0).sample(range(2, int(box["width"])), jumps)
        tab.mouse.move(box["x"], box["y"] + 8)
        tab.mouse.down()
        started, others = time.perf_counter(), others_seconds()
        times = [
            timed(tab, FRAME, lambda x=x: tab.mouse.move(box["x"] + x, box["y"] + 8))
            for x in places
        ]
        tab.mouse.up()
        others = max(others_seconds() - others, 0) / (time.perf_counter() - started)
    return [*(f"{value:.0f}" for value in np.percentile(times, [50, 95, 100])), f"{others:.1f}"]


def build(path: Path, episodes: int) -> None:
    """Records a few episodes, and lists their shards again and again under new episodes' ids."""
    env = gym.make("demoreel/Wood-v0")
    demoreel.collect_episodes(env, path, policy="expert", episodes=DISTINCT, seed=0)
    log, chance = Log(path), random.Random(0)
    catalog = log.read()
    shards = [log.commit(version).add[0] for version in range(2, DISTINCT + 2)]

    def copy(number: int) -> Shard:
        shard, round = chance.choice(shards), 10 * number // episodes
        facts = {"seed": chance.getrandbits(31), "success": chance.random() < 0.3 + round / 15}
        return replace(
            shard, episodes=(replace(shard.episodes[0], id=new_id(), round=round, **facts),)
        )

    for first in range(DISTINCT, episodes, A_COMMIT):
        added = tuple(map(copy, range(first, min(first + A_COMMIT, episodes))))
        catalog, _ = log.transact(catalog, lambda _, added=added: proposal("import", add=added))
    log.checkpoints.save(catalog)  # As a store of one commit an episode would have.


def browse(tab: Page, store: Path) -> dict[str, float]:
    """Medians of five, each of which the server has not been asked before."""

    def first_page() -> float:
        tab.goto("about:blank")
        tab.goto(url, wait_until="commit")
        tab.wait_for_selector("#player[data-shown]")
        return tab.evaluate("performance.now()")

    def sort(fact: str) -> float:
        return timed(tab, ROWS, tab.locator(f"#heads [value={fact}]").click)

    def narrow(where: str) -> float:
        tab.fill("#where", where)
        return timed(tab, ROWS, lambda: tab.keyboard.press("Enter"))

    def press(key: str, reading: str) -> float:
        return timed(tab, reading, lambda: tab.keyboard.press(key))

    started = time.perf_counter()
    with served("view", str(store)) as url:
        times = {"From the command to its link": [(time.perf_counter() - started) * 1e3]}
        times["First page, with its first frame"] = [first_page() for _ in range(5)]
        times["Next episode, to its frame"] = [press("ArrowDown", FRAME) for _ in range(5)]
        times["Sort"] = [
            sort(fact) for fact in ("length", "length", "success", "success", "length")
        ]
        times["Filter"] = [narrow(f"success and length < 500 and round == {n}") for n in range(5)]
        times["Drop, to the next episode's frame"] = [press("d", FRAME) for _ in range(5)]
        times["Undo"] = [press("u", FRAME) for _ in range(5)]
        narrow("length > 0")
        times["Overview"] = [press("v", FIGURES)]
    return {name: float(np.median(values)) for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jumps", type=int, default=100)
    parser.add_argument("--episodes", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder in which the stores last between runs")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch, opened_tab(*WINDOW) as tab:
        folder, rows, sizes = args.keep or Path(scratch), [], (args.episodes // 100, args.episodes)
        for name, frames in ((name, frames) for name in SENSES for frames in CODECS):
            if args.jumps and not (store := folder / f"{name} {frames}").exists():
                record(store, frames, SENSES[name])
            rows += [[name, frames, *scrub(tab, store, args.jumps)]] if args.jumps else []
        header = ["Median, ms", "95th percentile, ms", "Worst, ms", "Cores at other work"]
        print_table(["Episode", "Frame codec", *header], rows)
        for size in sizes:
            if not (folder / str(size)).exists():
                build(folder / str(size), size)
        print_by_size(sizes, [browse(tab, folder / str(size)) for size in sizes], unit=", ms")


if __name__ == "__main__":
    main()
