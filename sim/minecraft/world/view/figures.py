"""Draws mobs and dropped items."""

import math

from demoreel.sim.minecraft.world.data import DROP, HEIGHTS, NAMES, PLAYER
from demoreel.sim.minecraft.world.exact import cos, sin
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.rays import meet_box
from demoreel.sim.minecraft.world.sky import cover_over
from demoreel.sim.minecraft.world.state import Entity, Rows, Tops, Vector
from demoreel.sim.minecraft.world.view.air import Air
from demoreel.sim.minecraft.world.view.camera import SIGHT, Camera, bounds_of, dot, plus, ray_of
from demoreel.sim.minecraft.world.view.colours import dimmed, mixed, noise
from demoreel.sim.minecraft.world.view.shading import Picture, light_under
from demoreel.sim.minecraft.world.view.sprites import BOXES, SPRITES

FIRST_LABEL = len(NAMES) - PLAYER  # An entity's label is this plus its kind.

_SEEN_WITHIN = 0.7 * SIGHT  # Beyond it the haze would show.
_DROP_SIZE = 0.4


@kernel
def draw_figures(tops: Tops, entities: Rows, camera: Camera, air: Air, picture: Picture) -> None:
    for row in range(1, len(entities)):
        entity = entities[row]
        feet = plus((entity.x, entity.y, entity.z), camera.eye, -1.0)
        if entity.kind and dot(feet, feet) < _SEEN_WITHIN * _SEEN_WITHIN:
            light = light_under(air, cover_over(tops, entity))
            if entity.kind == DROP:
                _draw_drop(entity, feet, camera, light, picture)
            else:
                _draw_mob(entity, feet, camera, light, picture)


@kernel
def _draw_drop(drop: Entity, feet: Vector, camera: Camera, light: int, picture: Picture) -> None:
    """Draw a dropped item as its icon, facing the camera."""
    middle = (feet[0], feet[1] + 0.25 + 0.05 * sin(drop.age * 6.0), feet[2])
    depth = dot(middle, camera.forward)
    if depth < 0.5:
        return
    x, y = dot(middle, camera.to_column) / depth, dot(middle, camera.to_row) / depth
    wide = _DROP_SIZE / depth / math.sqrt(dot(camera.across, camera.across))
    tall = _DROP_SIZE / depth / camera.pixel
    for row in _covered(y, tall, camera.height):
        for column in _covered(x, wide, camera.width):
            v, u = int((row - y) / tall * 16 + 8) & 15, int((column - x) / wide * 16 + 8) & 15
            texel = SPRITES[drop.item, 0, v, u]
            if texel >> 24 and depth < picture.depths[row, column]:
                _put(picture, row, column, dimmed(texel, light), depth, DROP)


@kernel
def _covered(middle: float, size: float, pixels: int) -> range:
    return range(max(math.ceil(middle - size / 2), 0), min(math.ceil(middle + size / 2), pixels))


@kernel
def _tinted(colour: int, mob: Entity) -> int:
    if mob.hurt:
        return int(mixed(colour, 0xFF2010, 130))
    return int(mixed(colour, 0xFFA020, 120)) if mob.fire else colour


@kernel
def _draw_mob(mob: Entity, feet: Vector, camera: Camera, light: int, picture: Picture) -> None:
    high = plus(feet, (1.1, HEIGHTS[mob.kind] + 0.1, 1.1), 1.0)
    if bounds_of(camera, plus(feet, (1.1, 0.0, 1.1), -1.0), high)[3] < 0:
        return
    turn = (cos(mob.yaw), sin(mob.yaw))
    stride = 0.14 * sin(mob.walked * 260) if mob.effort else 0.0
    for box in BOXES:
        if box[0] == mob.kind:
            colour, shift = _tinted(int(box[7]), mob), stride * box[8]
            corners = ((box[1], box[2], box[3] + shift), (box[4], box[5], box[6] + shift))
            _draw_box(camera, feet, turn, corners, dimmed(colour, light), mob.kind, picture)


@kernel
def _turned(vector: Vector, cosine: float, sine: float) -> Vector:
    return vector[0] * cosine + vector[2] * sine, vector[1], vector[2] * cosine - vector[0] * sine


@kernel
def _draw_box(
    camera: Camera,
    feet: Vector,
    turn: tuple[float, float],
    corners: tuple[Vector, Vector],
    colour: int,
    kind: int,
    picture: Picture,
) -> None:
    """Rays are turned into the mob's own frame, where its boxes lie along the axes."""
    (cosine, sine), (low, high) = turn, corners
    middle = plus(feet, _turned(plus(low, high, 1.0), cosine, -sine), 0.5)
    x, y, z = plus(high, low, -1.0)
    sides = (x * abs(cosine) + z * abs(sine), y, x * abs(sine) + z * abs(cosine))
    left, right, top, bottom = bounds_of(
        camera, plus(middle, sides, -0.5), plus(middle, sides, 0.5)
    )
    origin = _turned(feet, cosine, sine)
    low, high = plus(low, origin, 1.0), plus(high, origin, 1.0)
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            ray = _turned(ray_of(camera, column, row), cosine, sine)
            depth, axis = meet_box(ray, low, high)
            if 0.01 < depth < picture.depths[row, column]:
                x, y, z = plus(low, ray, -depth)
                grain = noise(int(x * 12 - 0.01) * 64 + int(z * 12 - 0.01), int(y * 12 - 0.01)) >> 5
                light = (256 if axis == 1 else 228 if axis == 2 else 200) - grain
                _put(picture, row, column, dimmed(colour, light), depth, kind)


@kernel
def _put(picture: Picture, row: int, column: int, colour: int, depth: float, kind: int) -> None:
    picture.canvas[row, column], picture.depths[row, column] = colour, depth
    picture.labels[row, column] = FIRST_LABEL + kind
