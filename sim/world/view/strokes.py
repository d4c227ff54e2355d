"""Flat drawing over the view: a list of sprites and rectangles, made once and drawn often."""

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.inventory import Stack
from demoreel.sim.world.jit import compiled
from demoreel.sim.world.view.colours import Canvas, mixed
from demoreel.sim.world.view.sprites import SPRITE_IDS, SPRITES
from demoreel.sim.world.view.textures import LEVELS, TEXELS

# Rows of left, top, right and bottom in pixels, a sprite or -1, and a colour with its alpha.
Strokes = NDArray[np.int64]
Box = tuple[float, float, float, float]

OPAQUE = 0xFF000000
_SMALLEST_DIGITS = 9  # The side of a slot that has room for them.


class Sketch:
    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []

    def fill(self, box: Box, colour: int) -> None:
        self._rows.append((*box, -1, colour))

    def sprite(self, box: Box, name: str) -> None:
        self._rows.append((*box, SPRITE_IDS[name], 0))

    def stack(self, box: Box, stack: Stack) -> None:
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
                edge = right - 4 * scale * place
                self.sprite((edge - 4 * scale, bottom - 6 * scale, edge, bottom), digit)

    def cross(self, x: int, y: int, height: int) -> None:
        arm, half = max(1, height // 48), height // 400
        for across, down in ((arm, half), (half, arm)):
            self.fill((x - across, y - down, x + across + 1, y + down + 1), OPAQUE | 0xFAFAFA)

    def strokes(self) -> Strokes:
        return np.rint(self._rows).astype(np.int64).reshape(-1, 6)


@compiled
def draw_strokes(canvas: Canvas, strokes: Strokes, across: int, down: int) -> None:
    """Moved by so many pixels."""
    for stroke in strokes:
        left, top, sprite = stroke[0] + across, stroke[1] + down, stroke[4]
        width, height, level = max(stroke[2] - stroke[0], 1), max(stroke[3] - stroke[1], 1), 0
        while level < LEVELS - 1 and height << level + 1 <= TEXELS + 4:
            level += 1
        step = (TEXELS << 16) // width
        for row in range(max(top, 0), min(stroke[3] + down, canvas.shape[0])):
            v = (2 * (row - top) + 1) * TEXELS // (2 * height)
            for column in range(max(left, 0), min(stroke[2] + across, canvas.shape[1])):
                u = ((column - left) * step + step // 2) >> 16
                colour = stroke[5] if sprite < 0 else int(SPRITES[sprite, level, v & 15, u & 15])
                alpha = colour >> 24
                canvas[row, column] = mixed(canvas[row, column], colour, alpha + (alpha >> 7))
