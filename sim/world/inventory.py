"""36 slots, of which the first nine are the hotbar, and the stack that the cursor carries."""

from collections import Counter
from typing import NamedTuple

from demoreel.schemas.minecraft import INVENTORY_SLOTS

STACK_SIZE = 64


class Stack(NamedTuple):
    item: int = 0
    size: int = 0

    def resized(self, size: int) -> "Stack":
        return Stack(self.item, size) if size else EMPTY


EMPTY = Stack()


class Inventory:
    def __init__(self) -> None:
        self.slots = [EMPTY] * INVENTORY_SLOTS
        self.selected = 0
        self.carried = EMPTY

    def totals(self) -> Counter[int]:
        totals: Counter[int] = Counter()
        for stack in (*self.slots, self.carried):
            if stack.size:
                totals[stack.item] += stack.size
        return totals

    def add(self, stack: Stack) -> None:
        """Top up stacks of the same item, then fill empty slots. What does not fit is lost."""
        for wanted in (stack.item, EMPTY.item):
            for slot, there in enumerate(self.slots):
                if stack.size and there.item == wanted:
                    stack = self._put(slot, stack, stack.size)

    def take_one(self, slot: int) -> int:
        """Remove one item from a slot. Returns it, or 0 if the slot is empty."""
        stack = self.slots[slot]
        self.slots[slot] = stack.resized(max(stack.size - 1, 0))
        return stack.item

    def click(self, slot: int, secondary: bool) -> None:
        """Pick up, put down or swap. The secondary button takes half, or puts down one."""
        there, carried = self.slots[slot], self.carried
        if not carried.size:
            taken = (there.size + 1) // 2 if secondary else there.size
            self.carried, self.slots[slot] = there.resized(taken), there.resized(there.size - taken)
        elif there.item in (EMPTY.item, carried.item):
            self.carried = self._put(slot, carried, 1 if secondary else carried.size)
        else:
            self.carried, self.slots[slot] = there, carried

    def put_away(self) -> None:
        carried, self.carried = self.carried, EMPTY
        self.add(carried)

    def _put(self, slot: int, stack: Stack, most: int) -> Stack:
        """Move up to `most` of a stack into a slot. Returns the rest."""
        there = self.slots[slot].size
        moved = min(most, STACK_SIZE - there)
        self.slots[slot] = stack.resized(there + moved)
        return stack.resized(stack.size - moved)
