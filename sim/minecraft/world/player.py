"""One tick of the player's legs, lungs, stomach and attacking hand."""

import math

from demoreel.sim.minecraft.world.data import BREAK_RATES, DAMAGES, SOLID, WATER
from demoreel.sim.minecraft.world.exact import cos, sin
from demoreel.sim.minecraft.world.jit import kernel
from demoreel.sim.minecraft.world.physics import hurt, move, strike, suffer, walk
from demoreel.sim.minecraft.world.rays import eye_of, first_mob, gaze_of, trace
from demoreel.sim.minecraft.world.sky import cover_over
from demoreel.sim.minecraft.world.state import (
    FULL_AIR,
    FULL_FOOD,
    FULL_HEALTH,
    REACH,
    STRIKING_REACH,
    Blocks,
    Entity,
    GameState,
    Rows,
    Tops,
)
from demoreel.sim.minecraft.world.terrain import block_at

_TICKS_BETWEEN_BREAKS = 5
_TICKS_BETWEEN_BLOWS = 10
_TOO_HUNGRY_TO_SPRINT = 6
SHIELD_PER_POINT = 0.04


@kernel
def travel(
    blocks: Blocks,
    player: Entity,
    game: GameState,
    right: float,
    forward: float,
    jump: bool,
    sprint: bool,
) -> None:
    slowed = game.sneaking or game.eating
    sprint = sprint and forward > 0 and not slowed and game.food > _TOO_HUNGRY_TO_SPRINT
    effort = 0.98 * (0.3 if slowed else 1.0)
    effort = min(effort, math.sqrt(0.5)) if right and forward else effort
    effort *= 1.3 if sprint else 1.0
    if jump and player.on_ground and not player.fluid:
        game.exhaustion += 0.2 if sprint else 0.05
        player.vx -= 0.2 * sprint * sin(player.yaw)
        player.vz += 0.2 * sprint * cos(player.yaw)
    walked = player.walked
    walk(player, right * effort, forward * effort, jump)
    move(blocks, player, game.sneaking != 0)
    game.exhaustion += (player.walked - walked) * (0.01 if player.fluid else 0.1 * sprint)


@kernel
def block_at_eye(blocks: Blocks, player: Entity, game: GameState) -> int:
    x, y, z = eye_of(player, game)
    return block_at(blocks, math.floor(x), math.floor(y), math.floor(z))


@kernel
def live(blocks: Blocks, tops: Tops, player: Entity, game: GameState) -> None:
    rained_on = game.raining != 0 and not cover_over(tops, player)
    suffer(player, rained_on, game.armour * SHIELD_PER_POINT)
    round_head = block_at_eye(blocks, player, game)
    game.air = game.air - 1 if round_head == WATER else min(game.air + 4, FULL_AIR)
    if game.air <= -20:
        game.air = 0
        hurt(player, 2.0)
    if SOLID[round_head]:
        hurt(player, 1.0)
    if player.health > 0:
        _digest(player, game)


@kernel
def _digest(player: Entity, game: GameState) -> None:
    if game.exhaustion >= 4:
        game.exhaustion -= 4
        if game.saturation > 0:
            game.saturation = max(game.saturation - 1, 0.0)
        elif not game.peaceful:
            game.food = max(game.food - 1, 0)
    healing = game.food >= FULL_FOOD - 2 and player.health < FULL_HEALTH
    game.hunger_ticks = game.hunger_ticks + 1 if healing or not game.food else 0
    if game.hunger_ticks >= 80:
        game.hunger_ticks = 0
        if healing:
            player.health = min(player.health + 1, FULL_HEALTH)
            game.exhaustion += 6
        else:
            hurt(player, 1.0)


@kernel
def attack(blocks: Blocks, entities: Rows, game: GameState, held_down: bool) -> bool:
    """Strike a mob, or work at a block. Returns whether the block has broken."""
    game.swing = game.swing + 1 if held_down else 0
    player, block, x, y, z = entities[0], 0, -1, -1, -1
    if held_down:
        eye, gaze = eye_of(player, game), gaze_of(player.yaw, player.pitch)
        block, x, y, z, _, distance = trace(blocks, eye, gaze, REACH)
        mob = first_mob(entities, eye, gaze, min(distance, STRIKING_REACH))
        if mob and game.tick >= game.may_strike_at:
            game.may_strike_at = game.tick + _TICKS_BETWEEN_BLOWS
            game.exhaustion += 0.1
            strike(player, entities[mob], DAMAGES[game.held] * (1.5 if player.fallen else 1.0))
            entities[mob].provoked, entities[mob].timer = 1, 0
        if mob or game.tick < game.may_mine_at:
            block, x, y, z = 0, -1, -1, -1
    if x != game.mining_x or y != game.mining_y or z != game.mining_z:
        game.mining_x, game.mining_y, game.mining_z, game.progress = x, y, z, 0.0
    if not block:
        return False
    rate = BREAK_RATES[game.held, block] * game.break_speed
    footing = 1.0 if player.on_ground else 0.2
    rate *= footing * (0.2 if block_at_eye(blocks, player, game) else 1.0)
    game.progress += rate
    if game.progress < 1 - 1e-9:
        return False
    game.progress, game.exhaustion = 0.0, game.exhaustion + 0.005
    game.may_mine_at = game.tick + 1 + (_TICKS_BETWEEN_BREAKS if rate < 1 else 0)
    return True
