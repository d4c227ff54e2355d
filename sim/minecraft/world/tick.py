"""The compiled entry points that a world calls."""

import math

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.scheme import MOVE_THRESHOLD
from demoreel.sim.minecraft.world.data import BLOWS, DROP, FIRST_MOB, NOBODY, WATER
from demoreel.sim.minecraft.world.exact import draw, tanh
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.mobs import act, distance_between, drift, spawn
from demoreel.sim.minecraft.world.player import attack, block_at_eye, live, travel
from demoreel.sim.minecraft.world.rays import eye_of, gaze_of, trace
from demoreel.sim.minecraft.world.sky import cover_over, light_level, pass_time
from demoreel.sim.minecraft.world.state import (
    FULL_AIR,
    FULL_FOOD,
    FULL_HEALTH,
    REACH,
    Blocks,
    Entity,
    GameState,
    Rows,
    Tops,
)

# What a tick leaves for Python to finish, since it touches the inventory.
BROKE, ENTITIES = 1, 2

Keys = tuple[float, float, bool, bool, bool, bool]  # Right, forward, jump, sprint, sneak, attack.

_HOSTILES_WITHIN = 16.0


@compiled
def advance(
    blocks: Blocks, tops: Tops, entities: Rows, games: Rows, keys: Keys, ticks: int
) -> tuple[int, int]:
    """Run ticks until one leaves work for Python.

    Return the number run, and flags for that work.
    """
    done, news = 0, 0
    while done < ticks and not news:
        done, news = done + 1, _tick(blocks, tops, entities, games[0], keys)
    return done, news


@kernel
def _tick(blocks: Blocks, tops: Tops, entities: Rows, game: GameState, keys: Keys) -> int:
    player, news = entities[0], 0
    right, forward, jump, sprint, game.sneaking, attacking = keys
    pass_time(game)
    if player.health > 0:
        news |= BROKE * attack(blocks, entities, game, attacking)
        travel(blocks, player, game, _key(right), _key(forward), jump, sprint)
        live(blocks, tops, player, game)
    for row in range(1, len(entities)):
        entity = entities[row]
        if entity.kind == NOBODY:
            continue
        if entity.kind == DROP:
            entity.blocked = drift(blocks, entity, player)  # For a drop: by the player.
        elif entity.kind >= FIRST_MOB and entity.health > 0:
            act(blocks, tops, entity, player, game)
        news |= ENTITIES * _has_news(entity)
    if game.tick % 20 == 0:
        spawn(blocks, tops, entities, game, 24.0)
    return news


@kernel
def _has_news(entity: Entity) -> bool:
    """Say whether an entity is a drop that the player can pick up, or a mob that has died."""
    return entity.blocked != 0 if entity.kind == DROP else entity.kind > DROP and entity.health <= 0


@compiled
def next_with_news(entities: Rows, after: int) -> int:
    for row in range(after + 1, len(entities)):
        if _has_news(entities[row]):
            return row
    return 0


@kernel
def _key(axis: float) -> float:
    return 1.0 if axis > MOVE_THRESHOLD else -1.0 if axis < -MOVE_THRESHOLD else 0.0


@compiled
def spare_row(entities: Rows) -> int:
    """Return an empty row, or else the row of the oldest dropped item, or else 0."""
    found = 0
    for row in range(1, len(entities)):
        if entities[row].kind == NOBODY:
            return row
        if entities[row].kind == DROP and (not found or entities[row].age > entities[found].age):
            found = row
    return found


@compiled
def populate(blocks: Blocks, tops: Tops, entities: Rows, games: Rows) -> None:
    for _ in range(20):
        spawn(blocks, tops, entities, games[0], 12.0)


@compiled
def next_draw(games: Rows) -> float:
    return draw(games[0])


@compiled
def aimed_at(blocks: Blocks, entities: Rows, games: Rows) -> tuple[int, int, int, int, int, int]:
    """The block under the crosshair or 0, its cell, and the axis and way that its face looks."""
    gaze = gaze_of(entities[0].yaw, entities[0].pitch)
    block, x, y, z, axis, _ = trace(blocks, eye_of(entities[0], games[0]), gaze, REACH)
    return block, x, y, z, axis, -1 if gaze[axis] > 0 else 1


@compiled
def level_of(experience: int) -> tuple[int, float]:
    """The level, and the progress to the next."""
    level = 0
    while experience >= 7 + 2 * level:
        experience, level = experience - 7 - 2 * level, level + 1
    return level, experience / (7 + 2 * level)


@compiled
def sense(
    blocks: Blocks, tops: Tops, entities: Rows, games: Rows, out: NDArray[np.float32]
) -> tuple[tuple[float, int, int, int, int], int, int, bool, int, bool, bool, int, float]:
    """Fills `out` with the vitals and then the pose, and returns the rest of what is reported."""
    player, game = entities[0], games[0]
    submerged, cover = block_at_eye(blocks, player, game) == WATER, cover_over(tops, player)
    out[0], out[1], out[2] = player.health / FULL_HEALTH, game.food / FULL_FOOD, game.armour / 20
    out[3], out[4] = max(game.air, 0) / FULL_AIR, level_of(game.experience)[1]
    out[5], out[6], out[7] = player.on_ground, player.fire > 0, submerged
    out[8], out[9] = tanh(player.x / 1024), min((player.y - 128) / 192, 1.0)
    out[10], out[11] = tanh(player.z / 1024), tanh(player.vx)
    out[12], out[13] = tanh(player.vy), tanh(player.vz)
    out[14], out[15] = player.yaw / 180, player.pitch / 90
    out[16], out[17] = 2 * player.on_ground - 1, min(player.fallen / 40, 1.0)
    hostiles, nearest = 0, math.inf
    for row in range(1, len(entities)):
        if BLOWS[entities[row].kind] and distance_between(player, entities[row]) < _HOSTILES_WITHIN:
            hostiles, nearest = hostiles + 1, min(nearest, distance_between(player, entities[row]))
    vitals = (player.health, game.food, game.armour, max(game.air, 0), game.experience)
    weather = (game.time, game.raining != 0, light_level(game, cover), cover == 0, submerged)
    return (vitals, game.tick, *weather, hostiles, nearest)
