"""The player's body: looking, walking, jumping and falling, with Minecraft's constants."""

import math
from dataclasses import dataclass, field
from itertools import product

from demoreel.schemas.controls import MOVE_THRESHOLD, Controls
from demoreel.sim.world.exact import cos, sin, wrap
from demoreel.sim.world.rays import Vector
from demoreel.sim.world.terrain import Cell, Terrain

# How far the body reaches from the point between its feet, on each axis.
_BELOW = (0.3, 0.0, 0.3)
_ABOVE = (0.3, 1.8, 0.3)
_SKIN = 1e-7  # Touching a block is not being in it.
_SAFE_FALL = 3


@dataclass(slots=True)
class Body:
    """Yaw 0 faces +z, and turning right faces -x. Pitch is positive downwards."""

    position: list[float]
    yaw: float
    pitch: float = 0.0
    velocity: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    on_ground: bool = True
    sneaking: bool = False
    fallen: float = 0.0
    last_turn: tuple[float, float] = (0.0, 0.0)  # Yaw and pitch.

    @property
    def eye(self) -> Vector:
        x, y, z = self.position
        return x, y + (1.27 if self.sneaking else 1.62), z

    @property
    def gaze(self) -> Vector:
        level = cos(self.pitch)
        return -sin(self.yaw) * level, -sin(self.pitch), cos(self.yaw) * level

    def cells(self, shift: Vector = (0.0, 0.0, 0.0)) -> list[Cell]:
        """Those that the body fills, or would if it were shifted."""
        xs, ys, zs = (
            range(math.floor(at + by - below + _SKIN), math.floor(at + by + above - _SKIN) + 1)
            for at, by, below, above in zip(self.position, shift, _BELOW, _ABOVE, strict=True)
        )
        return list(product(xs, ys, zs))

    def turn(self, yaw: float, pitch: float) -> None:
        self.yaw = wrap(self.yaw + yaw)
        self.pitch = min(max(self.pitch + pitch, -90.0), 90.0)
        self.last_turn = (yaw, pitch)

    def tick(self, controls: Controls, terrain: Terrain) -> int:
        """Move for one tick. Returns the damage of a fall that ended."""
        self.sneaking = controls.sneak
        grip = 0.546 if self.on_ground else 0.91
        self._push(controls)
        height, falling = self.position[1], self.velocity[1] < 0
        self.on_ground = self._slide(1, terrain) and falling
        for axis in (0, 2):
            if self.sneaking and self.on_ground and self._would_drop(axis, terrain):
                self.velocity[axis] = 0.0
            self._slide(axis, terrain)
        x, y, z = self.velocity
        self.velocity = [_settled(x * grip), (y - 0.08) * 0.98, _settled(z * grip)]
        self.fallen += max(height - self.position[1], 0.0)
        if not self.on_ground:
            return 0
        damage, self.fallen = math.ceil(self.fallen - _SAFE_FALL - _SKIN), 0.0
        return max(damage, 0)

    def _push(self, controls: Controls) -> None:
        right, forward = _key(controls.move_x), _key(controls.move_z)
        sprinting = controls.sprint and forward > 0 and not controls.sneak
        effort = 0.98 * (0.3 if controls.sneak else 1.0)
        if right and forward:
            effort = min(effort, math.sqrt(0.5))
        force = effort * (0.1 if self.on_ground else 0.02) * (1.3 if sprinting else 1.0)
        right, forward = right * force, forward * force
        if controls.jump and self.on_ground:
            self.velocity[1] = 0.42
            forward += 0.2 if sprinting else 0.0
        if right or forward:
            sine, cosine = sin(self.yaw), cos(self.yaw)
            self.velocity[0] -= forward * sine + right * cosine
            self.velocity[2] += forward * cosine - right * sine

    def _slide(self, axis: int, terrain: Terrain) -> bool:
        """Move along one axis. Returns whether a block was in the way."""
        left = self.velocity[axis]
        while left:
            part = min(max(left, -0.5), 0.5)  # So that a fast fall passes through nothing.
            left -= part
            blockers = [c[axis] for c in self.cells(_along(axis, part)) if terrain.is_solid(c)]
            if blockers:
                self.position[axis] = (
                    min(blockers) - _ABOVE[axis] if part > 0 else max(blockers) + 1 + _BELOW[axis]
                )
                self.velocity[axis] = 0.0
                return True
            self.position[axis] += part
        return False

    def _would_drop(self, axis: int, terrain: Terrain) -> bool:
        x, _, z = _along(axis, self.velocity[axis])
        return not any(map(terrain.is_solid, self.cells((x, -0.6, z))))


def _key(axis: float) -> float:
    return float((axis > MOVE_THRESHOLD) - (axis < -MOVE_THRESHOLD))


def _along(axis: int, distance: float) -> Vector:
    return distance * (axis == 0), distance * (axis == 1), distance * (axis == 2)


def _settled(speed: float) -> float:
    return speed if abs(speed) >= 0.003 else 0.0
