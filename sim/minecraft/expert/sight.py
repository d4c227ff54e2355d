"""What the expert can see, aim at and walk straight to."""

import math

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.expert.paths import leaks, remoteness
from demoreel.sim.minecraft.world.data import SOLID
from demoreel.sim.minecraft.world.exact import angle_of, wrap
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.rays import gaze_of, trace
from demoreel.sim.minecraft.world.state import HEIGHT, REACH, SIZE, Blocks, Cell, Vector
from demoreel.sim.minecraft.world.terrain import block_at, is_solid

Angles = tuple[float, float]  # Yaw and pitch.
Neck = tuple[float, float, float]  # The smallest turn or 0, and the least and the greatest pitch.

NOWHERE = (-1, -1, -1)
CLOSE = 2.5  # It walks on until this near, so that being in reach is never a close call.
# Points of a block to look at: its middle, then its faces, then its corners.
_POINTS = np.array(
    [(0.5, 0.5, 0.5)]
    + [0.5 + way * np.eye(3)[axis] for axis in range(3) for way in (-0.45, 0.45)]
    + [0.12 + 0.76 * np.array(corner) for corner in np.ndindex(2, 2, 2)]
)
_FURTHEST_SEEN, _AT_HAND = 20, 3.2
_OUT_OF_VIEW = 1000.0  # A cost above that of any block in the picture.
_IN_VIEW = 0.74  # The cosine of the angle from the middle of the picture to its edge, or so.


@compiled
def angles_to(offset: Vector) -> Angles:
    x, y, z = offset
    return angle_of(-x, z), angle_of(-y, math.sqrt(x * x + z * z))


@kernel
def _point_seen(blocks: Blocks, eye: Vector, cell: Cell) -> int:
    """Return the index of the first point of a block that nothing hides, or -1."""
    for point in range(len(_POINTS)):
        _, x, y, z, _, _ = trace(blocks, eye, _towards(eye, cell, point), 1.0)
        if (x, y, z) == cell:
            return point
    return -1


@kernel
def _towards(eye: Vector, cell: Cell, point: int) -> Vector:
    x, y, z = _POINTS[point, 0], _POINTS[point, 1], _POINTS[point, 2]
    return cell[0] + x - eye[0], cell[1] + y - eye[1], cell[2] + z - eye[2]


@compiled
def hits(blocks: Blocks, eye: Vector, angles: Angles, cell: Cell) -> bool:
    _, x, y, z, _, _ = trace(blocks, eye, gaze_of(angles[0], angles[1]), REACH)
    return (x, y, z) == cell


@compiled
def aim(blocks: Blocks, eye: Vector, now: Angles, neck: Neck, cell: Cell) -> tuple[bool, Angles]:
    """Whether the crosshair can be put on a block, and at which angles."""
    point = _point_seen(blocks, eye, cell)
    yaw, pitch = angles_to(_towards(eye, cell, max(point, 0)))
    if hits(blocks, eye, now, cell) and (neck[0] or point):
        return True, now
    if not neck[0]:
        return hits(blocks, eye, (yaw, pitch), cell), (yaw, pitch)
    across, down = round(wrap(yaw - now[0]) / neck[0]), round((pitch - now[1]) / neck[0])
    best, fewest = now, 1000
    for i in range(across - 4, across + 5):
        for j in range(down - 4, down + 5):
            angles = (now[0] + i * neck[0], now[1] + j * neck[0])
            allowed = neck[1] - 1e-3 <= angles[1] <= neck[2] + 1e-3
            if allowed and abs(i) + abs(j) < fewest and hits(blocks, eye, angles, cell):
                best, fewest = angles, abs(i) + abs(j)
    return fewest < 1000, best


@compiled
def is_fair_game(blocks: Blocks, eye: Vector, cell: Cell) -> bool:
    """Say whether a block can be broken from here without a fall or a flood."""
    x, y, z = _towards(eye, cell, 0)
    underfoot = y < -1.7 and max(abs(x), abs(z)) < 0.85
    return not (underfoot or leaks(blocks, cell[0], cell[1], cell[2]))


@compiled
def best_in_sight(
    blocks: Blocks, wanted: NDArray[np.bool_], feet: Vector, eye: Vector, now: Angles
) -> tuple[Cell, bool]:
    """Return the wanted block that is quickest to get directly, and whether it is in the picture.

    A block outside the picture counts only if no block is in it, and if turning round would show
    it.
    """
    gaze, best, least = gaze_of(now[0], now[1]), NOWHERE, math.inf
    for reach in (4, _FURTHEST_SEEN):
        low, high = int(eye[1]) - 2 - reach // 4, int(eye[1]) + 3 + reach // 5
        for i in range(max(int(eye[0]) - reach, 0), min(int(eye[0]) + reach + 1, SIZE)):
            for j in range(max(low, 1), min(high, HEIGHT)):
                for k in range(max(int(eye[2]) - reach, 0), min(int(eye[2]) + reach + 1, SIZE)):
                    if wanted[blocks[i, j, k]]:
                        cost = _cost_of(_towards(eye, (i, j, k), 0), gaze)
                        if cost < least and _is_within_grasp(blocks, feet, eye, (i, j, k)):
                            best, least = (i, j, k), cost
        if least < 5:
            break
    return best, least < _OUT_OF_VIEW


@kernel
def _cost_of(offset: Vector, gaze: Vector) -> float:
    x, y, z = offset
    distance, level = math.sqrt(x * x + y * y + z * z), math.sqrt(x * x + z * z)
    ahead = x * gaze[0] + z * gaze[2]
    facing = (ahead + y * gaze[1]) / distance
    in_front = level < 1 or ahead > _IN_VIEW * level * math.sqrt(1 - gaze[1] * gaze[1])
    if facing >= _IN_VIEW or (in_front and distance <= _AT_HAND):
        return distance + abs(y) + 2 * math.sqrt(max(1 - facing, 0.0))
    return _OUT_OF_VIEW if distance <= _AT_HAND or abs(y) < 0.45 * level else math.inf


@kernel
def _is_within_grasp(blocks: Blocks, feet: Vector, eye: Vector, cell: Cell) -> bool:
    """Say whether a block is visible, and is either near or reachable by walking straight."""
    if not (_is_exposed(blocks, cell[0], cell[1], cell[2]) and is_fair_game(blocks, eye, cell)):
        return False
    x, y, z = _towards(eye, cell, 0)
    if x * x + y * y + z * z > REACH * REACH:
        height = walk_straight(blocks, feet, cell[0] + 0.5, cell[2] + 0.5, CLOSE - 0.5)
        if height < 0 or x * x + z * z < CLOSE * CLOSE or not -2 <= cell[1] - height <= 3:
            return False
    return _point_seen(blocks, eye, cell) >= 0


@kernel
def _is_exposed(blocks: Blocks, x: int, y: int, z: int) -> bool:
    exposed = False
    for way in (-1, 1):
        exposed |= not (
            block_at(blocks, x + way, y, z)
            and block_at(blocks, x, y + way, z)
            and block_at(blocks, x, y, z + way)
        )
    return exposed


@compiled
def nearest_wanted(blocks: Blocks, wanted: NDArray[np.bool_], place: Cell) -> Cell:
    best, least = NOWHERE, 10**6
    for reach in (8, 20, 60, SIZE):
        for i in range(max(place[0] - reach, 0), min(place[0] + reach + 1, SIZE)):
            for j in range(max(place[1] - reach // 2, 1), min(place[1] + reach // 2 + 1, HEIGHT)):
                for k in range(max(place[2] - reach, 0), min(place[2] + reach + 1, SIZE)):
                    if (
                        wanted[blocks[i, j, k]]
                        and remoteness(i, j, k, place) < least
                        and not leaks(blocks, i, j, k)
                    ):
                        best, least = (i, j, k), remoteness(i, j, k, place)
        if least <= reach:
            break
    return best


@compiled
def fits(blocks: Blocks, x: float, y: int, z: float, height: int) -> bool:
    """Whether so many layers of the player's width hold nothing solid."""
    for j in range(y, y + height):
        for i in range(math.floor(x - 0.299), math.floor(x + 0.299) + 1):
            for k in range(math.floor(z - 0.299), math.floor(z + 0.299) + 1):
                if is_solid(blocks, i, j, k):
                    return False
    return True


@compiled
def walk_straight(blocks: Blocks, feet: Vector, x: float, z: float, short: float) -> int:
    """The height reached by walking to `short` of a point, hopping up and down, or -1."""
    y, dx, dz = math.floor(feet[1] + 1e-6), x - feet[0], z - feet[2]
    length = math.sqrt(dx * dx + dz * dz)
    steps, last_x, last_z = math.ceil((length - short) * 5), feet[0], feet[2]
    for step in range(1, steps + 1):
        share = (length - short) / length * step / steps
        x, z, was = feet[0] + dx * share, feet[2] + dz * share, y
        if not fits(blocks, x, y, z, 2):
            y += 1
            if not (fits(blocks, x, y, z, 2) and fits(blocks, last_x, y, last_z, 2)):
                return -1
        while fits(blocks, x, y - 1, z, 1):
            y -= 1
        below, within = block_at(blocks, int(x), y - 1, int(z)), block_at(blocks, int(x), y, int(z))
        if y < was - 2 or within or (below and not SOLID[below]):
            return -1
        last_x, last_z = x, z
    return y
