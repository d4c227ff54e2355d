"""A scripted woodcutter. It reads the world's state, but it acts through the controls alone.

It keeps no state, so it can label any step of anyone's play. It prefers a log that is in sight,
so that a learner with only pixels can tell why it does what it does.
"""

import math
from typing import Any

import numpy as np

from demoreel.schemas.controls import Controls
from demoreel.sim.world.backend import WorldBackend
from demoreel.sim.world.blocks import BLOCKS, LOGS, NAMES
from demoreel.sim.world.exact import wrap
from demoreel.sim.world.rays import Vector, first_hit
from demoreel.sim.world.terrain import SIZE, Cell
from demoreel.sim.world.world import REACH, World

_FASTEST_TURN = 12.0  # degrees a step
_FASTEST_CHANGE = 4.0  # of the turn, from one step to the next
_GAIN = 0.4  # The share of the remaining angle that one step turns.
_CLOSE = 2.5  # It walks on until this near, so that being in reach is never a close call.
_DEAD_ZONE = 3.0  # Discrete actions round a smaller turn to none, so the aim may get no better.
_SOFT = {block_id for block_id, block in BLOCKS.items() if block.ticks_to_break <= 20}
_IS_LOG = np.isin(np.arange(len(NAMES)), LOGS)


class WoodExpert:
    def __init__(self, backend: WorldBackend) -> None:
        self._backend = backend

    def __call__(self, observation: Any) -> Controls:
        world = self._backend.world
        if world.screen:
            return Controls(inventory=True)
        aimed = world.target()
        log = aimed.cell if aimed and aimed.block in LOGS else _best_log(world)
        if log is None:
            return Controls()
        x, y, z = _offset(world, log)
        in_reach = (aimed and aimed.cell == log) or math.hypot(x, y, z) < REACH - 0.5
        if in_reach:
            return _dig(world, log, walk=math.hypot(x, z) > _CLOSE)
        obstacle, step_up = _in_the_way(world, x, z)
        return _dig(world, obstacle, walk=False) if obstacle else _walk(world, log, step_up)


def _best_log(world: World) -> Cell | None:
    """The one that is quickest to face, reach and cut."""
    eye = np.array(world.body.eye)
    for radius in (12, 32, SIZE):
        span = np.array([radius, radius // 2, radius])
        low, high = np.maximum(eye.astype(int) - span, 0), eye.astype(int) + span
        near = world.terrain.blocks[low[0] : high[0], low[1] : high[1], low[2] : high[2]]
        cells = np.argwhere(_IS_LOG[near]) + low
        x, y, z = (cells + 0.5 - eye).T
        away = np.abs((np.degrees(np.arctan2(-x, z)) - world.body.yaw + 180) % 360 - 180)
        costs = np.hypot(x, z) + np.abs(y) + 3 * np.maximum(np.abs(y) - 3, 0) + away / 8
        if len(costs) and (costs.min() < radius or radius == SIZE):
            best = {tuple(cells[i].tolist()): costs[i] for i in np.argsort(costs)[:16]}
            return min(best, key=lambda log: best[log] + 6 * (_first_towards(world, log) != log))
    return None


def _in_the_way(world: World, x: float, z: float) -> tuple[Cell | None, bool]:
    """On the way along (x, z): a block that must be dug out, and whether there is one to jump."""
    body, is_solid = world.body, world.terrain.is_solid
    if not body.on_ground:
        return None, False
    scale = 0.55 / max(math.hypot(x, z), 1e-6)
    ahead = body.cells((x * scale, 0.0, z * scale))
    step_up = any(is_solid(cell) for cell in ahead if cell[1] == ahead[0][1])
    if step_up:
        ahead = body.cells((0.0, 1.0, 0.0)) + body.cells((x * scale, 1.0, z * scale))
    return next((cell for cell in ahead if world.terrain[cell]), None), step_up


def _dig(world: World, cell: Cell, walk: bool) -> Controls:
    """Face a block, and hit whatever lies before it."""
    aimed = world.target()
    first = _first_towards(world, cell)
    if aimed and aimed.cell == cell != first:  # Turning to its hidden middle would lose it.
        yaw, pitch = (_eased(0.0, last) for last in world.body.last_turn)
        return Controls(attack=True, yaw_delta=yaw, pitch_delta=pitch)
    yaw, pitch, facing = _turn_to(world, cell)
    nearly = max(abs(yaw), abs(pitch)) <= _DEAD_ZONE and aimed and aimed.block in _SOFT
    on_it = aimed is not None and (aimed.cell in (cell, first) or bool(nearly))
    return Controls(move_z=float(walk and facing), attack=on_it, yaw_delta=yaw, pitch_delta=pitch)


def _walk(world: World, cell: Cell, step_up: bool) -> Controls:
    yaw, pitch, facing = _turn_to(world, cell)
    return Controls(move_z=float(facing), jump=facing and step_up, yaw_delta=yaw, pitch_delta=pitch)


def _turn_to(world: World, cell: Cell) -> tuple[float, float, bool]:
    """This step's yaw and pitch, and whether walking now would lead there."""
    body = world.body
    x, y, z = _offset(world, cell)
    across = wrap(math.degrees(math.atan2(-x, z)) - body.yaw)
    down = math.degrees(math.atan2(-y, math.hypot(x, z))) - body.pitch
    yaw, pitch = map(_eased, (across, down), body.last_turn)
    return yaw, pitch, abs(across) < 30


def _eased(angle: float, last_turn: float) -> float:
    wanted = _FASTEST_TURN * math.tanh(_GAIN * angle / _FASTEST_TURN)
    last = min(max(last_turn, -_FASTEST_TURN), _FASTEST_TURN)
    return min(max(wanted, last - _FASTEST_CHANGE), last + _FASTEST_CHANGE)


def _offset(world: World, cell: Cell) -> Vector:
    """From the eye to the middle of a block."""
    x, y, z = world.body.eye
    return cell[0] + 0.5 - x, cell[1] + 0.5 - y, cell[2] + 0.5 - z


def _first_towards(world: World, cell: Cell) -> Cell | None:
    hit = first_hit(world.terrain, world.body.eye, _offset(world, cell), 1.0)
    return hit.cell if hit else None
