"""One tick of everything else that moves: mobs and dropped items."""

import math

import numpy as np

from demoreel.sim.minecraft.world.data import (
    BLOWS,
    BURNS,
    EFFORTS,
    FIRST_MOB,
    HEALTHS,
    IDS,
    NOBODY,
    WATER,
)
from demoreel.sim.minecraft.world.exact import angle_of, cos, draw, sin
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.physics import is_at_rest, move, strike, suffer, touches, walk
from demoreel.sim.minecraft.world.player import SHIELD_PER_POINT
from demoreel.sim.minecraft.world.rays import trace
from demoreel.sim.minecraft.world.sky import cover_over, daylight
from demoreel.sim.minecraft.world.state import SIZE, Blocks, Entity, GameState, Rows, Tops
from demoreel.sim.minecraft.world.terrain import block_at, is_solid

_HOSTILE = np.flatnonzero(BLOWS > 0)
_PASSIVE = np.flatnonzero((BLOWS == 0) & (EFFORTS > 0))
_PASTURES = (IDS["grass_block"], IDS["snow_block"])
_LEAVES = tuple(number for name, number in IDS.items() if name.endswith("_leaves"))
_MOST_PASSIVE, _MOST_HOSTILE = 10, 5
_NOTICES_WITHIN, _VANISHES_BEYOND = 16.0, 64.0
_DROP_LIFE = 6000  # ticks


@kernel
def distance_between(one: Entity, other: Entity) -> float:
    x, y, z = other.x - one.x, other.y - one.y, other.z - one.z
    return math.sqrt(x * x + y * y + z * z)


@kernel
def act(blocks: Blocks, tops: Tops, mob: Entity, player: Entity, game: GameState) -> None:
    distance, hostile = distance_between(mob, player), BLOWS[mob.kind] > 0
    if distance > _VANISHES_BEYOND or (hostile and game.peaceful):
        mob.kind = NOBODY
        return
    mob.timer, mob.age = max(mob.timer - 1, 0), mob.age + 1
    in_the_open = (hostile or mob.fire != 0) and not cover_over(tops, mob)
    in_sunshine = hostile and in_the_open and not game.raining and daylight(game) > 0.8
    if in_sunshine and BURNS[mob.kind] and not mob.fire:
        mob.fire = 161
    calm = in_sunshine and not BURNS[mob.kind] and not mob.provoked
    if hostile and distance < _NOTICES_WITHIN and not calm and player.health > 0:
        _chase(blocks, mob, player, game, distance)
    else:
        _wander(blocks, mob, player, game)
    walk(mob, 0.0, mob.effort, mob.fluid != 0 or (mob.blocked != 0 and mob.effort > 0))
    if not is_at_rest(blocks, mob):
        move(blocks, mob, False)
    suffer(mob, in_the_open and game.raining != 0, 0.0)


@kernel
def _chase(blocks: Blocks, mob: Entity, player: Entity, game: GameState, distance: float) -> None:
    towards = (player.x - mob.x, player.y - mob.y + 0.4, player.z - mob.z)
    mob.yaw = angle_of(-towards[0], towards[2])
    mob.effort = EFFORTS[mob.kind] if distance > 1.1 else 0.0
    is_ready = distance < 1.45 and not mob.timer
    if is_ready and not trace(blocks, (mob.x, mob.y + 0.7, mob.z), towards, 1.0)[0]:
        mob.timer = 20
        strike(mob, player, BLOWS[mob.kind] * (1 - game.armour * SHIELD_PER_POINT))
    mob.timer = min(mob.timer, 20)


@kernel
def _wander(blocks: Blocks, mob: Entity, player: Entity, game: GameState) -> None:
    if not mob.timer:
        mob.timer = 30 + int(70 * draw(game))
        if mob.hurt and mob.provoked:
            mob.yaw = angle_of(player.x - mob.x, mob.z - player.z) + 80 * (draw(game) - 0.5)
            mob.effort = 2 * EFFORTS[mob.kind]
        elif draw(game) < 0.4 or mob.fluid:
            mob.yaw, mob.effort = 360 * draw(game), EFFORTS[mob.kind]
        else:
            mob.effort = 0.0
    if mob.effort and mob.on_ground:
        x, z = math.floor(mob.x - sin(mob.yaw)), math.floor(mob.z + cos(mob.yaw))
        y = math.floor(mob.y)
        if not (is_solid(blocks, x, y - 1, z) or is_solid(blocks, x, y - 2, z)):
            mob.effort = 0.0


@kernel
def drift(blocks: Blocks, drop: Entity, player: Entity) -> bool:
    """Move a dropped item. Returns whether the player can pick it up."""
    drop.timer, drop.age = max(drop.timer - 1, 0), drop.age + 1
    x, y, z = player.x - drop.x, player.y + 0.7 - drop.y, player.z - drop.z
    if drop.provoked:
        share = min(0.7 / max(math.sqrt(x * x + y * y + z * z), 1e-9), 1.0)
        drop.x, drop.y, drop.z = drop.x + x * share, drop.y + y * share, drop.z + z * share
    elif not touches(blocks, drop, (0.0, 0.0, 0.0)):
        drop.vy += 0.03 if drop.fluid == WATER else 0.0
        move(blocks, drop, False)
    if drop.age > _DROP_LIFE or (drop.fluid and drop.fluid != WATER):
        drop.kind = NOBODY
        return False
    return not drop.timer and player.health > 0 and max(abs(x), abs(z)) < 1.4 and abs(y) < 1.8


@kernel
def spawn(blocks: Blocks, tops: Tops, entities: Rows, game: GameState, nearest: float) -> None:
    """Try to bring in one mob: an animal on grass, or a hostile one by night or in a cave."""
    passive, hostile, free = 0, 0, 0
    for row in range(len(entities) - 1, 0, -1):
        kind = entities[row].kind
        free = row if kind == NOBODY else free
        hostile += BLOWS[kind] > 0
        passive += kind >= FIRST_MOB and BLOWS[kind] == 0
    player, heading, far = entities[0], 360 * draw(game), nearest + 20 * draw(game)
    x, z = math.floor(player.x + far * sin(heading)), math.floor(player.z + far * cos(heading))
    if not (free and 0 <= x < SIZE and 0 <= z < SIZE):
        return
    in_cave = draw(game) < 0.3
    y = int(draw(game) * (tops[x, z] - 10)) if in_cave else tops[x, z] + 1
    floor = block_at(blocks, x, y - 1, z)
    room = not (block_at(blocks, x, y, z) or block_at(blocks, x, y + 1, z))
    if not (room and y > 0 and is_solid(blocks, x, y - 1, z)) or floor in _LEAVES:
        return
    if in_cave or daylight(game) < 0.2:
        if hostile < _MOST_HOSTILE and not game.peaceful:
            _appear(entities[free], _HOSTILE[int(draw(game) * len(_HOSTILE))], x, y, z, heading)
    elif passive < _MOST_PASSIVE and floor in _PASTURES:
        _appear(entities[free], _PASSIVE[int(draw(game) * len(_PASSIVE))], x, y, z, heading)


@kernel
def _appear(mob: Entity, kind: int, x: int, y: int, z: int, yaw: float) -> None:
    """Set every field of a new mob, since its row may hold the values of a former entity."""
    mob.kind, mob.health = kind, HEALTHS[kind]
    mob.x, mob.y, mob.z, mob.yaw = x + 0.5, y, z + 0.5, yaw
    mob.vx = mob.vy = mob.vz = mob.pitch = mob.fallen = mob.walked = mob.effort = 0.0
    mob.on_ground = mob.blocked = mob.fluid = mob.hurt = mob.fire = 0
    mob.timer = mob.provoked = mob.item = mob.count = mob.age = 0
