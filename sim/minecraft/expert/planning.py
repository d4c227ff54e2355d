"""Plans the tasks that lead to an item, from the recipes and what the player has."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache

from demoreel.sim.minecraft.world.data import (
    BLOCKS,
    DROPS,
    FURNACE,
    IDS,
    ITEMS,
    KINDS,
    NAMES,
    RECIPES,
    SMELTING,
    SMELTING_TICKS,
    TABLE,
    TAGS,
    CraftingRecipe,
    Ingredient,
    harvests,
)
from demoreel.sim.minecraft.world.inventory import EMPTY, Stack

_COALS = (IDS["coal"], IDS["charcoal"])
_SPARE_LOGS = 2  # For a trip underground, where there is no wood.


@dataclass(frozen=True)
class Mine:
    items: Ingredient
    blocks: tuple[int, ...]


@dataclass(frozen=True)
class Hunt:
    items: Ingredient
    kinds: tuple[int, ...]


@dataclass(frozen=True)
class Craft:
    verb = "craft"
    recipe: CraftingRecipe

    @property
    def result(self) -> int:
        return self.recipe.result


@dataclass(frozen=True)
class Smelt:
    verb = "smelt"
    result: int
    fuel: Ingredient


Task = Mine | Hunt | Craft | Smelt


@dataclass(frozen=True)
class Resources:
    """What the player has to work with."""

    stock: tuple[tuple[int, int], ...]  # Each item and its count.
    stations: frozenset[int]  # The kinds of station that stand nearby.
    smelted: Stack = EMPTY  # What waits in the furnace.
    heat: int = 0  # Ticks of smelting that need no more fuel.
    underground: bool = False


@lru_cache(maxsize=512)
def plan(goal: Ingredient, count: int, resources: Resources) -> tuple[Task, ...]:
    """Return the tasks in order. Gathering comes as early as the tools allow, to save journeys."""
    planner = _Planner(resources)
    planner.need(goal, count)
    if not resources.underground and any(_is_deep(task) for task in planner.tasks):
        planner.need(TAGS["log"], _SPARE_LOGS)
    held = (0, *dict(resources.stock))
    return tuple(sorted(dict.fromkeys(planner.tasks), key=lambda task: not _can_gather(task, held)))


def station_of(task: Task) -> int | None:
    if isinstance(task, Craft):
        return TABLE if task.recipe.needs_table else None
    return FURNACE if isinstance(task, Smelt) else None


def name_of(items: Ingredient) -> str:
    return next((tag for tag, members in TAGS.items() if members == items), NAMES[items[0]])


def _is_deep(task: Task) -> bool:
    return isinstance(task, Mine) and BLOCKS[task.blocks[0]].tier > 1


def _can_gather(task: Task, held: tuple[int, ...]) -> bool:
    if isinstance(task, Mine):
        return any(harvests(item, task.blocks[0]) for item in held)
    return isinstance(task, Hunt)


@cache
def _gathering(items: Ingredient) -> Mine | Hunt | None:
    """Return the task that gathers the items.

    Crafted blocks are left out, or it would mine its own work.
    """
    blocks = tuple(
        block for block in BLOCKS if block not in RECIPES and DROPS[block].keys() & items
    )
    kinds = tuple(k for k, mob in enumerate(KINDS) if any(IDS[name] in items for name in mob.drops))
    return Mine(items, blocks) if blocks else Hunt(items, kinds) if kinds else None


class _Planner:
    """Plays the plan through on a copy of the stock."""

    def __init__(self, resources: Resources) -> None:
        self.tasks: list[Task] = []
        self._resources = resources
        self._stock = Counter(dict(resources.stock))
        self._stations = set(resources.stations)

    def need(self, items: Ingredient, count: int) -> None:
        while count := self._take(items, count):
            if gathering := _gathering(items):
                if isinstance(gathering, Mine):
                    self._need_tool(gathering.blocks[0])
                self.tasks.append(gathering)
                return
            if items[0] in SMELTING:
                self._smelt(items[0], count)
                return
            self._craft([RECIPES[item] for item in items])

    def _take(self, items: Ingredient, count: int) -> int:
        """Take items from the stock, and return how many are still lacking."""
        for item in items:
            taken = min(self._stock[item], count)
            self._stock[item], count = self._stock[item] - taken, count - taken
        return count

    def _need_tool(self, block: int) -> None:
        if not any(harvests(item, block) for item in (0, *+self._stock)):
            able = (item for item in ITEMS if harvests(item, block))
            tool = min(able, key=lambda item: ITEMS[item].tier)
            self.need((tool,), 1)
            self._stock[tool] += 1

    def _need_station(self, block: int) -> None:
        if block not in self._stations:
            self._stations.add(block)
            self.need((block,), 1)

    def _craft(self, recipes: list[CraftingRecipe]) -> None:
        """Plan to craft any one of the recipes.

        They have the same shape, as each wood's planks do.
        """
        recipe = next((r for r in recipes if any(self._stock[i] for i in r.ingredients[0])), None)
        ingredients = (recipe or recipes[0]).ingredients
        if recipe is None and len(recipes) > 1:
            ingredients = [
                sum(choice, ()) for choice in zip(*(r.ingredients for r in recipes), strict=True)
            ]
        recipe = recipe or recipes[0]
        if recipe.needs_table:
            self._need_station(TABLE)
        for ingredient, count in Counter(ingredients).items():
            self.need(ingredient, count)
        self.tasks.append(Craft(recipe))
        self._stock[recipe.result] += recipe.count

    def _smelt(self, result: int, count: int) -> None:
        resources = self._resources
        count -= resources.smelted.size if resources.smelted.item == result else 0
        fuel = TAGS["planks"]
        if count > 0:
            self.need(SMELTING[result], count)
            self._need_station(FURNACE)
            has_wood = any(self._stock[item] for item in (*TAGS["planks"], *TAGS["log"]))
            if any(self._stock[coal] for coal in _COALS) or (
                resources.underground and not has_wood
            ):
                fuel = _COALS
            unheated = max(count * SMELTING_TICKS - resources.heat, 0)
            self.need(fuel, math.ceil(unheated / ITEMS[fuel[0]].fuel))
        self.tasks.append(Smelt(result, fuel))
