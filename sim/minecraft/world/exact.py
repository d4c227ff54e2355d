"""Randomness and trigonometry that give the same bits on every machine.

A platform's `sin` may differ in its last bit, and NumPy's generators may change between releases.
These use only integer arithmetic and the float operations that IEEE 754 defines exactly.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.state import GameState

_RADIANS = 0.017453292519943295
_SINE = tuple(1 / math.factorial(n) for n in range(19, 0, -2))
_GOLDEN, _MIX_A, _MIX_B = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


@compiled
def wrap(degrees: float) -> float:
    """The same direction, from -180 to 180."""
    return degrees - 360.0 * math.floor((degrees + 180.0) * (1 / 360))


@compiled
def sin(degrees: float) -> float:
    folded = wrap(degrees)
    if abs(folded) > 90:
        folded = (180.0 if folded > 0 else -180.0) - folded
    x, series = folded * _RADIANS, 0.0
    for coefficient in _SINE:
        series = coefficient - series * (x * x)
    return x * series


@compiled
def cos(degrees: float) -> float:
    return sin(degrees + 90.0)


@compiled
def tanh(x: float) -> float:
    x, above, below = min(max(x, -5.0), 5.0), 25.0, 1.0
    for odd in range(23, 0, -2):  # A continued fraction.
        above, below = odd * above + x * x * below, above
    return x * below / above


@compiled
def angle_of(across: float, ahead: float) -> float:
    """atan2, in degrees."""
    length = math.sqrt(across * across + ahead * ahead)
    if length + ahead <= 1e-12 * length:
        return 180.0 if length else 0.0
    x = across / (length + ahead)  # The tangent of half the angle, which is then halved twice more.
    for _ in range(2):
        x = x / (1 + math.sqrt(1 + x * x))
    series = 0.0
    for odd in range(25, 0, -2):
        series = 1 / odd - series * x * x
    return 8 * x * series / _RADIANS


@kernel
def draw(game: GameState) -> float:
    """The world's next random number, from 0 to 1. Nothing that draws a picture may call this."""
    game.draws += 1
    state = scrambled(np.uint64(game.luck) + np.uint64(game.draws) * _GOLDEN)
    return float(state >> np.uint64(11)) / 2.0**53


@kernel
def scrambled(state: Any) -> Any:
    """The last part of SplitMix64, for a uint64 or an array of them."""
    state = (state ^ (state >> np.uint64(30))) * _MIX_A
    state = (state ^ (state >> np.uint64(27))) * _MIX_B
    return state ^ (state >> np.uint64(31))


def chance(seed: int, purpose: str, *coordinates: ArrayLike) -> NDArray[np.float64]:
    """A number from 0 to 1 for each point, which depends on nothing but the arguments."""
    state: Any = np.array([int(seed) % 2**64], np.uint64)
    for part in (int.from_bytes(purpose.encode(), "little") % (2**61 - 1), *coordinates):
        state = scrambled((state ^ np.asarray(part).astype(np.uint64)) + _GOLDEN)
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
