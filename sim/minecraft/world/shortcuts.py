"""Crafting, smelting, equipping and placing with no screen, as MineRL's actions do them.

A shortcut that cannot be carried out does nothing.
"""

import math

from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.world.data import (
    FURNACE,
    ITEMS,
    RECIPES,
    SMELTING,
    SMELTING_TICKS,
    TABLE,
    Ingredient,
)
from demoreel.sim.minecraft.world.inventory import Inventory, Stack
from demoreel.sim.minecraft.world.state import REACH, Cell
from demoreel.sim.minecraft.world.world import World

# The longest burning first, and what is made from others last.
FUELS = tuple(sorted((i for i in ITEMS if ITEMS[i].fuel), key=lambda i: (-ITEMS[i].fuel, -i)))


def nearest_station(world: World, block: int, within: float = REACH) -> Cell | None:
    x, y, z = world.eye
    places = (
        (math.sqrt((i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2 + (k + 0.5 - z) ** 2), (i, j, k))
        for (i, j, k), kind in world.terrain.stations.items()
        if kind == block
    )
    distance, cell = min(places, default=(math.inf, None))
    return cell if distance <= within else None


def craft(world: World, items: Ingredient) -> None:
    for recipe in (RECIPES[item] for item in items if item in RECIPES):
        has_room = not recipe.needs_table or nearest_station(world, TABLE)
        if has_room and _use_up(world.inventory, recipe.ingredients):
            _receive(world, Stack(recipe.result, recipe.count))
            return


def smelt(world: World, items: Ingredient) -> None:
    """Smelt one item at once. Any burning time that is left over is kept for the next smelt."""
    inventory, embers = world.inventory, world.game.embers
    before = inventory.slots.copy()
    if (
        items[0] in SMELTING
        and nearest_station(world, FURNACE)
        and _use_up(inventory, [SMELTING[items[0]]])
    ):
        for fuel in FUELS:
            while embers < SMELTING_TICKS and _use_up(inventory, [(fuel,)]):
                embers += ITEMS[fuel].fuel
        if embers < SMELTING_TICKS:
            inventory.slots[:] = before
            return
        world.game.embers = embers - SMELTING_TICKS
        world.game.experience += 1
        _receive(world, Stack(items[0], 1))


def equip(world: World, items: Ingredient) -> None:
    inventory = world.inventory
    slot = next(inventory.find(items), inventory.selected)
    if slot < HOTBAR_SLOTS:
        inventory.selected = slot
    else:
        inventory.swap(slot, inventory.selected)


def place(world: World, items: Ingredient) -> None:
    if (slot := next(world.inventory.find(items), None)) is not None:
        world.place(slot)


def _use_up(inventory: Inventory, ingredients: list[Ingredient]) -> bool:
    """Take one of each ingredient. If any is lacking, take nothing and return False."""
    before = inventory.slots.copy()
    for ingredient in ingredients:
        if (slot := next(inventory.find(ingredient), None)) is None:
            inventory.slots[:] = before
            return False
        inventory.take_one(slot)
    return True


def _receive(world: World, stack: Stack) -> None:
    world.tell("craft_item", stack)
    world.throw(world.inventory.add(stack))
