"""The first-person view: one ray a pixel. It reads the world and never changes it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.exact import cos, sin
from demoreel.sim.world.rays import Vector, compiled, trace
from demoreel.sim.world.terrain import Cell
from demoreel.sim.world.textures import ATLAS, CLOUDS, CRACKS, LEVELS, SIDE, TEXELS, TOP
from demoreel.sim.world.world import World

SIGHT = 48.0  # blocks
_HALF_VIEW = sin(35) / cos(35)  # 70 degrees from top to bottom
_HORIZON = (192.0, 216.0, 255.0)
_ZENITH = (104.0, 156.0, 255.0)
_WHITE = (255.0, 255.0, 255.0)
_CLOUD_HEIGHT, _CLOUD_SIDE = 60.0, 24.0

Colour = tuple[float, float, float]


class _Camera(NamedTuple):
    eye: Vector
    forward: Vector
    right: Vector
    up: Vector


class _Target(NamedTuple):
    cell: Cell
    progress: float


def render_view(world: World, width: int, height: int) -> NDArray[np.uint8]:
    body, terrain = world.body, world.terrain
    right = (-cos(body.yaw), 0.0, -sin(body.yaw))
    up = (right[2] * sin(body.pitch), cos(body.pitch), -right[0] * sin(body.pitch))
    hit = world.target()
    cell = hit.cell if hit else (-1, -1, -1)
    target = _Target(cell, world.progress if cell == world.mining else 0.0)
    frame = np.empty((height, width, 3), np.uint8)
    camera = _Camera(body.eye, body.gaze, right, up)
    _draw(frame, terrain.blocks, terrain.tops, ATLAS, CRACKS, CLOUDS, camera, target)
    return frame


@compiled
def _draw(
    frame: NDArray[np.uint8],
    blocks: NDArray[np.uint8],
    tops: NDArray[np.int64],
    atlas: NDArray[np.uint8],
    cracks: NDArray[np.float64],
    clouds: NDArray[np.bool_],
    camera: _Camera,
    target: _Target,
) -> None:
    height, width = frame.shape[:2]
    pixel, ceiling = 2 * _HALF_VIEW / height, tops.max() + 1
    for row in range(height):
        for column in range(width):
            ray = _ray(camera, (column + 0.5 - width / 2) * pixel, (height / 2 - row - 0.5) * pixel)
            block, x, y, z, axis, distance = trace(blocks, ceiling, camera.eye, ray, SIGHT)
            if block:
                spread = distance * pixel  # The width of this pixel, in blocks.
                u, v = _on_face(camera.eye, ray, distance, (x, y, z), axis)
                light = _light(blocks, tops, (x, y, z), axis, ray[axis] < 0, u, v)
                if (x, y, z) == target.cell:
                    light *= _marks(cracks, target.progress, u, v, spread)
                texel = atlas[block, TOP if axis == 1 else SIDE, _level(spread), _at(v), _at(u)]
                colour = (texel[0] * light, texel[1] * light, texel[2] * light)
                if distance > SIGHT / 2:
                    colour = _mix(colour, _air(ray), 2 * distance / SIGHT - 1)
            else:
                colour = _sky(clouds, camera.eye, ray)
            for channel in range(3):
                frame[row, column, channel] = int(colour[channel])


@compiled
def _ray(camera: _Camera, across: float, upward: float) -> Vector:
    x = camera.forward[0] + across * camera.right[0] + upward * camera.up[0]
    y = camera.forward[1] + upward * camera.up[1]
    z = camera.forward[2] + across * camera.right[2] + upward * camera.up[2]
    scale = 1 / math.sqrt(x * x + y * y + z * z)
    return x * scale, y * scale, z * scale


@compiled
def _on_face(
    eye: Vector, ray: Vector, distance: float, cell: Cell, axis: int
) -> tuple[float, float]:
    """Where a ray meets a face: across and down, from 0 to 1."""
    x = eye[0] + ray[0] * distance - cell[0]
    y = eye[1] + ray[1] * distance - cell[1]
    z = eye[2] + ray[2] * distance - cell[2]
    return (x, z) if axis == 1 else (z if axis == 0 else x, 1 - y)


@compiled
def _at(fraction: float) -> int:
    return min(max(int(fraction * TEXELS), 0), TEXELS - 1)


@compiled
def _level(spread: float) -> int:
    level, texels = 0, spread * TEXELS
    while texels > 1.5 and level < LEVELS - 1:
        level, texels = level + 1, texels / 2
    return level


@compiled
def _light(
    blocks: NDArray[np.uint8],
    tops: NDArray[np.int64],
    cell: Cell,
    axis: int,
    positive: bool,
    u: float,
    v: float,
) -> float:
    """Daylight on a face: less from the side, under cover, and in a corner."""
    out = 1 if positive else -1
    x, y, z = cell[0] + out * (axis == 0), cell[1] + out * (axis == 1), cell[2] + out * (axis == 2)
    light = (0.72, 1.0 if positive else 0.6, 0.86)[axis]
    if not (
        0 < x < blocks.shape[0] - 1 and 0 < y < blocks.shape[1] - 1 and 0 < z < blocks.shape[2] - 1
    ):
        return light
    if y < tops[x, z]:
        light *= 0.8
    # The cells beside the one in front of the face, towards its nearest corner.
    du, dv = (1 if u > 0.5 else -1), (1 if v > 0.5 else -1)
    ux, uz = (0, du) if axis == 0 else (du, 0)
    vy, vz = (0, dv) if axis == 1 else (-dv, 0)
    near_u, near_v = abs(2 * u - 1), abs(2 * v - 1)
    beside = near_u if blocks[x + ux, y, z + uz] else 0.0
    below = near_v if blocks[x, y + vy, z + vz] else 0.0
    corner = near_u * near_v if blocks[x + ux, y + vy, z + uz + vz] else 0.0
    return light * (1 - 0.3 * max(beside + below - beside * below, corner))


@compiled
def _marks(
    cracks: NDArray[np.float64], progress: float, u: float, v: float, spread: float
) -> float:
    """The outline of the block under the crosshair, and its cracks."""
    on_edge = min(u, v, 1 - u, 1 - v) < max(spread, 0.012)
    return 0.35 if on_edge or cracks[_at(v), _at(u)] < progress else 1.0


@compiled
def _air(ray: Vector) -> Colour:
    return _mix(_HORIZON, _ZENITH, min(max(1.6 * ray[1], 0.0), 1.0))


@compiled
def _sky(clouds: NDArray[np.bool_], eye: Vector, ray: Vector) -> Colour:
    if ray[1] > 0.12:
        distance = _CLOUD_HEIGHT / ray[1]
        x = math.floor((eye[0] + ray[0] * distance) / _CLOUD_SIDE)
        z = math.floor((eye[2] + ray[2] * distance) / _CLOUD_SIDE)
        if clouds[x % len(clouds), z % len(clouds)]:
            return _mix(_air(ray), _WHITE, min(4 * (ray[1] - 0.12), 0.8))
    return _air(ray)


@compiled
def _mix(start: Colour, end: Colour, share: float) -> Colour:
    return (
        start[0] + (end[0] - start[0]) * share,
        start[1] + (end[1] - start[1]) * share,
        start[2] + (end[2] - start[2]) * share,
    )
