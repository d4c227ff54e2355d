"""Minecraft's commands, as far as the built-in world has what they name.

Parsing checks all that does not depend on the world, and gives an effect. An effect checks the rest
before it changes anything.
"""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import product

import numpy as np

from demoreel.schemas.errors import InputError
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.world import shortcuts
from demoreel.sim.minecraft.world.data import (
    AIR,
    BIOMES,
    BLOCKS,
    DROP,
    FIRST_MOB,
    IDS,
    ITEMS,
    KIND_NAMES,
    KINDS,
    NAMES,
    NOBODY,
    PLAYER,
    SOLID,
    lacking,
)
from demoreel.sim.minecraft.world.inventory import ARMOUR, MAIN, Stack
from demoreel.sim.minecraft.world.state import (
    DAY,
    HEIGHT,
    MOST_ENTITIES,
    SIZE,
    Cell,
    Entity,
    Vector,
)
from demoreel.sim.minecraft.world.terrain import contains
from demoreel.sim.minecraft.world.words import Position, Words
from demoreel.sim.minecraft.world.world import World

Effect = Callable[[World], object]

_LONGEST = 1000  # characters
_MOST_FILLED = 32_768  # As in Minecraft.
_EXECUTE = re.compile(r"(?:execute(?: (?:as|at) @[spar])* run /?)*")
_TIMES = {"day": 1000, "noon": 6000, "night": 13_000, "midnight": 18_000}
_SLOTS = {
    **{f"hotbar.{slot}": slot for slot in range(HOTBAR_SLOTS)},
    **{f"inventory.{slot - HOTBAR_SLOTS}": slot for slot in MAIN[HOTBAR_SLOTS:]},
    **dict(zip(("armor.head", "armor.chest", "armor.legs", "armor.feet"), ARMOUR, strict=True)),
    **dict.fromkeys(("weapon", "weapon.mainhand"), -1),
}


def run(world: World, command: str) -> None:
    effect = parse(command)
    try:
        effect(world)
    except InputError as error:
        raise InputError(f"Cannot run {command!r}. {error}") from None
    world.equip()


def parse(command: str) -> Effect:
    if not (isinstance(command, str) and len(command) <= _LONGEST):
        raise InputError(
            f"A command is text of at most {_LONGEST:,} characters, such as '/time set day'."
        )
    return _parse(command)


@lru_cache(maxsize=256)
def _parse(command: str) -> Effect:
    # The player is the only one who can execute anything, so that prefix changes nothing.
    words = Words(_EXECUTE.sub("", " ".join(command.split()).removeprefix("/"), count=1))
    try:
        if (name := words.take("a command")) not in _COMMANDS:
            raise lacking("command", name, _COMMANDS)
        effect = _COMMANDS[name](words)
        words.end()
    except InputError as error:
        raise InputError(f"Cannot run {command!r}. {error}") from None
    return effect


def _give(words: Words) -> Effect:
    words.player()
    item, count = words.item(), words.whole("a count", 1, 64 * len(MAIN), default=1)

    def give(world: World) -> None:
        left = world.inventory.add(Stack(item, count))
        for given in range(0, left.size, ITEMS[item].stack_size):
            world.throw(left.resized(min(left.size - given, ITEMS[item].stack_size)))

    return give


def _replace_item(words: Words, modern: bool = False) -> Effect:
    words.one_of("a target", ["entity"])
    words.player()
    slot = _SLOTS[words.one_of("slot", _SLOTS)]
    if modern:
        words.one_of("word", ["with"])
    item = AIR if words.skip("air", "minecraft:air") else words.item()
    count = words.whole("a count", 1, ITEMS[item].stack_size, default=1) if item else 0

    def replace(world: World) -> None:
        world.inventory.slots[world.inventory.selected if slot < 0 else slot] = Stack(item, count)

    return replace


def _item(words: Words) -> Effect:
    words.one_of("action", ["replace"])
    return _replace_item(words, modern=True)


def _clear(words: Words) -> Effect:
    if words:
        words.player()
    items = words.items() if words else tuple(ITEMS)
    most = words.whole("a count", 0, 2**31, default=2**31)

    def clear(world: World) -> None:
        slots, left = world.inventory.slots, most
        for place, stack in enumerate(slots):
            if stack.item in items:
                slots[place], left = stack.resized(stack.size - left), max(left - stack.size, 0)

    return clear


def _summon(words: Words) -> Effect:
    kind = KIND_NAMES.index(words.named("mob", KIND_NAMES[FIRST_MOB:]))
    position = words.position() if words else Position()

    def summon(world: World) -> None:
        x, y, z = _room_near(world, position.at(_feet(world)), kind)
        if np.count_nonzero(world.entities["kind"] >= FIRST_MOB) >= MOST_ENTITIES - 32:
            raise InputError(f"The world holds at most {MOST_ENTITIES - 32} mobs. Kill some first.")
        world.add_entity(Entity(kind, x, y, z, health=KINDS[kind].health))

    return summon


def _teleport(words: Words) -> Effect:
    if words.peek().startswith("@"):
        words.player()
    position, facing = words.position(), words.facing() if words else None

    def teleport(world: World) -> None:
        _move(world, _point(world, position))
        if facing:
            world.face(*facing.at((world.player.yaw, world.player.pitch, 0.0))[:2])

    return teleport


def _teleport_to_biome(words: Words) -> Effect:
    words.player()
    biome, position = words.named("biome", BIOMES), words.position()

    def teleport(world: World) -> None:
        x, _, z = position.at(_feet(world))
        x, y, z = world.terrain.clearing(biome, x, z)
        _move(world, (x + 0.5, y, z + 0.5))

    return teleport


def _fill(words: Words, corners: int = 2) -> Effect:
    positions = [words.position() for _ in range(corners)]
    block = IDS[words.named("block", ["air", *(NAMES[block] for block in BLOCKS)])]
    keep = bool(words) and words.one_of("mode", ["replace", "destroy", "keep"]) == "keep"

    def fill(world: World) -> None:
        cells = [_cell(_point(world, position)) for position in positions]
        sides = [range(min(axis), max(axis) + 1) for axis in zip(*cells, strict=True)]
        if (size := math.prod(map(len, sides))) > _MOST_FILLED:
            raise InputError(
                f"That is {size:,} blocks, and the most is {_MOST_FILLED:,}. Fill it in parts."
            )
        for x, y, z in product(*sides):
            if world.terrain[x, y, z] != block and not (keep and world.terrain[x, y, z]):
                world.set_block((x, y, z), block)

    return fill


def _time(words: Words) -> Effect:
    adding = words.one_of("action", ["set", "add"]) == "add"
    if not adding and words.peek().isalpha():
        ticks = _TIMES[words.one_of("time", _TIMES)]
    else:
        ticks = words.whole("a number of ticks", 0, 2**31)

    def set_time(world: World) -> None:
        world.game.time = (world.game.time * adding + ticks) % DAY

    return set_time


def _weather(words: Words) -> Effect:
    raining = words.one_of("weather", ["clear", "rain", "thunder"]) != "clear"
    ticks = words.whole("a number of ticks", 1, 2**31, default=6000 if raining else DAY)

    def set_weather(world: World) -> None:
        world.game.raining, world.game.weather_ticks = raining, ticks

    return set_weather


def _kill(words: Words) -> Effect:
    kinds = words.kinds() if words else [PLAYER]

    def kill(world: World) -> None:
        world.player.health *= PLAYER not in kinds
        others = world.entities["kind"][1:]
        others[np.isin(others, [kind for kind in kinds if kind >= DROP])] = NOBODY

    return kill


def _difficulty(words: Words) -> Effect:
    peaceful = words.one_of("difficulty", ["peaceful", "easy", "normal", "hard"]) == "peaceful"
    return lambda world: setattr(world.game, "peaceful", peaceful)


def _tick(words: Words) -> Effect:
    words.one_of("action", ["step"])
    ticks = words.whole("a number of ticks", 1, DAY, default=1)
    return lambda world: world.step(Controls(), ticks)


def _shortcut(act: Callable[[World, tuple[int, ...]], object]) -> Callable[[Words], Effect]:
    def parse_shortcut(words: Words) -> Effect:
        items = words.items()
        return lambda world: world.player.health and act(world, items)

    return parse_shortcut


def _feet(world: World) -> Vector:
    player = world.player
    return player.x, player.y, player.z


def _cell(point: Vector) -> Cell:
    return math.floor(point[0]), math.floor(point[1]), math.floor(point[2])


def _point(world: World, position: Position) -> Vector:
    point = position.at(_feet(world))
    if not contains(_cell(point)):
        raise InputError(
            f"{_cell(point)} is outside the world, where x and z are from 0 to {SIZE - 1} and y is "
            f"from 0 to {HEIGHT - 1}."
        )
    return point


def _room_near(world: World, point: Vector, kind: int) -> Vector:
    """Return the nearest free point in the world, since a task cannot know the terrain."""
    (width, height), blocks = KINDS[kind].size, world.terrain.blocks
    x, z = (min(max(at, width), SIZE - width) for at in point[::2])
    y = min(max(point[1], 0.0), HEIGHT - 1.0)
    across, along = (slice(math.floor(at - width / 2), math.ceil(at + width / 2)) for at in (x, z))
    while SOLID[blocks[across, math.floor(y) : math.ceil(y + height), along]].any():
        y = math.floor(y) + 1.0
    return x, y, z


def _move(world: World, point: Vector) -> None:
    player = world.player
    player.x, player.y, player.z = point
    player.vx = player.vy = player.vz = player.fallen = 0.0


_COMMANDS: dict[str, Callable[[Words], Effect]] = {
    "give": _give,
    "replaceitem": _replace_item,
    "item": _item,
    "clear": _clear,
    "summon": _summon,
    "tp": _teleport,
    "teleport": _teleport,
    "teleportbiome": _teleport_to_biome,
    "setblock": lambda words: _fill(words, corners=1),
    "fill": _fill,
    "time": _time,
    "weather": _weather,
    "kill": _kill,
    "difficulty": _difficulty,
    "tick": _tick,
    "craft": _shortcut(shortcuts.craft),
    "smelt": _shortcut(shortcuts.smelt),
    "equip": _shortcut(shortcuts.equip),
    "place": _shortcut(shortcuts.place),
}
