"""A world as plain data, and back. Only what differs from the seed's blocks is kept."""

import base64
import zlib
from typing import Annotated, Any

import msgspec
import numpy as np

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.world.crafting import Furnace
from demoreel.sim.minecraft.world.data import BLOCKS, DROP, FURNACE, ITEMS, KINDS, PLAYER
from demoreel.sim.minecraft.world.inventory import CARRIED, EMPTY, Stack
from demoreel.sim.minecraft.world.screens import Screen
from demoreel.sim.minecraft.world.state import (
    FULL_FOOD,
    HEIGHT,
    MOST_ENTITIES,
    SIZE,
    Cell,
    Entity,
    GameState,
    as_row,
)
from demoreel.sim.minecraft.world.world import RULES_VERSION, World

_MOST_CHANGES = SIZE * HEIGHT * SIZE
_DAMAGED = (ValueError, TypeError, LookupError, OverflowError, zlib.error, msgspec.ValidationError)


class _Saved(msgspec.Struct, forbid_unknown_fields=True):
    rules: str
    seed: Annotated[int, msgspec.Meta(ge=0)]
    changes: str  # Rows of x, y, z and the block, as bytes, deflated and in base64.
    game: GameState
    entities: list[tuple[Annotated[int, msgspec.Meta(ge=0, lt=MOST_ENTITIES)], Entity]]
    slots: Annotated[list[Stack], msgspec.Meta(min_length=CARRIED + 1, max_length=CARRIED + 1)]
    selected: Annotated[int, msgspec.Meta(ge=0, lt=HOTBAR_SLOTS)]
    seen: list[int]
    screen: Screen | None
    furnaces: list[tuple[Cell, Furnace]]


def save(world: World) -> dict[str, Any]:
    terrain = world.terrain
    changes = [
        (*cell, terrain[cell])
        for cell, was in sorted(terrain.originals.items())
        if terrain[cell] != was
    ]
    rows = np.flatnonzero(world.entities["kind"]).tolist()
    saved = _Saved(
        RULES_VERSION,
        world.seed,
        base64.b64encode(zlib.compress(np.array(changes, np.uint8).tobytes())).decode(),
        GameState(*world.games.item(0)),
        [(row, Entity(*world.entities.item(row))) for row in rows],
        world.inventory.slots,
        world.inventory.selected,
        sorted(world.seen),
        world.screen,
        sorted(world.furnaces.items()),
    )
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(saved))
    return plain


def restore(state: Any) -> World:
    """Rebuild a world.

    Every number is checked, since a state may be anyone's and compiled code trusts it.
    """
    try:
        if (rules := state["rules"]) != RULES_VERSION:
            raise ValueError(f"it needs rules {rules}, and these are {RULES_VERSION}")
        return _restore(msgspec.convert(state, _Saved))
    except _DAMAGED as error:
        raise InputError(
            f"That state cannot be restored: {error}. Give one from save_state()."
        ) from error


def _restore(saved: _Saved) -> World:
    inflater = zlib.decompressobj()
    data = inflater.decompress(base64.b64decode(saved.changes), 4 * _MOST_CHANGES + 1)
    _require(inflater.eof, "the list of changes")
    changes = np.frombuffer(data, np.uint8).reshape(-1, 4)
    _require((changes < (SIZE, HEIGHT, SIZE, len(BLOCKS) + 1)).all(), "a block")
    world = World(saved.seed)
    for x, y, z, block in changes.tolist():
        world.terrain[x, y, z] = block
    world.games[0], world.entities[:] = as_row(saved.game), 0
    for row, entity in saved.entities:
        _require(_is_possible(entity, row), "an entity")
        world.entities[row] = as_row(entity)
    world.inventory.slots, world.inventory.selected = saved.slots, saved.selected
    world.seen, world.screen, world.furnaces = set(saved.seen), saved.screen, dict(saved.furnaces)
    _check(world)
    world.game.armour = world.inventory.armour
    return world


def _is_possible(entity: Entity, row: int) -> bool:
    return (
        PLAYER <= entity.kind < len(KINDS)
        and (entity.kind == PLAYER) == (row == 0)
        and all(abs(number) < 2**31 for number in as_row(entity))
        and 0 <= min(entity.x, entity.y, entity.z) <= max(entity.x, entity.z) < SIZE
        and entity.y < 2 * HEIGHT
        and max(abs(entity.vx), abs(entity.vy), abs(entity.vz), abs(entity.effort)) < 10
        and entity.health <= KINDS[entity.kind].health
        and (entity.kind != DROP or _is_stack(Stack(entity.item, entity.count), least=1))
    )


def _is_stack(stack: Stack, least: int = 0) -> bool:
    is_some = stack.item in ITEMS and 1 <= stack.size <= ITEMS[stack.item].stack_size
    return is_some or (not least and stack == EMPTY)


def _check(world: World) -> None:
    game, screen, stations = GameState(*world.games.item(0)), world.screen, world.terrain.stations
    _require(world.player.kind == PLAYER, "the player")
    _require(all(abs(number) < 2**54 for number in as_row(game)), "the clock")
    _require(0 <= game.experience < 2**31 and 0 <= game.food <= FULL_FOOD, "a vital")
    _require(game.held in (0, *ITEMS), "what is held")
    furnaces = world.furnaces.values()
    stacks = [*world.inventory.slots, *(stack for furnace in furnaces for stack in furnace.slots)]
    _require(all(map(_is_stack, stacks)) and world.seen <= ITEMS.keys(), "an item")
    built = {cell for cell, block in stations.items() if block == FURNACE}
    are_sound = all(len(furnace.slots) == 3 and furnace.burn_time > 0 for furnace in furnaces)
    _require(world.furnaces.keys() == built and are_sound, "a furnace")
    if screen:
        backed = screen.kind != "furnace" or screen.cell in world.furnaces
        _require(backed and 0 <= screen.x <= 1 and 0 <= screen.y <= 1, "the screen")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} is impossible")
