"""The statistics by which LeRobot's policies normalise, over every step and every pixel."""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.lerobot.features import ExportFeatures
from demoreel.dataset.loading.statistics import QUANTILES, Counts, Statistics, StatisticsSketch

_NUMBERS, _PIXELS = "numbers.float64", "pixels.npy"
_BLOCK_ROWS = 4096

Stats = dict[str, dict[str, list[Any]]]  # By feature, and then by statistic.


class Tally:
    """Statistics of one episode or of a dataset. Quantiles cannot be merged, so rows are kept."""

    def __init__(self, features: ExportFeatures) -> None:
        # No policy takes the store's other columns, so they get no statistics, which saves memory.
        self._shapes = {
            key: column.shape or (1,)
            for key, column in features.columns.items()
            if key not in features.cameras and key not in features.kept
        }
        self._width = sum(map(math.prod, self._shapes.values()))
        self._numbers = StatisticsSketch(self._width)
        self._pixels = {key: _Pixels(3) for key in features.cameras}

    def add(self, values: Mapping[str, NDArray[Any]]) -> NDArray[np.float64]:
        """Add a block of values, and return its numbers as flat rows."""
        flat = [values[key].reshape(len(values[key]), -1) for key in self._shapes]
        self._numbers.add(rows := np.concatenate(flat, axis=1, dtype=float))
        for key, counts in self._pixels.items():
            counts.add(values[key].reshape(-1, 3))
        return rows

    def add_saved(self, folder: Path) -> None:
        """Add the values that a `SavedTally` has written to a folder."""
        with (folder / _NUMBERS).open("rb") as file:
            while block := file.read(_BLOCK_ROWS * self._width * 8):
                self._numbers.add(np.frombuffer(block).reshape(-1, self._width))
        for counts, more in zip(self._pixels.values(), np.load(folder / _PIXELS), strict=True):
            counts.table[:] += more

    def pixels(self) -> NDArray[np.int64]:
        return np.array([counts.table for counts in self._pixels.values()], np.int64)

    def result(self) -> Stats:
        numbers = self._numbers.result(QUANTILES)
        count, found = {"count": [numbers.count]}, {}
        for key, counts in self._pixels.items():
            named = _named(counts.result(QUANTILES)).items()
            found[key] = {name: (v / 255).reshape(3, 1, 1).tolist() for name, v in named} | count
        ends = accumulate(map(math.prod, self._shapes.values()))
        for (key, shape), end in zip(self._shapes.items(), ends, strict=True):
            part, named = slice(end - math.prod(shape), end), _named(numbers).items()
            found[key] = {name: v[part].reshape(shape).tolist() for name, v in named} | count
        return found


class SavedTally(ExitStack):
    """Saves a part's numbers and pixel counts, for the statistics of the whole dataset."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._numbers = self.enter_context((folder / _NUMBERS).open("xb"))
        self._pixels: Any = 0
        self.callback(lambda: np.save(folder / _PIXELS, self._pixels))

    def add_numbers(self, rows: NDArray[np.float64]) -> None:
        self._numbers.write(rows.tobytes())

    def add_pixels(self, tally: Tally) -> None:
        self._pixels += tally.pixels()


class _Pixels(Counts):
    @property
    def table(self) -> NDArray[np.int64]:
        return self._counts


def _named(found: Statistics) -> dict[str, NDArray[Any]]:
    cuts = {f"q{round(share * 100):02}": cut for share, cut in found.quantiles.items()}
    named = {"min": found.min, "max": found.max, "mean": found.mean, "std": found.std, **cuts}
    # A value that is always NaN has NaN statistics.
    return {name: np.nan_to_num(v) for name, v in named.items()}
