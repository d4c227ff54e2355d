"""The inventory, crafting table and furnace screens, worked with the cursor."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS, MOVE_THRESHOLD
from demoreel.sim.minecraft.world.crafting import FUEL, INPUT, OUTPUT, crafted_from
from demoreel.sim.minecraft.world.data import ITEMS, SMELTS_TO
from demoreel.sim.minecraft.world.inventory import ARMOUR, CARRIED, EMPTY, GRID, MAIN, Stack, pour
from demoreel.sim.minecraft.world.layouts import (
    LAYOUTS,
    PANEL,
    ScreenKind,
    Slot,
    next_slot,
    slot_at,
)
from demoreel.sim.minecraft.world.state import Cell

if TYPE_CHECKING:
    from demoreel.sim.minecraft.world.world import World


@dataclass(slots=True)
class Screen:
    kind: ScreenKind = "inventory"
    cell: Cell | None = None  # Of the table or furnace.
    x: float = 0.5  # The cursor.
    y: float = 0.43

    @property
    def slot(self) -> Slot | None:
        return slot_at(self.kind, self.x, self.y)


def stack_in(world: "World", slot: Slot) -> Stack:
    if slot.owner == "result":
        return crafted_from(tuple(world.inventory.slots[place].item for place in GRID))
    return _shelf(world, slot)[slot.place]


def operate(world: "World", screen: Screen, controls: Controls) -> None:
    _move_cursor(screen, controls)
    clicked = controls.primary_click or controls.secondary_click
    if not (clicked or controls.drop or controls.hotbar_slot >= 0):
        return
    slots, slot = world.inventory.slots, screen.slot
    if slot is None:
        on_panel = PANEL[0] <= screen.x <= PANEL[2] and PANEL[1] <= screen.y <= PANEL[3]
        if clicked and not on_panel and (carried := slots[CARRIED]).size:
            thrown = carried.size if controls.primary_click else 1
            slots[CARRIED] = carried.resized(carried.size - thrown)
            world.throw(carried.resized(thrown))
    elif clicked and controls.sneak:
        _send_across(world, screen, slot)
    elif _is_product(slot):
        if clicked or controls.hotbar_slot >= 0:
            _collect(world, slot, CARRIED if clicked else controls.hotbar_slot)
    elif clicked:
        _click(world, slot, secondary=not controls.primary_click)
    elif not slots[CARRIED].size:
        _press_key_over(world, slot, controls)


def close(world: "World") -> None:
    inventory, world.screen = world.inventory, None
    for place in (*GRID, CARRIED):
        if (stack := inventory.slots[place]).size:
            inventory.slots[place] = EMPTY
            world.throw(inventory.add(stack))


def _move_cursor(screen: Screen, controls: Controls) -> None:
    screen.x = min(max(screen.x + controls.cursor_x_delta, 0.0), 1.0)
    screen.y = min(max(screen.y + controls.cursor_y_delta, 0.0), 1.0)
    # The movement keys step from slot to slot, since discrete cursor moves are too coarse to.
    across = (controls.move_x > MOVE_THRESHOLD) - (controls.move_x < -MOVE_THRESHOLD)
    down = 0 if across else (controls.move_z < -MOVE_THRESHOLD) - (controls.move_z > MOVE_THRESHOLD)
    if (across or down) and (slot := next_slot(screen.kind, screen.x, screen.y, across, down)):
        screen.x, screen.y = slot.x, slot.y


def _shelf(world: "World", slot: Slot) -> list[Stack]:
    if slot.owner == "inventory":
        return world.inventory.slots
    assert world.screen
    assert world.screen.cell
    return world.furnaces[world.screen.cell].slots


def _accepts(slot: Slot, stack: Stack) -> bool:
    if not stack.size:
        return True
    if slot.owner == "furnace":
        return slot.place != FUEL or ITEMS[stack.item].fuel > 0
    armour = ITEMS[stack.item].armour
    return slot.place not in ARMOUR or (armour is not None and ARMOUR[armour[0]] == slot.place)


def _click(world: "World", slot: Slot, secondary: bool) -> None:
    """Pick up, put down or swap. The secondary button takes half, or puts down one."""
    slots, shelf = world.inventory.slots, _shelf(world, slot)
    there, carried = shelf[slot.place], slots[CARRIED]
    if not carried.size:
        taken = (there.size + 1) // 2 if secondary else there.size
        shelf[slot.place], slots[CARRIED] = pour(there, EMPTY, taken)
    elif _accepts(slot, carried):
        if there.item in (EMPTY.item, carried.item):
            given = 1 if secondary else carried.size
            slots[CARRIED], shelf[slot.place] = pour(carried, there, given)
        else:
            slots[CARRIED], shelf[slot.place] = there, carried


def _press_key_over(world: "World", slot: Slot, controls: Controls) -> None:
    """A number swaps the stack with that slot of the hotbar, and the drop key throws one."""
    slots, shelf, key = world.inventory.slots, _shelf(world, slot), controls.hotbar_slot
    there = shelf[slot.place]
    if key < 0:
        shelf[slot.place], thrown = pour(there, EMPTY, 1)
        world.throw(thrown)
    elif _accepts(slot, slots[key]):
        shelf[slot.place], slots[key] = slots[key], there


def _send_across(world: "World", screen: Screen, slot: Slot) -> None:
    """A shift-click: make all that can be made, or move a stack to where it most likely belongs."""
    inventory, stack = world.inventory, stack_in(world, slot)
    if _is_product(slot):
        while stack.size and stack_in(world, slot) == stack and inventory.has_room_for(stack):
            inventory.add(stack)
            _use_up(world, slot, stack)
        return
    for goal in _destinations(screen, slot, stack) if stack.size else ():
        for wanted in (stack.item, EMPTY.item):
            for other in (other for other in goal if stack_in(world, other).item == wanted):
                shelf = _shelf(world, other)
                stack, shelf[other.place] = pour(stack, shelf[other.place], stack.size)
    _shelf(world, slot)[slot.place] = stack


def _destinations(screen: Screen, slot: Slot, stack: Stack) -> list[list[Slot]]:
    layout = LAYOUTS[screen.kind]
    hotbar = layout[:HOTBAR_SLOTS]
    bag = layout[HOTBAR_SLOTS : len(MAIN)]
    others = layout[len(MAIN) :]
    if slot in others:
        return [bag + hotbar]
    place = INPUT if stack.item in SMELTS_TO else FUEL
    fitting = (
        s for s in others if (s.place == place if s.owner == "furnace" else s.place in ARMOUR)
    )
    return [[s for s in fitting if _accepts(s, stack)], bag if slot in hotbar else hotbar]


def _is_product(slot: Slot) -> bool:
    return slot.owner == "result" or (slot.owner, slot.place) == ("furnace", OUTPUT)


def _collect(world: "World", slot: Slot, place: int) -> None:
    """Take the whole of what has been made, if it fits in that place."""
    inventory, made = world.inventory, stack_in(world, slot)
    left, together = pour(made, inventory.slots[place], made.size)
    if made.size and not left.size:
        inventory.slots[place] = together
        _use_up(world, slot, made)


def _use_up(world: "World", slot: Slot, made: Stack) -> None:
    if slot.owner == "result":
        for used in GRID:
            world.inventory.take_one(used)
    else:
        _shelf(world, slot)[OUTPUT] = EMPTY
        world.game.experience += made.size
    world.tell("craft_item", made)
