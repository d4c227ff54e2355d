"""What lies along a line."""

import math

from demoreel.sim.minecraft.world.data import FIRST_MOB, HEIGHTS, SOLID, WIDTHS
from demoreel.sim.minecraft.world.exact import cos, sin
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.state import Blocks, Entity, GameState, Rows, Vector
from demoreel.sim.minecraft.world.terrain import block_at


@kernel
def eye_of(player: Entity, game: GameState) -> Vector:
    return player.x, player.y + (1.27 if game.sneaking else 1.62), player.z


@compiled
def gaze_of(yaw: float, pitch: float) -> Vector:
    level = cos(pitch)
    return -sin(yaw) * level, -sin(pitch), cos(yaw) * level


@compiled
def trace(
    blocks: Blocks, origin: Vector, direction: Vector, reach: float
) -> tuple[int, int, int, int, int, float]:
    """The first solid block or 0, its cell, the axis of the face met, and how far along it is.

    `reach` is in lengths of `direction`.
    """
    x, step_x, next_x, span_x = _crossings(origin[0], direction[0])
    y, step_y, next_y, span_y = _crossings(origin[1], direction[1])
    z, step_z, next_z, span_z = _crossings(origin[2], direction[2])
    axis, along = 1, 0.0
    while along <= reach:
        block = block_at(blocks, x, y, z)
        if SOLID[block]:
            return block, x, y, z, axis, along
        if next_x <= next_y and next_x <= next_z:
            axis, along, x, next_x = 0, next_x, x + step_x, next_x + span_x
        elif next_z <= next_y:
            axis, along, z, next_z = 2, next_z, z + step_z, next_z + span_z
        else:
            axis, along, y, next_y = 1, next_y, y + step_y, next_y + span_y
    return 0, -1, -1, -1, axis, reach


@kernel
def _crossings(start: float, speed: float) -> tuple[int, int, float, float]:
    """On one axis: the first cell, the step, when the line first leaves it, and how often after."""
    cell = math.floor(start)
    if speed == 0:
        return cell, 1, math.inf, math.inf
    if speed > 0:
        return cell, 1, (cell + 1 - start) / speed, 1 / speed
    return cell, -1, (cell - start) / speed, -1 / speed


@kernel
def meet_box(direction: Vector, low: Vector, high: Vector) -> tuple[float, int]:
    """How far along a line from the origin enters a box, or infinity, and by which axis."""
    enters, leaves, face = 0.0, math.inf, 1
    for axis in range(3):
        speed = direction[axis] if direction[axis] else 1e-30
        first, second = low[axis] / speed, high[axis] / speed
        if min(first, second) > enters:
            enters, face = min(first, second), axis
        leaves = min(leaves, max(first, second))
    return (enters if enters <= leaves else math.inf), face


@compiled
def first_mob(entities: Rows, eye: Vector, gaze: Vector, reach: float) -> int:
    """Return the row of the first mob along the gaze, or 0 if there is none."""
    found = 0
    for row in range(1, len(entities)):
        mob = entities[row]
        if mob.kind >= FIRST_MOB and mob.health > 0:
            x, y, z, half = mob.x - eye[0], mob.y - eye[1], mob.z - eye[2], WIDTHS[mob.kind] / 2
            high = (x + half, y + HEIGHTS[mob.kind], z + half)
            distance = meet_box(gaze, (x - half, y, z - half), high)[0]
            if distance < reach:
                found, reach = row, distance
    return found
