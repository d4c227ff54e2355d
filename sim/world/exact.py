"""Randomness and trigonometry that give the same bits on every machine.

A platform's `sin` may differ in its last bit, and NumPy's generators may change between releases.
These use only integer arithmetic and the float operations that IEEE 754 defines exactly.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_RADIANS = 0.017453292519943295


def sin(degrees: float) -> float:
    folded = wrap(degrees)
    if abs(folded) > 90:
        folded = (180 if folded > 0 else -180) - folded
    x, series = folded * _RADIANS, 1.0
    for n in range(19, 1, -2):
        series = 1 - series * x * x / (n * (n - 1))
    return x * series


def cos(degrees: float) -> float:
    return sin(degrees + 90)


def tanh(x: float) -> float:
    x, fraction = min(max(x, -10.0), 10.0), 47.0
    for odd in range(45, 0, -2):
        fraction = odd + x * x / fraction
    return x / fraction


def wrap(degrees: float) -> float:
    """The same direction, from -180 to 180."""
    return (degrees + 180) % 360 - 180


def chance(seed: int, purpose: str, *coordinates: ArrayLike) -> NDArray[np.float64]:
    """A number from 0 to 1 for each point, which depends on nothing but the arguments."""
    state: Any = np.array([seed % 2**64], np.uint64)
    for part in (int.from_bytes(purpose.encode(), "little") % (2**61 - 1), *coordinates):
        # SplitMix64
        state = (state ^ np.asarray(part).astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state = state ^ (state >> np.uint64(31))
    return np.asarray((state >> np.uint64(11)) / 2**53)


def hills(seed: int, purpose: str, size: int, spacing: int) -> NDArray[np.float64]:
    """A smooth square field from 0 to 1, with features about `spacing` apart."""
    cell, offset = np.divmod(np.arange(size), spacing)
    lattice = np.arange(cell[-1] + 2)
    corners = chance(seed, purpose, lattice[:, None], lattice)
    t = offset / spacing
    ease = t * t * (3 - 2 * t)
    rows = corners[cell] + (corners[cell + 1] - corners[cell]) * ease[:, None]
    return np.asarray(rows[:, cell] + (rows[:, cell + 1] - rows[:, cell]) * ease)
