"""Finds the nearest face at each pixel, a rectangle at a time.

Casting a ray for each pixel takes several times as long. A pixel's entry is 1 / depth in fixed
point with the face in its low bits, so the nearest is the greatest, in whatever order they come.
"""

import math

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.jit import compiled
from demoreel.sim.world.state import CHUNK, Blocks, Vector
from demoreel.sim.world.view.camera import (
    NEAREST,
    SIGHT,
    Bounds,
    Camera,
    bounds_of,
    dot,
    extent,
    plus,
    scaled,
)
from demoreel.sim.world.view.mesh import (
    DENSITY,
    FACE,
    FIRST,
    HIGH,
    LOW,
    OPAQUE,
    REVISION,
    STOP,
    Mesh,
    mesh_chunk,
)

Nearness = NDArray[np.int64]  # By layer, row and column. The layers are solid, then water.

UNIT = 2.0**36
_OVERLAP = 1e-4  # So that no pixel falls between two rectangles.
_REACH = math.ceil(SIGHT / CHUNK)
_NEIGHBOURS = (
    np.array(
        sorted(np.ndindex((2 * _REACH + 1,) * 3), key=lambda at: sum((n - _REACH) ** 2 for n in at))
    )
    - _REACH
)


@compiled
def rasterise(
    blocks: Blocks, revisions: NDArray[np.int64], mesh: Mesh, camera: Camera, nearness: Nearness
) -> bool:
    """Chunks go from near to far, to leave out hidden ones. Returns whether there is water."""
    nearness[:] = 0
    eye, wet = camera.eye, False
    for offset in _NEIGHBOURS:
        x, y, z = (
            int(eye[0]) // CHUNK + offset[0],
            int(eye[1]) // CHUNK + offset[1],
            int(eye[2]) // CHUNK + offset[2],
        )
        if not (
            0 <= x < revisions.shape[0]
            and 0 <= y < revisions.shape[1]
            and 0 <= z < revisions.shape[2]
        ):
            continue
        record = mesh.chunks[x, y, z]
        if record[REVISION] != revisions[x, y, z]:
            low = (x * CHUNK - eye[0], y * CHUNK - eye[1], z * CHUNK - eye[2])
            if not _may_show(camera, low, plus(low, (1.0, 1.0, 1.0), CHUNK), nearness):
                continue
            mesh_chunk(blocks, mesh, (x, y, z), revisions[x, y, z])
        low = (record[LOW] - eye[0], record[LOW + 1] - eye[1], record[LOW + 2] - eye[2])
        high = (record[HIGH] - eye[0], record[HIGH + 1] - eye[1], record[HIGH + 2] - eye[2])
        if record[FIRST] < record[STOP] and _may_show(camera, low, high, nearness):
            for quad in range(record[FIRST], record[STOP]):
                wet |= _draw_quad(camera, mesh.quads, quad, nearness)
    return wet


@compiled
def _may_show(camera: Camera, low: Vector, high: Vector, nearness: Nearness) -> bool:
    gap = (max(low[0], -high[0], 0.0), max(low[1], -high[1], 0.0), max(low[2], -high[2], 0.0))
    if dot(gap, gap) > SIGHT * SIGHT:
        return False
    low, high = plus(low, (1.0, 1.0, 1.0), -0.01), plus(high, (1.0, 1.0, 1.0), 0.01)
    left, right, top, bottom = bounds_of(camera, low, high)
    nearest = int(UNIT / max(extent(low, high, camera.forward)[0], 1e-4))
    for row in range(top, bottom + 1):
        for column in range(np.uint64(left), np.uint64(right + 1)):
            if nearness[0, row, column] <= nearest:
                return True
    return False


@compiled
def _draw_quad(camera: Camera, quads: NDArray[np.uint8], quad: int, nearness: Nearness) -> bool:
    eye, face = camera.eye, int(quads[quad, FACE])
    low = (quads[quad, 0] - eye[0], quads[quad, 1] - eye[1], quads[quad, 2] - eye[2])
    axis = face >> 1
    plane = low[0] if axis == 0 else low[1] if axis == 1 else low[2]
    if (-plane if face & 1 else plane) < NEAREST / 8:
        return False
    high = (quads[quad, 3] - eye[0], quads[quad, 4] - eye[1], quads[quad, 5] - eye[2])
    bounds = bounds_of(camera, low, high)
    if bounds[2] > bounds[3]:
        return False
    # Each part of a pixel's ray, and so 1 / depth, is linear in its column and row.
    x = (camera.corner[0], camera.across[0], camera.down[0])
    y = (camera.corner[1], camera.across[1], camera.down[1])
    z = (camera.corner[2], camera.across[2], camera.down[2])
    inverse = scaled(x if axis == 0 else y if axis == 1 else z, 1 / plane)
    one = _edges(y, inverse, low[1], high[1]) if axis == 0 else _edges(x, inverse, low[0], high[0])
    two = _edges(y, inverse, low[1], high[1]) if axis == 2 else _edges(z, inverse, low[2], high[2])
    layer = int(quads[quad, DENSITY] != OPAQUE)
    _fill(nearness[layer], bounds, one + two, scaled(inverse, UNIT), face)
    return layer != 0


Edge = tuple[float, float, bool]  # Its column in row 0, its slope, and whether it is on the left.


@compiled
def _edges(part: Vector, inverse: Vector, low: float, high: float) -> tuple[Edge, Edge]:
    return _edge(plus(part, inverse, _OVERLAP - low)), _edge(
        plus(scaled(part, -1.0), inverse, high + _OVERLAP)
    )


@compiled
def _edge(inside: Vector) -> Edge:
    """Of the pixels at which `inside[0] + inside[1] * column + inside[2] * row` is positive."""
    scale = -1 / (inside[1] if inside[1] else 1e-30)
    return inside[0] * scale, inside[2] * scale, scale < 0


@compiled
def _fill(
    nearness: Nearness,
    bounds: Bounds,
    edges: tuple[Edge, Edge, Edge, Edge],
    inverse: Vector,
    face: int,
) -> None:
    step = int(inverse[1]) & ~7
    for row in range(bounds[2], bounds[3] + 1):
        first, last = _narrowed(float(bounds[0]), float(bounds[1]), edges[0], row)
        first, last = _narrowed(first, last, edges[1], row)
        first, last = _narrowed(first, last, edges[2], row)
        first, last = _narrowed(first, last, edges[3], row)
        if first <= last:
            start = int(inverse[0] + inverse[2] * row) & ~7 | face
            # Unsigned, or numba would check each column for counting from the end.
            for column in range(np.uint64(math.ceil(first)), np.uint64(int(last) + 1)):
                nearness[row, column] = max(nearness[row, column], start + step * np.int64(column))


@compiled
def _narrowed(first: float, last: float, edge: Edge, row: int) -> tuple[float, float]:
    column = edge[0] + edge[1] * row
    return max(first, column if edge[2] else first), min(last, last if edge[2] else column)
