"""What the benchmarks share."""

import itertools
import json
import math
import multiprocessing
import os
import platform
import re
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil

T = TypeVar("T")
Trial = Callable[[], float]

WINDOW = 16
JPEG_QUALITY = 90
_TRIALS, _TRIAL_SECONDS = 7, 1.5
_COLD_FRAMES = 512  # Few enough of the footage's 3,600 that most are read for the first time.


def in_new_process(function: Callable[..., T], *args: Any) -> T:
    """So that no measurement inherits another's heap or caches."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


class Peers:
    """Other tools, in an environment of their own. Their trials alternate with demoreel's."""

    def __init__(self, python: str, script: str, folder: Path) -> None:
        words = [python, Path(__file__).with_name(script), folder]
        own = {"HF_HOME": folder / "hf", "MINARI_DATASETS_PATH": folder / "minari"}
        offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        self._log = folder / "peers.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ
                | offline
                | {name: str(path.resolve()) for name, path in own.items()},
            )

    def ask(self, *request: object) -> Any:
        print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise SystemExit(self._log.read_text()[-3000:])
        return json.loads(answer)

    def close(self) -> None:
        self._process.communicate()


def serve(*jobs: Callable[..., Any]) -> None:
    """The other end of `Peers`."""
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        with redirect_stdout(sys.stderr):
            answer = next(job for job in jobs if job.__name__ == name)(*arguments)
        print(json.dumps(answer), flush=True)


def medians(trials: dict[Any, Trial]) -> dict[Any, float]:
    """They take turns, so that a change in the machine's speed falls on all alike."""
    rounds = [{name: trial() for name, trial in trials.items()} for _ in range(_TRIALS)]
    return {name: statistics.median(rates[name] for rates in rounds) for name in trials}


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def batch_size(window: int) -> int:
    return 64 if window == 1 else 8


def psnr(decoded: np.ndarray, truth: np.ndarray) -> float:
    errors = [np.mean((a.astype(float) - b) ** 2) for a, b in zip(decoded, truth, strict=True)]
    return 10 * math.log10(255**2 / error) if (error := np.mean(errors)) else math.inf


def drop_from_cache(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def rate_of(loader: Iterable[Any], frames: int, cold: Path | None = None) -> float:
    """Frames a second, given those in a batch. `cold` is a folder to drop from the page cache."""
    batches = (batch for _ in itertools.count() for batch in loader)
    if cold:
        drop_from_cache(cold)
    else:
        next(batches)
    started = time.perf_counter()
    for done, _ in enumerate(batches, 1):
        seconds = time.perf_counter() - started
        if seconds > _TRIAL_SECONDS or (cold and done * frames >= _COLD_FRAMES):
            break
    return done * frames / seconds


def others_seconds() -> float:
    """The processor time that all but this process and its descendants have had."""
    machine, me = psutil.cpu_times(), psutil.Process()
    ours = sum(sum(process.cpu_times()[:4]) for process in (me, *me.children(recursive=True)))
    return machine.user + machine.system + getattr(machine, "nice", 0) - ours


def print_machine() -> None:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = named[1] if named else platform.processor()
    python = platform.python_version()
    print(f"{processor}, {psutil.cpu_count()} cores, {platform.system()}, Python {python}\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def print_by_size(
    sizes: Sequence[int], figures: Sequence[dict[str, float]], digits: int = 0, unit: str = ""
) -> None:
    """The figures of a small store beside those of a large one."""
    small, large = figures
    own, ratio = f",.{digits}f", f".{digits + 1}f"
    rows = [
        [k, f"{small[k]:{own}}", f"{large[k]:{own}}", f"{large[k] / small[k]:{ratio}}"]
        for k in small
    ]
    print_table(["", *(f"{size:,} episodes{unit}" for size in sizes), "Ratio"], rows)
