"""Flat drawing over the view: a list of sprites and rectangles, made once and drawn often."""

import math

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.inventory import Stack
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.layouts import Rectangle
from demoreel.sim.minecraft.world.view.colours import Canvas, mixed
from demoreel.sim.minecraft.world.view.lanes import (
    LANES,
    counting,
    eight,
    gather,
    load,
    store,
    where,
)
from demoreel.sim.minecraft.world.view.sprites import SPRITE_IDS, SPRITES
from demoreel.sim.minecraft.world.view.textures import LEVELS, TEXELS

# Rows of left, top, right and bottom in pixels, a sprite or -1, and a colour with its alpha.
Strokes = NDArray[np.int64]

OPAQUE = 0xFF000000
_SMALLEST_DIGITS = 9  # The side of a slot that has room for them.


class Sketch:
    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []

    def fill(self, box: Rectangle, colour: int) -> None:
        self._rows.append((*box, -1, colour))

    def sprite(self, box: Rectangle, name: str) -> None:
        self._rows.append((*box, SPRITE_IDS[name], 0))

    def stack(self, box: Rectangle, stack: Stack) -> None:
        if not stack.size:
            return
        left, top, right, bottom = map(round, box)
        side = min(right - left, bottom - top)
        icon = side - 2 * (side // 10)
        x, y = (left + right - icon) // 2, (top + bottom - icon) // 2
        self._rows.append((x, y, x + icon, y + icon, stack.item, 0))
        if stack.size > 1 and side >= _SMALLEST_DIGITS:
            scale = max(side // 14, 1)
            for place, digit in enumerate(reversed(str(stack.size))):
                edge, base = right - scale // 2 - 4 * scale * place, bottom - scale // 2
                self.sprite((edge - 4 * scale, base - 6 * scale, edge, base), digit)

    def cross(self, x: int, y: int, height: int) -> None:
        arm, half = max(1, height // 48), height // 400
        for across, down in ((arm, half), (half, arm)):
            self.fill((x - across, y - down, x + across + 1, y + down + 1), OPAQUE | 0xFAFAFA)

    def pointer(self, height: int) -> None:
        """A white wedge with a dark edge, whose tip is at the origin."""
        length = max(3, height // 24)
        for inset, colour in ((0, 0x101010), (1, 0xFFFFFF)):
            for row in range(inset, length + 1 - inset):
                self.fill((inset - 1, row - 1, row * 3 // 4 + 2 - 2 * inset, row), OPAQUE | colour)

    def strokes(self) -> Strokes:
        return np.rint(self._rows).astype(np.int64).reshape(-1, 6)


@compiled
def draw_strokes(canvas: Canvas, strokes: Strokes, across: int, down: int) -> None:
    """Draw the strokes, shifted by `across` and `down` pixels."""
    for at in range(len(strokes)):
        left, right = strokes[at, 0] + across, strokes[at, 2] + across
        top, bottom = strokes[at, 1] + down, strokes[at, 3] + down
        _draw_stroke(canvas, (left, top, right, bottom), strokes[at, 4], strokes[at, 5])


@kernel
def _draw_stroke(canvas: Canvas, box: tuple[int, ...], sprite: int, fill: int) -> None:
    (left, top, right, bottom), level = box, 0
    while level < LEVELS - 1 and bottom - top << level + 1 <= TEXELS + 4:
        level += 1
    first = (sprite * LEVELS + level) * TEXELS * TEXELS
    wide, tall = TEXELS / max(right - left, 1), TEXELS / max(bottom - top, 1)
    for column in range(max(left, 0) & -LANES, min(right, canvas.shape[1]), LANES):
        columns = column + counting()
        inside, u = (left <= columns) & (columns < right), math.floor((columns - left + 0.5) * wide)
        for row in range(max(top, 0), min(bottom, canvas.shape[0])):
            v = int((row - top + 0.5) * tall)
            colour = eight(fill) if sprite < 0 else gather(SPRITES, first + v * TEXELS + (u & 15))
            alpha = where(inside, colour >> 24 & 255, 0)
            under = load(canvas, (row, column))
            store(canvas, (row, column), mixed(under, colour, alpha + (alpha >> 7)))
