"""Decides the expert's next click in a screen, from the screen's current state alone."""

from dataclasses import dataclass
from typing import Literal

from demoreel.sim.minecraft.expert.planning import Smelt
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.world.crafting import FUEL, INPUT, OUTPUT
from demoreel.sim.minecraft.world.data import (
    FURNACE,
    ITEMS,
    SMELTING,
    TABLE,
    CraftingRecipe,
    Ingredient,
)
from demoreel.sim.minecraft.world.inventory import CARRIED, GRID, MAIN, pour
from demoreel.sim.minecraft.world.layouts import LAYOUTS, Slot
from demoreel.sim.minecraft.world.screens import stack_in
from demoreel.sim.minecraft.world.world import World


@dataclass(frozen=True)
class Click:
    slot: Slot | None  # None is outside the panel.
    button: Literal["primary", "secondary"] | int = "primary"  # Or a key of the hotbar.


Move = Click | Literal["close", "wait"]


def to_craft(world: World, recipe: CraftingRecipe) -> Move:
    slots, grid = world.inventory.slots, _slots(world, "inventory")
    pattern = {
        GRID[3 * r + c]: i for r, row in enumerate(recipe.rows) for c, i in enumerate(row) if i
    }
    if any(slots[place].size and slots[place].item not in pattern.get(place, ()) for place in GRID):
        return "close"  # That gives everything back.
    for place, ingredient in pattern.items():
        if not slots[place].size:
            return _fetch(world, ingredient) or Click(grid[place], "secondary")
    return _empty_hand(world) or Click(_slots(world, "result")[0])


def to_smelt(world: World, task: Smelt) -> Move:
    assert world.screen
    assert world.screen.cell
    slots, furnace = _slots(world, "furnace"), world.furnaces[world.screen.cell]
    source, fuel, output = (stack_in(world, slots[place]) for place in (INPUT, FUEL, OUTPUT))
    if output.size:
        return _empty_hand(world) or Click(slots[OUTPUT])
    if source.item not in SMELTING[task.result]:
        load = Click(slots[INPUT], "primary" if source.size else "secondary")
        return _fetch(world, SMELTING[task.result]) or load
    if not (furnace.burning or fuel.size):
        return _fetch(world, task.fuel) or Click(slots[FUEL], "secondary")
    return "wait"


def to_hotbar(world: World, place: int) -> Move:
    """Move a stack to an empty hotbar slot, or else in place of an item that is not needed."""
    stacks = world.inventory.slots[:HOTBAR_SLOTS]
    worth = [(stack.size > 0) + _is_gear(stack.item) for stack in stacks]
    return _empty_hand(world) or Click(_slots(world, "inventory")[place], worth.index(min(worth)))


def to_make_room(world: World, spare: int) -> Move:
    """Swap the spare stack with whatever the cursor holds, and then throw it away."""
    return Click(None if spare == CARRIED else _slots(world, "inventory")[spare])


def _is_gear(item: int) -> bool:
    return item in (TABLE, FURNACE) or (item in ITEMS and ITEMS[item].tool is not None)


def _fetch(world: World, ingredient: Ingredient) -> Move | None:
    """Return the next move towards picking up an ingredient, or None once the cursor carries it."""
    if world.inventory.slots[CARRIED].item in ingredient:
        return None
    if (place := next(world.inventory.find(ingredient), None)) is None:
        return "close"
    return _empty_hand(world) or Click(_slots(world, "inventory")[place])


def _empty_hand(world: World) -> Move | None:
    slots = world.inventory.slots
    if not (carried := slots[CARRIED]).size:
        return None
    fitting = [place for place in MAIN if not pour(carried, slots[place], carried.size)[0].size]
    place = max(fitting, key=lambda place: slots[place].size, default=None)
    return "close" if place is None else Click(_slots(world, "inventory")[place])


def _slots(world: World, owner: str) -> dict[int, Slot]:
    assert world.screen
    return {slot.place: slot for slot in LAYOUTS[world.screen.kind] if slot.owner == owner}
