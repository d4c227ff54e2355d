"""The part of a world's state that compiled code changes.

Each class describes a row of a NumPy record array. Compiled code sees the row under these names,
and so does Python, through `view_of`.
"""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

SIZE, HEIGHT = 192, 96  # Of the world, in blocks. Walls that cannot be seen stand round it.
SEA_LEVEL = 62  # The highest block of water.
CHUNK = 16
MOST_ENTITIES = 128
DAY = 24_000  # ticks
FULL_HEALTH = FULL_FOOD = 20
FULL_AIR = 300
REACH, STRIKING_REACH = 4.5, 3.0

Cell = tuple[int, int, int]
Vector = tuple[float, float, float]
Blocks = NDArray[np.uint8]  # By x, y and z, with y up.
Tops = NDArray[np.int16]  # The highest block of each column, which shades all below it.
Rows = Any  # A record array.
Row = TypeVar("Row", "Entity", "GameState")


@dataclass(slots=True)
class Entity:
    """The player, a mob or a drop. Yaw 0 faces +z, right of that is -x, and pitch is down."""

    kind: int = 0
    x: float = 0.0  # Between its feet.
    y: float = 0.0
    z: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    vz: float = 0.0
    yaw: float = 0.0
    pitch: float = 0.0
    on_ground: int = 0
    blocked: int = 0  # By a wall, in the last tick.
    fluid: int = 0  # The one that it stands in.
    fallen: float = 0.0
    walked: float = 0.0
    health: float = 0.0
    hurt: int = 0  # Ticks until it can be hurt again.
    fire: int = 0  # Ticks of burning left.
    effort: float = 0.0  # How hard a mob is walking.
    timer: int = 0  # Ticks until a mob changes its mind, or until a drop can be picked up.
    provoked: int = 0  # The player has hit this mob, or earned this drop, which flies to them.
    item: int = 0
    count: int = 0
    age: int = 0


@dataclass(slots=True)
class GameState:
    """The clock, the weather, and what the player has beyond an entity."""

    tick: int = 0
    time: int = 1000  # Of day. The sun rises at 0.
    raining: int = 0
    weather_ticks: int = 0  # Until it changes.
    peaceful: int = 0
    break_speed: float = 1.0
    luck: int = 0  # The seed of `exact.draw`.
    draws: int = 0

    food: int = FULL_FOOD
    saturation: float = 5.0
    exhaustion: float = 0.0
    hunger_ticks: int = 0
    air: int = FULL_AIR
    experience: int = 0
    sneaking: int = 0
    yaw_turn: float = 0.0  # In the last step.
    pitch_turn: float = 0.0

    held: int = 0  # These two follow from the inventory.
    armour: int = 0
    mining_x: int = -1
    mining_y: int = -1
    mining_z: int = -1
    progress: float = 0.0  # Of the block being mined, from 0 to 1.
    swing: int = 0  # Ticks for which the attack has been held.
    eating: int = 0
    may_mine_at: int = 0  # Ticks.
    may_strike_at: int = 0
    may_use_at: int = 0
    embers: int = 0  # Burning that the `smelt` command has not used yet.
    gained_at: int = 0  # When the inventory last grew.


def dtype_of(kind: type) -> np.dtype[Any]:
    return np.dtype([(f.name, "<i8" if f.type is int else "<f8") for f in fields(kind)], align=True)


ENTITY, GAME = dtype_of(Entity), dtype_of(GameState)
_STRUCTURES = {
    Entity: np.ctypeslib.as_ctypes_type(ENTITY),
    GameState: np.ctypeslib.as_ctypes_type(GAME),
}
_GETTERS = {kind: attrgetter(*(field.name for field in fields(kind))) for kind in _STRUCTURES}


def view_of(kind: type[Row], rows: Rows, row: int = 0) -> Row:
    """Return a live view of a row. NumPy's own records take several times as long to read."""
    return cast(Row, _STRUCTURES[kind].from_buffer(rows.view(np.uint8), row * rows.itemsize))


def as_row(value: Entity | GameState) -> tuple[float, ...]:
    return cast(tuple[float, ...], _GETTERS[type(value)](value))
