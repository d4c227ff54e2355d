"""Where each screen's slots are, in fractions of the frame, so that any size plays alike."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.world.crafting import FUEL, INPUT, OUTPUT
from demoreel.sim.minecraft.world.inventory import ARMOUR, GRID, MAIN

ScreenKind = Literal["inventory", "crafting_table", "furnace"]
Rectangle = tuple[float, float, float, float]  # Left, top, right, bottom.

PANEL = (0.11, 0.08, 0.89, 0.92)
WIDE, TALL = 0.08, 0.1  # A slot.


@dataclass(frozen=True)
class Slot:
    """A slot of a screen.

    `place` indexes the inventory or the furnace, and a result has no place.
    """

    owner: Literal["inventory", "furnace", "result"]
    place: int
    x: float  # Its middle.
    y: float

    @property
    def rectangle(self) -> Rectangle:
        return self.x - WIDE / 2, self.y - TALL / 2, self.x + WIDE / 2, self.y + TALL / 2


def _block(places: list[int], columns: int, x: float, y: float) -> list[Slot]:
    spots = (divmod(number, columns) for number in range(len(places)))
    return [
        Slot("inventory", place, x + column * WIDE, y + row * TALL)
        for place, (row, column) in zip(places, spots, strict=True)
    ]


_MAIN = [
    *_block([*MAIN[:HOTBAR_SLOTS]], 9, 0.18, 0.84),
    *_block([*MAIN[HOTBAR_SLOTS:]], 9, 0.18, 0.51),
]
LAYOUTS: dict[ScreenKind, list[Slot]] = {
    "inventory": [
        *_MAIN,
        *_block([*ARMOUR], 2, 0.18, 0.22),
        *_block([GRID[place] for place in (0, 1, 3, 4)], 2, 0.5, 0.22),
        Slot("result", 0, 0.79, 0.27),
    ],
    "crafting_table": [*_MAIN, *_block([*GRID], 3, 0.3, 0.17), Slot("result", 0, 0.68, 0.27)],
    "furnace": [
        *_MAIN,
        Slot("furnace", INPUT, 0.42, 0.17),
        Slot("furnace", FUEL, 0.42, 0.37),
        Slot("furnace", OUTPUT, 0.64, 0.27),
    ],
}


@lru_cache(maxsize=4096)
def slot_at(kind: ScreenKind, x: float, y: float) -> Slot | None:
    row = _rows(kind).get(round((y - 0.005) * 100)) or ()
    return next((slot for slot in row if -WIDE / 2 <= x - slot.x < WIDE / 2), None)


@cache
def _rows(kind: ScreenKind) -> dict[int, list[Slot]]:
    """The slots that cross each hundredth of the height."""
    rows: dict[int, list[Slot]] = {}
    for slot in LAYOUTS[kind]:
        for row in range(round(slot.rectangle[1] * 100), round(slot.rectangle[3] * 100)):
            rows.setdefault(row, []).append(slot)
    return rows


@lru_cache(maxsize=4096)
def next_slot(kind: ScreenKind, x: float, y: float, across: int, down: int) -> Slot | None:
    """Return the nearest slot in a direction, as a gamepad's pad would choose it."""
    best, least, front, side = None, 9.0, x * across + y * down, x * down - y * across
    for slot_front, slot_side, slot in _facing(kind, across, down):
        if (ahead := slot_front - front) >= least:
            break
        if ahead > 0.02 and (cost := ahead + 2 * abs(slot_side - side)) < least - 1e-9:
            best, least = slot, cost
    return best


@cache
def _facing(kind: ScreenKind, across: int, down: int) -> list[tuple[float, float, Slot]]:
    """List (distance ahead, distance to the side, slot) for each slot, nearest first."""
    turned = ((s.x * across + s.y * down, s.x * down - s.y * across, s) for s in LAYOUTS[kind])
    return sorted(turned, key=lambda slot: slot[0])
