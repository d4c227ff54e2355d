"""Finds the first block along a line. The renderer and the player's hand share it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.terrain import Cell, Terrain

Vector = tuple[float, float, float]
F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Without fast-math, which would let the result depend on the processor."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))


class Hit(NamedTuple):
    block: int
    cell: Cell
    before: Cell  # The cell that the line came from.


def first_hit(terrain: Terrain, origin: Vector, direction: Vector, reach: float) -> Hit | None:
    """`reach` is in lengths of `direction`."""
    ceiling = terrain.blocks.shape[1]
    block, x, y, z, axis, _ = trace(terrain.blocks, ceiling, origin, direction, reach)
    if not block:
        return None
    before = [x, y, z]
    before[axis] -= 1 if direction[axis] > 0 else -1
    return Hit(block, (x, y, z), (before[0], before[1], before[2]))


@compiled
def trace(
    blocks: NDArray[np.uint8], ceiling: int, origin: Vector, direction: Vector, reach: float
) -> tuple[int, int, int, int, int, float]:
    """The block or 0, its cell, the axis of the face that was met, and how far along it is.

    No block lies at `ceiling` or above.
    """
    x, step_x, next_x, span_x = _crossings(origin[0], direction[0])
    y, step_y, next_y, span_y = _crossings(origin[1], direction[1])
    z, step_z, next_z, span_z = _crossings(origin[2], direction[2])
    while True:
        if next_x <= next_y and next_x <= next_z:
            axis, along, x, next_x = 0, next_x, x + step_x, next_x + span_x
        elif next_z <= next_y:
            axis, along, z, next_z = 2, next_z, z + step_z, next_z + span_z
        else:
            axis, along, y, next_y = 1, next_y, y + step_y, next_y + span_y
        outside = x < 0 or z < 0 or y < 0 or x >= blocks.shape[0] or z >= blocks.shape[2]
        if outside or along > reach or (y >= ceiling and step_y > 0):
            return 0, x, y, z, axis, along
        if y < ceiling and blocks[x, y, z]:
            return int(blocks[x, y, z]), x, y, z, axis, along


@compiled
def _crossings(start: float, speed: float) -> tuple[int, int, float, float]:
    """On one axis: the first cell, the step, when the line first leaves it, and how often after."""
    cell = math.floor(start)
    if speed == 0:
        return cell, 1, math.inf, math.inf
    if speed > 0:
        return cell, 1, (cell + 1 - start) / speed, 1 / speed
    return cell, -1, (cell - start) / speed, -1 / speed
