"""How any entity walks, jumps, swims, falls and is hurt, with Minecraft's constants."""

import math

from demoreel.sim.minecraft.world.data import HEIGHTS, LAVA, SOLID, WATER, WIDTHS
from demoreel.sim.minecraft.world.exact import cos, sin
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.state import Blocks, Entity, Vector
from demoreel.sim.minecraft.world.terrain import block_at, is_solid

_SKIN = 1e-7  # Touching a block is not being in it.
_SAFE_FALL = 3
HURT_TICKS = 10


@kernel
def walk(entity: Entity, right: float, forward: float, jump: bool) -> None:
    """Push off, with an effort of about 1 at a walk."""
    force = 0.1 if entity.on_ground and not entity.fluid else 0.02
    if right or forward:
        sine, cosine = sin(entity.yaw), cos(entity.yaw)
        entity.vx -= (forward * sine + right * cosine) * force
        entity.vz += (forward * cosine - right * sine) * force
    if jump and entity.fluid:
        entity.vy = 0.34 if entity.blocked else entity.vy + 0.05  # Against a bank, it climbs out.
    elif jump and entity.on_ground:
        entity.vy = 0.42


@kernel
def move(blocks: Blocks, entity: Entity, careful: bool) -> None:
    """Move an entity by one tick. A `careful` entity does not walk off an edge."""
    grip = 0.546 if entity.on_ground else 0.91
    x, y, z = entity.x, entity.y, entity.z
    entity.on_ground = _slide(blocks, entity, 1, entity.vy) and entity.vy < 0
    if entity.y == y or entity.on_ground or abs(entity.y - y - entity.vy) > 1e-9:
        entity.vy = 0.0
    if careful and entity.on_ground:
        entity.vx *= touches(blocks, entity, (entity.vx, -0.6, 0.0))
        entity.vz *= touches(blocks, entity, (entity.vx, -0.6, entity.vz))
    stopped_x = _slide(blocks, entity, 0, entity.vx)
    stopped_z = _slide(blocks, entity, 2, entity.vz)
    entity.blocked = stopped_x or stopped_z
    entity.walked += abs(entity.x - x) + abs(entity.z - z)
    entity.fluid = _fluid_round(blocks, entity)
    if entity.fluid:
        grip = 0.8 if entity.fluid == WATER else 0.5
        entity.vy, entity.fallen = entity.vy * grip - 0.02, 0.0
    else:
        entity.vy = (entity.vy - 0.08) * 0.98
        entity.fallen += max(y - entity.y, 0.0)
    entity.vx = 0.0 if stopped_x or abs(entity.vx) < 0.005 else entity.vx * grip
    entity.vz = 0.0 if stopped_z or abs(entity.vz) < 0.005 else entity.vz * grip


@kernel
def is_at_rest(blocks: Blocks, entity: Entity) -> bool:
    """Whether `move` would change nothing. This is much quicker to find out."""
    if entity.vx or entity.vz or entity.vy > 0 or entity.fluid or not entity.on_ground:
        return False
    x, y, z = math.floor(entity.x), math.floor(entity.y), math.floor(entity.z)
    return not entity.blocked and is_solid(blocks, x, y - 1, z) and not block_at(blocks, x, y, z)


@kernel
def suffer(entity: Entity, rained_on: bool, shield: float) -> None:
    """One tick of falls, lava and fire. `shield` is the share of a blow that armour stops."""
    entity.hurt = max(entity.hurt - 1, 0)
    if entity.on_ground:
        entity.health -= max(math.ceil(entity.fallen - _SAFE_FALL - _SKIN), 0)
        entity.hurt = HURT_TICKS if entity.fallen > _SAFE_FALL + _SKIN else entity.hurt
        entity.fallen = 0.0
    if entity.fluid == LAVA:
        entity.fire = 300
        hurt(entity, 4 * (1 - shield))
    entity.fire = 0 if rained_on or entity.fluid == WATER else max(entity.fire - 1, 0)
    if entity.fire % 20 == 1:
        hurt(entity, 1.0)
    entity.health = max(entity.health, 0.0)


@kernel
def hurt(entity: Entity, damage: float) -> bool:
    if entity.hurt:
        return False
    entity.health, entity.hurt = max(entity.health - damage, 0.0), HURT_TICKS
    return True


@kernel
def strike(attacker: Entity, victim: Entity, damage: float) -> None:
    if hurt(victim, damage):
        victim.vx = victim.vx / 2 - 0.4 * sin(attacker.yaw)
        victim.vz = victim.vz / 2 + 0.4 * cos(attacker.yaw)
        victim.vy = 0.3 if victim.on_ground else victim.vy


@kernel
def touches(blocks: Blocks, entity: Entity, shift: Vector) -> bool:
    """Whether it would be in a solid block if it were shifted."""
    low, high = _bounds(entity, shift)
    return _any_solid(blocks, low, high)


@kernel
def _bounds(entity: Entity, shift: Vector) -> tuple[Vector, Vector]:
    x, y, z = entity.x + shift[0], entity.y + shift[1], entity.z + shift[2]
    half = WIDTHS[entity.kind] / 2 - _SKIN
    return (x - half, y + _SKIN, z - half), (x + half, y + HEIGHTS[entity.kind] - _SKIN, z + half)


@kernel
def _any_solid(blocks: Blocks, low: Vector, high: Vector) -> bool:
    for x in range(math.floor(low[0]), math.floor(high[0]) + 1):
        for y in range(math.floor(low[1]), math.floor(high[1]) + 1):
            for z in range(math.floor(low[2]), math.floor(high[2]) + 1):
                if is_solid(blocks, x, y, z):
                    return True
    return False


@kernel
def _slide(blocks: Blocks, entity: Entity, axis: int, distance: float) -> bool:
    """Move along one axis, and say whether a block was in the way.

    Only blocks that it would enter count, so one that is buried can still get out.
    """
    if not distance:
        return False
    low, high = _bounds(entity, (0.0, 0.0, 0.0))
    way, front = (1, high[axis]) if distance > 0 else (-1, low[axis])
    stopped = False
    for layer in range(math.floor(front) + way, math.floor(front + distance) + way, way):
        if _any_solid(blocks, _with(low, axis, layer), _with(high, axis, layer)):
            distance, stopped = (layer if way > 0 else layer + 1) - front - way * _SKIN, True
            break
    if axis == 0:
        entity.x += distance
    elif axis == 2:
        entity.z += distance
    else:
        entity.y = float(round(entity.y + distance)) if stopped and way < 0 else entity.y + distance
    return stopped


@kernel
def _with(point: Vector, axis: int, value: float) -> Vector:
    x, y, z = point
    return (value if axis == 0 else x), (value if axis == 1 else y), (value if axis == 2 else z)


@kernel
def _fluid_round(blocks: Blocks, entity: Entity) -> int:
    x, y, z = math.floor(entity.x), math.floor(entity.y + 0.25), math.floor(entity.z)
    block = block_at(blocks, x, y, z)
    return 0 if SOLID[block] else block
