"""The statistics by which LeRobot's policies normalise, over every step and every pixel."""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.exporters.lerobot.features import Features
from demoreel.dataset.loading.statistics import QUANTILES, Counts, Sketch, Statistics

Stats = dict[str, dict[str, list[Any]]]  # By feature, and then by statistic.


class Tally:
    """Of one episode or of all. Quantiles cannot be put together from those of parts."""

    def __init__(self, features: Features) -> None:
        # No policy takes the store's other columns, and each would cost memory here.
        self._shapes = {
            key: column.shape or (1,)
            for key, column in features.columns.items()
            if key not in features.cameras and key not in features.kept
        }
        self._numbers = Sketch(sum(map(math.prod, self._shapes.values())))
        self._pixels = {key: Counts(3) for key in features.cameras}

    @np.errstate(invalid="ignore")
    def add(self, values: Mapping[str, NDArray[Any]]) -> None:
        flat = [values[key].reshape(len(values[key]), -1) for key in self._shapes]
        self._numbers.add(np.concatenate(flat, axis=1, dtype=float))
        for key, counts in self._pixels.items():
            counts.add(values[key].reshape(-1, 3))

    @np.errstate(invalid="ignore")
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


def _named(found: Statistics) -> dict[str, NDArray[Any]]:
    cuts = {f"q{round(share * 100):02}": cut for share, cut in found.quantiles.items()}
    return {"min": found.min, "max": found.max, "mean": found.mean, "std": found.std, **cuts}
