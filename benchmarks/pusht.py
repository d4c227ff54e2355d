"""Times examples/pusht.py as a user runs it, from an empty folder to its evaluation."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import print_machine, print_table

EXAMPLE = Path(__file__).parents[1] / "examples/pusht.py"


def run(source: Path, seed: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, EXAMPLE, source, "--folder", folder, "--seed", str(seed)]
        started = time.perf_counter()
        said = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
    figures = (line.partition(": ")[2] for line in said.splitlines()[-2:])
    return [str(seed), *figures, f"{(time.perf_counter() - started) / 60:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="Diffusion Policy's PushT Zarr")
    parser.add_argument("--seeds", type=int, default=3, help="how many times to train")
    args = parser.parse_args()
    print_machine()
    rows = (run(args.source, seed) for seed in range(args.seeds))
    print_table(["Training seed", "Mean best reward", "Success", "Minutes"], rows)


if __name__ == "__main__":
    main()
