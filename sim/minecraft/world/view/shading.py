"""Colours each pixel from the face that it shows: texture, light, marks, haze and water."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import AIR, LAVA, WATER
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.state import HEIGHT, SIZE, Blocks, Cell, Tops, Vector
from demoreel.sim.minecraft.world.view.air import Air, haze_at, sky_at
from demoreel.sim.minecraft.world.view.camera import SIGHT, Camera, dot, plus, ray_of, rays_of
from demoreel.sim.minecraft.world.view.colours import Canvas, dimmed, mixed
from demoreel.sim.minecraft.world.view.lanes import (
    LANES,
    Lanes,
    bits_of,
    eight,
    gather,
    load,
    store,
    where,
)
from demoreel.sim.minecraft.world.view.mesh import OPAQUE, TRANSLUCENT
from demoreel.sim.minecraft.world.view.raster import Nearness, take
from demoreel.sim.minecraft.world.view.textures import ATLAS, CRACKS, LEVELS, SIDE, TEXELS, TOP

_CAVE_LIGHT = 140  # There are no torches, so nowhere is too dark to see.
_HAZE_FROM = SIGHT * SIGHT / 4
_DEEP = 0x14307A
_STRIDES = (HEIGHT * SIZE, SIZE, 1)  # Of the blocks, as a flat array.


class Picture(NamedTuple):
    """Its rows are padded to a whole number of lanes."""

    canvas: Canvas
    nearness: Nearness
    depths: NDArray[np.float32]
    labels: NDArray[np.uint8]


class Scene(NamedTuple):
    blocks: Blocks
    tops: Tops
    air: Air
    target: Cell  # Under the crosshair.
    progress: float  # Of mining it.


@kernel
def shade(scene: Scene, camera: Camera, picture: Picture) -> None:
    for row in range(camera.height):
        haze = haze_at(scene.air, ray_of(camera, 0, row)[1])
        for column in range(0, camera.width, LANES):
            rays = rays_of(camera, column, row)
            depth, face = take(picture.nearness, OPAQUE, row, column)
            squared = depth * depth * dot(rays, rays)
            near, colour, block = squared < SIGHT * SIGHT, eight(haze), eight(AIR)
            if bits_of(~near):
                colour = sky_at(scene.air, camera, rays, haze)
            if bits_of(near):
                point = plus(camera.eye, rays, depth)
                lit, seen = _surface(scene, point, face, depth * camera.pixel, near)
                colour, block = where(near, _hazy(lit, haze, squared), colour), seen * near
            store(picture.canvas, (row, column), colour)
            store(picture.depths, (row, column), where(near, depth, SIGHT))
            store(picture.labels, (row, column), block)


@kernel
def _hazy(colour: Lanes, haze: int, squared: Lanes) -> Lanes:
    return mixed(colour, haze, math.floor(max(squared - _HAZE_FROM, 0.0) * (256 / 3 / _HAZE_FROM)))


@kernel
def _surface(
    scene: Scene, point: Vector, face: Lanes, spread: Lanes, wanted: Lanes
) -> tuple[Lanes, Lanes]:
    """The colour and the block at a point on a face. `spread` is a pixel's width there."""
    axis, out = face >> 1, 2 * (face & 1) - 1
    normal = (out * (axis == 0), out * (axis == 1), out * (axis == 2))
    (tx, ty, tz), cell, block = _find_block(scene.blocks, point, normal, wanted)
    u, v = where(axis == 0, tz, tx) & 15, where(axis == 1, tz, ~ty) & 15
    texel = _texel(block, where(axis == 1, TOP, SIDE), spread, u, v)
    x, y, z = (tx >> 4) + normal[0], (ty >> 4) + normal[1], (tz >> 4) + normal[2]
    light = light_under(scene.air, gather(scene.tops, x * SIZE + z) - y)
    light = light * where(axis == 0, 184, where(axis == 2, 220, where(out > 0, 256, 150))) >> 8
    light = light * _openness(scene.blocks, _flat((x, y, z)), axis, u, v) >> 8
    aimed_at = cell == _flat(scene.target)
    if bits_of(aimed_at):
        cracked = gather(CRACKS, v * TEXELS + u) < scene.progress
        marked = aimed_at & (cracked | _is_on_edge(point, axis, spread))
        light = where(marked, light * 90 >> 8, light)
    return where(block == LAVA, texel, dimmed(texel, light)), block


@kernel
def _find_block(
    blocks: Blocks, point: Vector, normal: Vector, wanted: Lanes
) -> tuple[Cell, Lanes, Lanes]:
    """The point in texels, a little way into the block; the block's place; and the block."""
    x, y, z = within = plus(point, normal, -1 / TEXELS)
    for corner in range(9):
        texels = (math.floor(x * TEXELS), math.floor(y * TEXELS), math.floor(z * TEXELS))
        cell = _flat((texels[0] >> 4, texels[1] >> 4, texels[2] >> 4))
        block = gather(blocks, cell)
        missed = wanted & ((block == AIR) | (block == WATER))
        if not bits_of(missed):
            break
        # Rounding has taken a point just past an edge. Try to each side.
        moved = plus(
            within, ((corner & 1) - 0.5, (corner >> 1 & 1) - 0.5, (corner >> 2) - 0.5), 0.004
        )
        x, y, z = where(missed, moved[0], x), where(missed, moved[1], y), where(missed, moved[2], z)
    return texels, cell, block


@kernel
def _flat(cell: Cell) -> int:
    return cell[0] * _STRIDES[0] + cell[1] * _STRIDES[1] + cell[2]


@kernel
def _texel(block: Lanes, side: Lanes, spread: Lanes, u: Lanes, v: Lanes) -> Lanes:
    size = spread * TEXELS
    level = (size >= 2.0) + (size >= 3.0) + (size >= 6.0) + (size >= 12.0)
    # A blurred level repeats its texels. Reading only the first of each spares the cache.
    place = (v * TEXELS + u) & (-1 << level & 15) * (TEXELS + 1)
    return gather(ATLAS, ((2 * block + side) * LEVELS + level) * TEXELS * TEXELS + place)


@kernel
def light_under(air: Air, cover: Lanes) -> Lanes:
    """Return the light, out of 256, under `cover` blocks of cover."""
    gloom = min(max(cover - 6, 0), 8)
    return where(
        cover > 0, (air.light * 13 * (8 - gloom) >> 4) + _CAVE_LIGHT * gloom >> 3, air.light
    )


@kernel
def _openness(blocks: Blocks, front: Lanes, axis: Lanes, u: Lanes, v: Lanes) -> Lanes:
    """Return the ambient light out of 256, which is less in a corner between blocks."""
    across = where(axis == 0, _STRIDES[2], _STRIDES[0])
    down = where(axis == 1, _STRIDES[2], -_STRIDES[1])
    beside, below = _shadow(blocks, front, across, u), _shadow(blocks, front, down, v)
    return 256 - (5 * (16 * (beside + below) - beside * below) >> 4)


@kernel
def _shadow(blocks: Blocks, front: Lanes, stride: Lanes, texel: Lanes) -> Lanes:
    block = gather(blocks, where(texel < TEXELS // 2, front - stride, front + stride))
    return where((block == AIR) | (block == WATER) | (block == LAVA), 0, abs(2 * texel - 15))


@kernel
def _is_on_edge(point: Vector, axis: Lanes, spread: Lanes) -> Lanes:
    across, down = where(axis == 0, point[2], point[0]), where(axis == 1, point[2], point[1])
    nearest = min(abs(across - math.floor(across + 0.5)), abs(down - math.floor(down + 0.5)))
    return nearest < max(spread, 0.012)


@kernel
def flood(camera: Camera, air: Air, picture: Picture, submerged: bool) -> None:
    """Tint what lies under water, the more for the more water that it is seen through."""
    canvas, nearness, depths, labels = picture
    for row in range(camera.height):
        haze = haze_at(air, ray_of(camera, 0, row)[1])
        for column in range(0, camera.width, LANES):
            at, rays = (row, column), rays_of(camera, column, row)
            solid, depth = load(depths, at), take(nearness, TRANSLUCENT, row, column)[0]
            squared = depth * depth * dot(rays, rays)
            wet = (depth < solid) & (squared < SIGHT * SIGHT)
            if submerged:
                share = min(110 + math.floor(9 * min(solid, 12.0)), 256)
                store(canvas, at, mixed(load(canvas, at), dimmed(_DEEP, air.light), share))
            elif bits_of(wet):
                colour = _hazy(_water(camera, air, rays, depth), haze, squared)
                share = min(140 + math.floor(14 * (solid - depth)), 235) * wet
                store(canvas, at, mixed(load(canvas, at), colour, share))
                store(depths, at, where(wet, depth, solid))
                store(labels, at, where(wet, WATER, load(labels, at)))


@kernel
def _water(camera: Camera, air: Air, rays: Vector, depth: Lanes) -> Lanes:
    x, _, z = plus(camera.eye, rays, depth)
    u, v = math.floor(x * TEXELS + 4 * air.drift % TEXELS) & 15, math.floor(z * TEXELS) & 15
    return dimmed(_texel(WATER, TOP, depth * camera.pixel, u, v), air.light)
