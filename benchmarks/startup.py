"""How long the command takes to answer, and the demo to run."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import print_machine, print_table

DEMOREEL = str(Path(sys.executable).with_name("demoreel"))


def seconds(command: list[str], runs: int, **environment: str) -> float:
    times = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as cache:
        demo = [DEMOREEL, "demo"]
        results = {
            "`python -c pass`": seconds([sys.executable, "-c", "pass"], 11),
            "`demoreel --help`": seconds([DEMOREEL, "--help"], 11),
            "`demoreel demo`, compiling the world and the expert": seconds(
                demo, 1, NUMBA_CACHE_DIR=cache
            ),
            "`demoreel demo`, after that": seconds(demo, 3, NUMBA_CACHE_DIR=cache),
        }
    print_table(["", "seconds"], [(name, f"{value:.2f}") for name, value in results.items()])


if __name__ == "__main__":
    main()
