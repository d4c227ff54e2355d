"""Crafting grids and furnaces."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from demoreel.sim.minecraft.world.data import ITEMS, RECIPES, SMELTING_TICKS, SMELTS_TO, Ingredient
from demoreel.sim.minecraft.world.inventory import EMPTY, Stack

INPUT, FUEL, OUTPUT = range(3)  # A furnace's slots.


@lru_cache(maxsize=256)
def crafted_from(grid: tuple[int, ...]) -> Stack:
    """Return what a 3x3 grid of items makes. A pattern may lie anywhere, and may be mirrored."""
    filled = [divmod(place, 3) for place, item in enumerate(grid) if item]
    if not filled:
        return EMPTY
    rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*filled, strict=True))
    laid = [[grid[3 * row + column] for column in columns] for row in rows]
    for recipe in RECIPES.values():
        if _fits(laid, recipe.rows) or _fits([row[::-1] for row in laid], recipe.rows):
            return Stack(recipe.result, recipe.count)
    return EMPTY


def _fits(laid: list[list[int]], pattern: Sequence[Sequence[Ingredient]]) -> bool:
    return (len(laid), len(laid[0])) == (len(pattern), len(pattern[0])) and all(
        item in (ingredient or (EMPTY.item,))
        for items, ingredients in zip(laid, pattern, strict=True)
        for item, ingredient in zip(items, ingredients, strict=True)
    )


@dataclass(slots=True)
class Furnace:
    slots: list[Stack] = field(default_factory=lambda: [EMPTY] * 3)
    burning: int = 0  # Ticks left of the fuel that is alight.
    burn_time: int = 1  # The ticks that it had at first.
    cooked: int = 0

    @property
    def is_empty(self) -> bool:
        return not any(stack.size for stack in self.slots)

    def run(self, ticks: int) -> None:
        if self.slots[INPUT].size or self.cooked:
            for _ in range(ticks):
                self._tick()
        else:
            self.burning = max(self.burning - ticks, 0)

    def _tick(self) -> None:
        source, fuel, output = self.slots
        result = SMELTS_TO.get(source.item, 0)
        has_room = output.item == result != 0 and output.size < ITEMS[result].stack_size
        can_smelt = result and (has_room or not output.size)
        if can_smelt and not self.burning and fuel.size and ITEMS[fuel.item].fuel:
            self.burning = self.burn_time = ITEMS[fuel.item].fuel
            self.slots[FUEL] = fuel.resized(fuel.size - 1)
        self.cooked = self.cooked + 1 if can_smelt and self.burning else max(self.cooked - 2, 0)
        self.burning = max(self.burning - 1, 0)
        if self.cooked == SMELTING_TICKS:
            self.cooked = 0
            self.slots[INPUT] = source.resized(source.size - 1)
            self.slots[OUTPUT] = Stack(result, output.size + 1)
