"""The inventory screen. It is laid out in fractions of the frame, so any size plays alike."""

from dataclasses import dataclass

from demoreel.schemas.controls import HOTBAR_SLOTS, Controls
from demoreel.schemas.minecraft import INVENTORY_SLOTS
from demoreel.sim.world.inventory import Inventory

Rectangle = tuple[float, float, float, float]  # Left, top, right, bottom.

PANEL = (0.03, 0.265, 0.97, 0.735)
_SIDE = 0.1


def slot_rectangle(slot: int) -> Rectangle:
    row, column = divmod(slot, HOTBAR_SLOTS)
    left, top = 0.05 + column * _SIDE, 0.285 + (row - 1 if row else 3.3) * _SIDE
    return left, top, left + _SIDE, top + _SIDE


@dataclass(slots=True)
class Screen:
    x: float = 0.5  # The cursor.
    y: float = 0.5

    @property
    def slot(self) -> int | None:
        """The one under the cursor."""
        for slot in range(INVENTORY_SLOTS):
            left, top, right, bottom = slot_rectangle(slot)
            if left <= self.x < right and top <= self.y < bottom:
                return slot
        return None

    def operate(self, controls: Controls, inventory: Inventory) -> None:
        self.x = min(max(self.x + controls.cursor_x_delta, 0.0), 1.0)
        self.y = min(max(self.y + controls.cursor_y_delta, 0.0), 1.0)
        if (slot := self.slot) is None:
            return
        if controls.primary_click or controls.secondary_click:
            inventory.click(slot, secondary=not controls.primary_click)
        if controls.drop:
            inventory.take_one(slot)
