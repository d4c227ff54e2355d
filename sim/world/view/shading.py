"""Colours each pixel from the face that it shows: texture, light, marks, haze and water."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.data import LAVA, SOLID, WATER
from demoreel.sim.world.jit import compiled
from demoreel.sim.world.state import HEIGHT, SIZE, Blocks, Cell, Tops, Vector
from demoreel.sim.world.view.air import Air, haze_at, sky_at
from demoreel.sim.world.view.camera import SIGHT, Camera, dot, plus, ray_of
from demoreel.sim.world.view.colours import Canvas, dimmed, mixed
from demoreel.sim.world.view.raster import UNIT, Nearness
from demoreel.sim.world.view.textures import ATLAS, CRACKS, LEVELS, SIDE, TEXELS, TOP

_FACE_LIGHT = np.array([184, 184, 150, 256, 220, 220])
_LEVEL_AT = np.array([min(max(n * 2 // 3, 0).bit_length(), LEVELS - 1) for n in range(32)])
_CAVE_LIGHT = 140  # There are no torches, so nowhere is too dark to see.
_HAZE_FROM = SIGHT * SIGHT / 4
_DEEP = 0x14307A


class Picture(NamedTuple):
    canvas: Canvas
    nearness: Nearness
    labels: NDArray[np.uint8]


class Target(NamedTuple):
    cell: Cell
    progress: float


@compiled
def shade(
    blocks: Blocks, tops: Tops, camera: Camera, air: Air, target: Target, picture: Picture
) -> None:
    canvas, nearness, labels = picture
    for row in range(camera.height):
        first = ray_of(camera, 0, row)
        haze = haze_at(air, first[1])
        colour, block = haze, 0
        for column in range(camera.width):
            ray, entry = plus(first, camera.across, column), nearness[0, row, column]
            depth = UNIT / max(entry, 1)
            squared = depth * depth * dot(ray, ray)
            if squared >= SIGHT * SIGHT:
                colour, block = sky_at(air, camera, ray, haze), 0
            else:
                before = colour, block
                point = plus(camera.eye, ray, depth)
                colour, block = _surface(
                    blocks, tops, air, target, point, entry & 7, depth * camera.pixel
                )
                if not block:
                    colour, block = before
                elif squared > _HAZE_FROM:
                    colour = mixed(
                        colour, haze, int((squared - _HAZE_FROM) * (256 / 3 / _HAZE_FROM))
                    )
            canvas[row, column], labels[row, column] = colour, block


@compiled
def _surface(
    blocks: Blocks, tops: Tops, air: Air, target: Target, point: Vector, face: int, spread: float
) -> tuple[int, int]:
    """The colour and the block at a point on a face. `spread` is a pixel's width there."""
    axis, out = face >> 1, 2 * (face & 1) - 1
    nx, ny, nz = out * (axis == 0), out * (axis == 1), out * (axis == 2)
    # In texels, and a little way into the block.
    tx, ty, tz = (
        int(point[0] * TEXELS - nx),
        int(point[1] * TEXELS - ny),
        int(point[2] * TEXELS - nz),
    )
    x, y, z = _inside(tx >> 4, SIZE), _inside(ty >> 4, HEIGHT), _inside(tz >> 4, SIZE)
    u, v = (tz if axis == 0 else tx) & 15, (tz if axis == 1 else ~ty) & 15
    block = blocks[x, y, z]
    if not block:  # Rectangles overlap a little, so this is just past the edge of one.
        return -1, 0
    level = _LEVEL_AT[min(int(spread * TEXELS), 31) & 31]
    texel = int(ATLAS[block, TOP if axis == 1 else SIDE, level & 7, v, u])
    if block == LAVA:
        return texel, block
    cover = tops[_inside(x + nx, SIZE), _inside(z + nz, SIZE)] - y - ny
    light = light_under(air, cover) * _FACE_LIGHT[face] >> 8
    if level < LEVELS - 1:
        light = light * _openness(blocks, (x + nx, y + ny, z + nz), axis, u, v) >> 8
    if x == target.cell[0] and y == target.cell[1] and z == target.cell[2]:
        light = light * _marks(point, axis, spread, CRACKS[v, u] < target.progress) >> 8
    return dimmed(texel, light), block


@compiled
def _inside(at: int, size: int) -> int:
    return min(max(at, 0), size - 1)


@compiled
def light_under(air: Air, cover: int) -> int:
    """Out of 256, with the sky so many blocks above."""
    if cover <= 0:
        return air.light
    gloom = min(max(cover - 6, 0), 8)
    return (air.light * 13 * (8 - gloom) >> 4) + _CAVE_LIGHT * gloom >> 3


@compiled
def _openness(blocks: Blocks, front: Cell, axis: int, u: int, v: int) -> int:
    """Less in a corner: by the cells beside the one in front of the face, on the texel's side."""
    x, y, z = front
    if not (0 < x < SIZE - 1 and 0 < y < HEIGHT - 1 and 0 < z < SIZE - 1):
        return 256
    du, dv = (u >> 3) * 2 - 1, (v >> 3) * 2 - 1
    ux, uz = (0, du) if axis == 0 else (du, 0)
    vy, vz = (0, dv) if axis == 1 else (-dv, 0)
    beside = abs(2 * u - 15) * SOLID[blocks[_inside(x + ux, SIZE), y, _inside(z + uz, SIZE)]]
    below = abs(2 * v - 15) * SOLID[blocks[x, _inside(y + vy, HEIGHT), _inside(z + vz, SIZE)]]
    return int(256 - (5 * (16 * (beside + below) - beside * below) >> 4))


@compiled
def _marks(point: Vector, axis: int, spread: float, cracked: bool) -> int:
    """The outline of the block under the crosshair, and its cracks."""
    across, down = point[2 if axis == 0 else 0] % 1, point[2 if axis == 1 else 1] % 1
    on_edge = min(across, down, 1 - across, 1 - down) < max(spread, 0.012)
    return 90 if on_edge or cracked else 256


@compiled
def flood(camera: Camera, air: Air, picture: Picture, submerged: bool) -> None:
    """Tint what lies under water, the more for the more water that it is seen through."""
    canvas, nearness, labels = picture
    for row in range(camera.height):
        haze = haze_at(air, ray_of(camera, 0, row)[1])
        for column in range(camera.width):
            solid, surface = nearness[0, row, column], nearness[1, row, column]
            if submerged:
                share = min(110 + int(9 * UNIT / max(solid, UNIT / 12)), 256)
                canvas[row, column] = mixed(canvas[row, column], dimmed(_DEEP, air.light), share)
            elif surface > solid:
                ray, depth = ray_of(camera, column, row), UNIT / surface
                squared = depth * depth * dot(ray, ray)
                if squared < SIGHT * SIGHT:
                    colour = _water(camera, air, ray, depth)
                    colour = mixed(
                        colour, haze, max(int((squared - _HAZE_FROM) * (256 / 3 / _HAZE_FROM)), 0)
                    )
                    share = min(140 + int(14 * (UNIT / max(solid, 1) - depth)), 235)
                    canvas[row, column] = mixed(canvas[row, column], colour, share)
                    nearness[0, row, column], labels[row, column] = surface, WATER


@compiled
def _water(camera: Camera, air: Air, ray: Vector, depth: float) -> int:
    x, _, z = plus(camera.eye, ray, depth)
    level = _LEVEL_AT[min(int(depth * camera.pixel * TEXELS), 31)]
    u, v = math.floor(x * TEXELS + 4 * air.drift) & 15, math.floor(z * TEXELS) & 15
    return dimmed(int(ATLAS[WATER, TOP, level, v, u]), air.light)
