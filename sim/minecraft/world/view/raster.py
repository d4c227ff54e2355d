"""Finds the nearest face at each pixel, a rectangle at a time.

Casting a ray for each pixel takes several times as long. A pixel's entry is the bits of 1 / depth
with the face in the lowest three, so the nearest is the greatest, in whatever order they come.
"""

import math

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.state import CHUNK, Blocks, Vector
from demoreel.sim.minecraft.world.view.camera import (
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
from demoreel.sim.minecraft.world.view.lanes import (
    LANES,
    Lanes,
    bits_of,
    counting,
    eight,
    lane,
    load,
    lowest_bit,
    reinterpreted,
    store,
    where,
)
from demoreel.sim.minecraft.world.view.mesh import (
    FACE,
    FIRST,
    HIGH,
    LAYER,
    LOW,
    OPAQUE,
    REVISION,
    STOP,
    Mesh,
    mesh_chunk,
)

Nearness = NDArray[np.int32]  # By layer, row and column. It is all 0 between pictures.

_REACH = math.ceil(SIGHT / CHUNK)
_AROUND = np.array([*np.ndindex((2 * _REACH + 1,) * 3)]) - _REACH
_NEIGHBOURS = _AROUND[np.argsort((_AROUND**2).sum(axis=1), kind="stable")]


@kernel
def rasterise(
    blocks: Blocks, revisions: NDArray[np.int64], mesh: Mesh, camera: Camera, nearness: Nearness
) -> bool:
    """Chunks go from near to far, to leave out hidden ones. Returns whether there is water."""
    eye, wet, (wide, tall, deep) = camera.eye, False, revisions.shape
    for place in range(len(_NEIGHBOURS)):
        x = int(eye[0]) // CHUNK + _NEIGHBOURS[place, 0]
        y = int(eye[1]) // CHUNK + _NEIGHBOURS[place, 1]
        z = int(eye[2]) // CHUNK + _NEIGHBOURS[place, 2]
        if not (0 <= x < wide and 0 <= y < tall and 0 <= z < deep):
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
            for first in range(record[FIRST], record[STOP], LANES):
                wet |= _draw_quads(camera, mesh.quads, first, record[STOP], nearness)
    return wet


@kernel
def take(nearness: Nearness, layer: int, row: int, column: int) -> tuple[Lanes, Lanes]:
    """The depths and faces of eight pixels, which are left ready for the next picture."""
    entries = load(nearness, (layer, row, column))
    store(nearness, (layer, row, column), 0)
    return 1 / max(reinterpreted(entries & ~7), 1e-3), entries & 7


@kernel
def _may_show(camera: Camera, low: Vector, high: Vector, nearness: Nearness) -> bool:
    gap = (max(low[0], -high[0], 0.0), max(low[1], -high[1], 0.0), max(low[2], -high[2], 0.0))
    if dot(gap, gap) > SIGHT * SIGHT:
        return False
    near, far = extent(low, high, camera.forward)
    if far < 0:
        return False
    left, right, top, bottom = bounds_of(camera, low, high)
    nearest = reinterpreted(eight(1 / max(near - 0.01, 1e-4)))
    for row in range(top, bottom + 1):
        for column in range(left & -LANES, right + 1, LANES):
            if bits_of(load(nearness, (OPAQUE, row, column)) <= nearest):
                return True
    return False


@kernel
def _draw_quads(
    camera: Camera, quads: NDArray[np.uint8], first: int, stop: int, nearness: Nearness
) -> bool:
    """Draw up to eight quads. Most face away, or lie outside the picture or between its pixels."""
    low, high = _corners(camera, quads, 0, first), _corners(camera, quads, 3, first)
    face = load(quads, (FACE, first))
    plane = where(face < 2, low[0], where(face < 4, low[1], low[2]))
    facing = (plane * (1 - 2 * (face & 1)) > NEAREST / 8) & (first + counting() < stop)
    if not bits_of(facing):
        return False
    left, right, top, bottom = bounds_of(camera, low, high)
    shown, wet = bits_of(facing & (top <= bottom)), False
    while shown:
        at, shown = lowest_bit(shown), shown & shown - 1
        bounds = (lane(left, at), lane(right, at), lane(top, at), lane(bottom, at))
        layer = quads[LAYER, first + at]
        _fill(camera, _one(low, at), _one(high, at), lane(face, at), bounds, nearness[layer])
        wet |= layer != OPAQUE
    return wet


@kernel
def _corners(camera: Camera, quads: NDArray[np.uint8], field: int, first: int) -> Vector:
    x = load(quads, (field, first))
    y = load(quads, (field + 1, first))
    z = load(quads, (field + 2, first))
    return plus((x, y, z), camera.eye, -1.0)


@kernel
def _one(points: Vector, at: int) -> Vector:
    return lane(points[0], at), lane(points[1], at), lane(points[2], at)


@kernel
def _fill(
    camera: Camera, low: Vector, high: Vector, face: int, bounds: Bounds, nearness: Nearness
) -> None:
    """Two quads that share an edge compare the same two products, so no pixel falls between."""
    axis, way = face >> 1, 1.0 - 2 * (face & 1)
    u, v, plane = int(axis == 0), 2 - (axis == 2), abs(low[axis])
    towards, across, along = scaled(_part(camera, axis), way), _part(camera, u), _part(camera, v)
    for column in range(bounds[0] & -LANES, bounds[1] + 1, LANES):
        columns, rows = (column + counting()) * 1.0, eight(float(bounds[2]))
        for row in range(bounds[2], bounds[3] + 1):
            speed = _at(towards, columns, rows)
            one, two = _at(across, columns, rows) * plane, _at(along, columns, rows) * plane
            inside = (low[u] * speed <= one) & (one <= high[u] * speed)
            inside &= (low[v] * speed <= two) & (two <= high[v] * speed)
            entries = where(inside, reinterpreted(speed * (1 / plane)) & ~7 | face, 0)
            store(nearness, (row, column), max(entries, load(nearness, (row, column))))
            rows += 1.0


@kernel
def _part(camera: Camera, axis: int) -> Vector:
    """One part of a pixel's ray is linear in its column and row."""
    return camera.corner[axis], camera.across[axis], camera.down[axis]


@kernel
def _at(part: Vector, columns: Lanes, rows: Lanes) -> Lanes:
    return part[0] + part[1] * columns + part[2] * rows
