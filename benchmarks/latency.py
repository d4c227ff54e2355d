"""From a key's press to the picture that shows it, in real Chromium against the real command.

The keys are pressed by this script, and what is recorded is thrown away.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import Browser

from chromium import launched, served
from harness import others_seconds, print_machine, print_table

WINDOWS = [(1280, 720), (1920, 1080)]

# E opens and closes the inventory, whose panel is grey. The clock starts at the event's own time
# stamp, and stops once the browser has rendered a frame in which that pixel has changed.
STOPWATCH = """() => {
  const canvas = document.getElementById("picture");
  const showsPanel = () => {
    const pixel = canvas.getContext("2d").getImageData(canvas.width / 8, canvas.height / 2, 1, 1);
    return pixel.data.slice(0, 3).every((value) => Math.abs(value - 0xc6) < 6);
  };
  addEventListener("keydown", ({ timeStamp }) => {
    const before = showsPanel();
    window.latency = new Promise((resolve) => {
      const rendered = () => resolve(performance.now() - timeStamp);
      const observer = new MutationObserver(() => {
        if (showsPanel() === before) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(rendered));
      });
      observer.observe(document.getElementById("step"), { childList: true });
    });
  }, true);
}"""


@contextmanager
def game() -> Iterator[str]:
    """Yields the link."""
    words = ["--env", "demoreel/Survival-v0", "--seed", "0", "--max-steps", "1000000"]
    words += ["--mode", "human", "--player", "benchmark script"]
    with tempfile.TemporaryDirectory() as folder, served("collect", folder, *words) as url:
        yield url


def measure(browser: Browser, width: int, height: int, presses: int) -> list[str]:
    with game() as url, browser.new_context(viewport={"width": width, "height": height}) as context:
        tab = context.new_page()
        tab.goto(url)
        tab.get_by_role("button", name="Start").click()
        tab.locator("[data-state=playing]").wait_for()
        tab.evaluate(STOPWATCH)
        pauses, latencies = random.Random(0), []
        first, started = int(tab.inner_text("#step")), time.perf_counter()
        others = others_seconds()
        for _ in range(presses):
            time.sleep(pauses.uniform(0.05, 0.15))  # So that presses fall anywhere in a step.
            tab.keyboard.press("e")
            latencies.append(tab.evaluate("window.latency"))
        steps, seconds = int(tab.inner_text("#step")) - first, time.perf_counter() - started
        others = max(others_seconds() - others, 0) / seconds
        side, late = tab.get_attribute("#picture", "width"), int(tab.inner_text("#late"))
    times = [f"{value:.0f}" for value in np.percentile(latencies, [50, 95, 100])]
    pace = [f"{steps / seconds:.1f}", f"{late} of {steps:,}", f"{others:.1f}"]
    return [f"{width}x{height}", f"{side}x{side}", *times, *pace]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=300)
    presses = parser.parse_args().presses
    print_machine()
    with launched() as browser:
        print(f"Chromium {browser.version}, headless, {presses} scripted presses a row.\n")
        rows = [measure(browser, *window, presses) for window in WINDOWS]
    header = ["Window", "Picture", "Median, ms", "95th percentile, ms", "Worst, ms"]
    print_table([*header, "Steps a second", "Late steps", "Cores at other work"], rows)


if __name__ == "__main__":
    main()
