"""data.toml, as objects and as the tables that compiled code reads."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np

from demoreel.schemas.errors import InputError

Look = tuple[str, str, str]
Ingredient = tuple[int, ...]  # Any one of these items.

AIR = 0
SMELTING_TICKS = 200


class Block(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    hardness: float
    side: Look
    top: Look | None = None
    tool: str | None = None
    tier: int = 0
    drops: dict[str, float] | None = None
    experience: int = 0
    fuel: int = 0


class Item(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    icon: tuple[str, str] | None = None  # A block's item looks like the block.
    fuel: int = 0
    food: tuple[int, float] | None = None
    tool: str | None = None
    tier: int = 0
    speed: float = 1.0
    damage: float = 1.0
    armour: tuple[int, int] | None = None  # Its place, from the head down, and its points.

    @property
    def stack_size(self) -> int:
        return 1 if self.tool or self.armour else 64


class Mob(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    size: tuple[float, float]
    health: float
    effort: float = 0.0
    damage: float = 0.0
    burns: bool = False
    drops: dict[str, float] = {}
    experience: int = 0


class Biome(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    ground: tuple[str, str]
    relief: float
    plants: dict[str, float]


class Ore(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    veins: float
    size: int
    heights: tuple[int, int]


@dataclass(frozen=True)
class CraftingRecipe:
    """`rows` has an empty ingredient where the pattern has a gap."""

    result: int
    count: int
    rows: tuple[tuple[Ingredient, ...], ...]

    @property
    def ingredients(self) -> list[Ingredient]:
        return [ingredient for row in self.rows for ingredient in row if ingredient]

    @property
    def needs_table(self) -> bool:
        return max(len(self.rows), len(self.rows[0])) > 2


_DATA = msgspec.toml.decode(
    files("demoreel.sim.minecraft.world").joinpath("data.toml").read_bytes()
)


def _equipment() -> Iterator[tuple[str, Item, dict[str, Any]]]:
    """Each tool and piece of armour, with its recipe."""
    for prefix, material in _DATA["materials"].items():
        for kind, tool in _DATA["tools"].items():
            damage = tool["damage"] + material["damage"]
            facts = {"tier": material["tier"], "speed": material["speed"], "damage": damage}
            recipe = {"pattern": tool["pattern"], "M": material["of"], "S": "stick"}
            yield f"{prefix}_{kind}", Item((kind, material["colour"]), tool=kind, **facts), recipe
    for prefix, material in _DATA["armour"]["materials"].items():
        for place, (kind, pattern) in enumerate(_DATA["armour"]["pieces"].items()):
            item = Item((kind, material["colour"]), armour=(place, material["points"][place]))
            yield f"{prefix}_{kind}", item, {"pattern": pattern, "M": material["of"]}


_blocks = msgspec.convert(_DATA["blocks"], dict[str, Block])
_items = msgspec.convert(_DATA["items"], dict[str, Item]) | {n: i for n, i, _ in _equipment()}

NAMES = ("air", *_blocks, *_items)
IDS = {name: number for number, name in enumerate(NAMES)}
TAGS = {tag: tuple(IDS[name] for name in names) for tag, names in _DATA["tags"].items()}
BLOCKS = {IDS[name]: block for name, block in _blocks.items()}
ITEMS = {
    IDS[name]: Item(fuel=block.fuel)
    for name, block in _blocks.items()
    if block.drops is None or name in block.drops or name in _DATA["smelting"]
} | {IDS[name]: item for name, item in _items.items()}
DROPS = {
    IDS[name]: {IDS[n]: count for n, count in ({name: 1} if b.drops is None else b.drops).items()}
    for name, b in _blocks.items()
}
BIOMES = msgspec.convert(_DATA["biomes"], dict[str, Biome])
ORES = {IDS[name]: ore for name, ore in msgspec.convert(_DATA["ores"], dict[str, Ore]).items()}
WATER, LAVA, TABLE, FURNACE = (IDS[n] for n in ("water", "lava", "crafting_table", "furnace"))

# What an entity can be. The first is an empty row of the table.
NOBODY, PLAYER, DROP, FIRST_MOB = range(4)
_kinds = {"": Mob((0, 0), 0), "player": Mob((0.6, 1.8), 20), "item": Mob((0.25, 0.25), 5)}
_kinds |= msgspec.convert(_DATA["mobs"], dict[str, Mob])
KIND_NAMES, KINDS = tuple(_kinds), tuple(_kinds.values())


def items_named(name: str) -> Ingredient:
    """One item, or those of a tag such as "log"."""
    bare = name.removeprefix("#").removeprefix("minecraft:")
    if bare in TAGS:
        return TAGS[bare]
    if IDS.get(bare) not in ITEMS:
        raise lacking("item", bare, [*(NAMES[item] for item in ITEMS), *TAGS])
    return (IDS[bare],)


def lacking(what: str, name: object, known: Iterable[str]) -> InputError:
    """Make the error for an unknown name.

    Suggest only close matches, since most are Minecraft's own.
    """
    names = list(known)
    near = difflib.get_close_matches(str(name), names, n=1, cutoff=0.8)
    listed = (
        f"It has {', '.join(names)}." if len(names) <= 20 else "docs/world.md lists all it has."
    )
    remedy = " ".join([*(f"Did you mean {other!r}?" for other in near), listed])
    return InputError(f"The built-in world has no {what} {name!r}. {remedy}")


def _recipe(name: str, facts: Mapping[str, Any]) -> CraftingRecipe:
    rows = (
        tuple(items_named(facts[k]) if k != " " else () for k in row) for row in facts["pattern"]
    )
    return CraftingRecipe(IDS[name], facts.get("count", 1), tuple(rows))


RECIPES = {
    IDS[name]: _recipe(name, facts)
    for name, facts in (_DATA["recipes"] | {n: recipe for n, _, recipe in _equipment()}).items()
}
SMELTING = {IDS[name]: items_named(source) for name, source in _DATA["smelting"].items()}
SMELTS_TO = {source: result for result, sources in SMELTING.items() for source in sources}


def harvests(item: int, block: int) -> bool:
    """Whether the block drops anything when it is broken with that in the hand."""
    kind, held = BLOCKS[block], ITEMS.get(item, Item())
    return not kind.tier or (held.tool == kind.tool and held.tier >= kind.tier)


def _break_rate(item: int, block: int) -> float:
    if block not in BLOCKS or BLOCKS[block].hardness < 0:
        return 0.0
    kind, held = BLOCKS[block], ITEMS.get(item, Item())
    speed = held.speed if held.tool == kind.tool else 1.0
    return speed / kind.hardness / (30 if harvests(item, block) else 100)


_ALL = range(len(NAMES))
SOLID = np.array([number in BLOCKS and number not in (WATER, LAVA) for number in _ALL])
BREAK_RATES = np.array([[_break_rate(item, block) for block in _ALL] for item in _ALL])  # A tick.
DAMAGES = np.array([ITEMS.get(item, Item()).damage for item in _ALL])
WIDTHS, HEIGHTS = np.array([kind.size for kind in KINDS], float).T.copy()
HEALTHS, EFFORTS, BLOWS = np.array([(k.health, k.effort, k.damage) for k in KINDS]).T.copy()
BURNS = np.array([kind.burns for kind in KINDS])
