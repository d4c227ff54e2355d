"""What the player carries."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

from demoreel.sim.minecraft.spaces import INVENTORY_SLOTS
from demoreel.sim.minecraft.world.data import ITEMS, Ingredient

# Places in `Inventory.slots`. The first nine of the main ones are the hotbar.
MAIN = range(INVENTORY_SLOTS)
ARMOUR = range(MAIN.stop, MAIN.stop + 4)  # From the head down.
GRID = range(ARMOUR.stop, ARMOUR.stop + 9)  # Three rows of three, for crafting.
CARRIED = GRID.stop  # The stack that the cursor carries.


class Stack(NamedTuple):
    item: int = 0
    size: int = 0

    def resized(self, size: int) -> "Stack":
        return Stack(self.item, size) if size > 0 else EMPTY


EMPTY = Stack()
_item_of = itemgetter(0)


def pour(stack: Stack, onto: Stack, most: int) -> tuple[Stack, Stack]:
    """Move up to `most` of one stack onto another. Returns both."""
    if not stack.size or onto.item not in (EMPTY.item, stack.item):
        return stack, onto
    moved = min(most, stack.size, ITEMS[stack.item].stack_size - onto.size)
    return stack.resized(stack.size - moved), stack.resized(onto.size + moved)


class Inventory:
    def __init__(self) -> None:
        self.slots = [EMPTY] * (CARRIED + 1)
        self.selected = 0

    @property
    def held(self) -> int:
        return self.slots[self.selected].item

    @property
    def armour(self) -> int:
        worn = (
            ITEMS[stack.item].armour
            for stack in self.slots[ARMOUR.start : ARMOUR.stop]
            if stack.size
        )
        return sum(piece[1] for piece in worn if piece)

    def totals(self) -> Counter[int]:
        totals: Counter[int] = Counter()
        for item, size in self.slots:
            if size:
                totals[item] += size
        return totals

    def find(self, ingredient: Ingredient) -> Iterator[int]:
        """Yield the main slots that hold any item of the ingredient."""
        return compress(MAIN, map(ingredient.__contains__, map(_item_of, self.slots)))

    def add(self, stack: Stack) -> Stack:
        """Top up stacks of the same item, then fill empty slots. Returns what does not fit."""
        for wanted in (stack.item, EMPTY.item):
            for slot in self.find((wanted,)):
                stack, self.slots[slot] = pour(stack, self.slots[slot], stack.size)
                if not stack.size:
                    return stack
        return stack

    def has_room_for(self, stack: Stack) -> bool:
        """Say whether the whole stack fits in a single slot."""
        return any(not pour(stack, self.slots[slot], stack.size)[0].size for slot in MAIN)

    def take_one(self, slot: int) -> Stack:
        stack = self.slots[slot]
        self.slots[slot] = stack.resized(stack.size - 1)
        return stack.resized(min(stack.size, 1))

    def swap(self, one: int, other: int) -> None:
        self.slots[one], self.slots[other] = self.slots[other], self.slots[one]
