"""From the world to the picture and back."""

import math
from typing import NamedTuple

from demoreel.sim.minecraft.world.exact import cos, sin
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.rays import eye_of, gaze_of
from demoreel.sim.minecraft.world.state import Entity, GameState, Vector
from demoreel.sim.minecraft.world.view.lanes import counting, eight, where

SIGHT = 48.0  # blocks
HALF_VIEW = 0.7002075382097097  # tan 35: the view is 70 degrees from top to bottom.
NEAREST = 0.02

Bounds = tuple[int, int, int, int]  # The first and last column, and the first and last row.


class Camera(NamedTuple):
    """The ray of a pixel is `corner + column * across + row * down`, of length 1 along `forward`.

    A point's column is `dot(point, to_column) / dot(point, forward)`, and its row likewise.
    """

    eye: Vector
    forward: Vector
    corner: Vector
    across: Vector
    down: Vector
    to_column: Vector
    to_row: Vector
    width: int
    height: int
    pixel: float  # Its height, at a distance of 1.


@kernel
def camera_of(player: Entity, game: GameState, width: int, height: int, aspect: float) -> Camera:
    forward = gaze_of(player.yaw, player.pitch)
    right = (-cos(player.yaw), 0.0, -sin(player.yaw))
    down = (-right[2] * sin(player.pitch), -cos(player.pitch), right[0] * sin(player.pitch))
    wide, tall = 2 * HALF_VIEW * aspect / width, 2 * HALF_VIEW / height
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    corner = plus(plus(forward, right, -middle_x * wide), down, -middle_y * tall)
    to_column = plus(scaled(forward, middle_x), right, 1 / wide)
    to_row = plus(scaled(forward, middle_y), down, 1 / tall)
    across, down = scaled(right, wide), scaled(down, tall)
    return Camera(
        eye_of(player, game), forward, corner, across, down, to_column, to_row, width, height, tall
    )


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def scaled(a: Vector, times: float) -> Vector:
    return a[0] * times, a[1] * times, a[2] * times


@kernel
def plus(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@kernel
def ray_of(camera: Camera, column: int, row: int) -> Vector:
    return plus(plus(camera.corner, camera.down, row), camera.across, column)


@kernel
def rays_of(camera: Camera, column: int, row: int) -> Vector:
    """Return the rays of eight pixels, starting at this column."""
    return plus(plus(camera.corner, camera.across, column + counting()), camera.down, eight(row))


@kernel
def extent(low: Vector, high: Vector, along: Vector) -> tuple[float, float]:
    """The least and the greatest `dot(point, along)` over a box."""
    middle = (dot(low, along) + dot(high, along)) / 2
    sides = plus(high, low, -1.0)
    half = (sides[0] * abs(along[0]) + sides[1] * abs(along[1]) + sides[2] * abs(along[2])) / 2
    return middle - half, middle + half


@kernel
def bounds_of(camera: Camera, low: Vector, high: Vector) -> Bounds:
    """Return the pixels that a box, relative to the eye, may cover. If none, the last row is -1."""
    near, far = extent(low, high, camera.forward)
    left, right = _range(camera, low, high, camera.to_column, camera.width, near, far)
    top, bottom = _range(camera, low, high, camera.to_row, camera.height, near, far)
    return left, right, top, where((far >= NEAREST) & (left <= right), bottom, -1)


@kernel
def _range(
    camera: Camera, low: Vector, high: Vector, onto: Vector, size: int, near: float, far: float
) -> tuple[int, int]:
    # Measured from the line through the box's middle, where perspective spreads it least.
    middle = (dot(low, onto) + dot(high, onto)) / max(near + far, NEAREST)
    middle = min(max(middle, 0.0), size - 1.0)
    least, most = extent(low, high, plus(onto, camera.forward, -middle))
    near, far = max(near, NEAREST), max(far, NEAREST)
    first = middle + least / where(least < 0, near, far) - 0.01
    last = middle + most / where(most > 0, near, far) + 0.01
    return math.ceil(min(max(first, 0.0), size)), math.floor(max(min(last, size - 1.0), -1.0))
