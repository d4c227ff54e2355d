"""What is drawn over the view: the crosshair, the hotbar and the inventory screen."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.controls import HOTBAR_SLOTS
from demoreel.sim.world.inventory import Inventory, Stack
from demoreel.sim.world.screen import PANEL, Rectangle, Screen, slot_rectangle
from demoreel.sim.world.textures import ATLAS, SIDE, TEXELS
from demoreel.sim.world.world import World

Pixels = NDArray[np.uint8]

# Each digit is five rows of three pixels, a row an octal place.
_DIGITS = (0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71122, 0o75757, 0o75717)


def draw_hud(frame: Pixels, world: World) -> None:
    if world.screen:
        _draw_screen(frame, world.screen, world.inventory)
        return
    height, width = frame.shape[:2]
    side = min(width // 12, height // 11)
    if side >= 3:
        bar = _hotbar(tuple(world.inventory.slots[:HOTBAR_SLOTS]), world.inventory.selected, side)
        left = (width - bar.shape[1]) // 2
        frame[-len(bar) :, left : left + bar.shape[1]] = bar
    _draw_cross(frame, width // 2, height // 2)


@lru_cache(maxsize=16)
def _hotbar(stacks: tuple[Stack, ...], selected: int, side: int) -> Pixels:
    line = max(1, side // 14)
    bar = np.full((side + line, side * len(stacks) + line, 3), 120, np.uint8)
    bar[:, selected * side : (selected + 1) * side + line] = 245
    for slot, stack in enumerate(stacks):
        well = bar[line:side, slot * side + line : (slot + 1) * side]
        well[:] = 40
        _draw_stack(well, stack)
    return bar


def _draw_screen(frame: Pixels, screen: Screen, inventory: Inventory) -> None:
    frame //= 3
    _part(frame, PANEL)[:] = 198
    line, pointed = max(1, len(frame) // 160), screen.slot
    for slot, stack in enumerate(inventory.slots):
        well = _part(frame, slot_rectangle(slot))[line:, line:]
        well[:] = 170 if slot == pointed else 125
        _draw_stack(well, stack)
    in_hand = (screen.x - 0.045, screen.y - 0.045, screen.x + 0.045, screen.y + 0.045)
    _draw_stack(_part(frame, in_hand), inventory.carried)
    height, width = frame.shape[:2]
    _draw_cross(frame, int(screen.x * (width - 1)), int(screen.y * (height - 1)))


def _part(frame: Pixels, rectangle: Rectangle) -> Pixels:
    height, width = frame.shape[:2]
    left, top, right, bottom = (max(edge, 0.0) for edge in rectangle)
    return frame[
        round(top * height) : round(bottom * height), round(left * width) : round(right * width)
    ]


def _draw_stack(well: Pixels, stack: Stack) -> None:
    if not (stack.size and well.size):
        return
    margin = min(well.shape[:2]) // 7
    icon = well[margin : well.shape[0] - margin, margin : well.shape[1] - margin]
    rows, columns = (np.arange(size) * TEXELS // size for size in icon.shape[:2])
    icon[:] = ATLAS[stack.item, SIDE, 0][rows[:, None], columns]
    if stack.size > 1 and min(well.shape[:2]) >= 8:
        scale = max(1, min(well.shape[:2]) // 12)
        ink = _number(stack.size).repeat(scale, 0).repeat(scale, 1)
        corner = well[-ink.shape[0] :, -ink.shape[1] :]
        corner[:] = np.where(ink[..., None], 255, corner // 3)


def _number(value: int) -> NDArray[np.bool_]:
    """Its digits as pixels, each with a gap above it and to its left."""
    bits = 1 << np.arange(14, -1, -1).reshape(5, 3)
    glyphs = [np.pad(_DIGITS[int(digit)] & bits > 0, ((1, 0), (1, 0))) for digit in str(value)]
    return np.hstack(glyphs)


def _draw_cross(frame: Pixels, x: int, y: int) -> None:
    arm, half = max(1, len(frame) // 48), len(frame) // 400
    for rows, columns in ((arm, half), (half, arm)):
        frame[max(y - rows, 0) : y + rows + 1, max(x - columns, 0) : x + columns + 1] = 250
