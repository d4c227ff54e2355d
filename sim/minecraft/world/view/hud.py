"""What is drawn over the view: the hand, the bars, and the screens."""

import math
from functools import lru_cache

from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.world import screens
from demoreel.sim.minecraft.world.data import IDS, NAMES, SMELTING_TICKS
from demoreel.sim.minecraft.world.inventory import ARMOUR, CARRIED, Stack
from demoreel.sim.minecraft.world.layouts import (
    LAYOUTS,
    PANEL,
    TALL,
    WIDE,
    Rectangle,
    ScreenKind,
    Slot,
)
from demoreel.sim.minecraft.world.screens import Screen
from demoreel.sim.minecraft.world.state import FULL_AIR
from demoreel.sim.minecraft.world.tick import level_of
from demoreel.sim.minecraft.world.view.colours import Canvas
from demoreel.sim.minecraft.world.view.strokes import OPAQUE, Sketch, Strokes, draw_strokes
from demoreel.sim.minecraft.world.world import World

Shape = tuple[int, int]  # Height and width.

_SWING = (0, 2, 4, 5, 3, 1)
_ARMOUR_SIGNS = [IDS[f"iron_{name}"] for name in ("helmet", "chestplate", "leggings", "boots")]


def draw_hud(canvas: Canvas, shape: Shape, world: World) -> None:
    if world.screen:
        _draw_screen(canvas, shape, world, world.screen)
        return
    game, inventory = world.game, world.inventory
    health, slots = math.ceil(world.player.health), tuple(inventory.slots[:HOTBAR_SLOTS])
    swing = _SWING[game.swing % 6] + (6 + game.eating // 3 % 2 if game.eating else 0)
    draw_strokes(
        canvas, _hand(shape, inventory.held), -swing * shape[1] // 50, -swing * shape[0] // 120
    )
    draw_strokes(canvas, _hotbar(shape, slots, inventory.selected), 0, 0)
    bubbles = math.ceil(game.air * 10 / FULL_AIR) if game.air < FULL_AIR else 0
    bars = _bars(shape, health, game.food, game.armour, bubbles, game.experience)
    draw_strokes(canvas, bars, 0, 0)


def _slot_side(shape: Shape) -> int:
    return min(shape[1] // 12, shape[0] // 11)


@lru_cache(maxsize=64)
def _hand(shape: Shape, held: int) -> Strokes:
    sketch, side = Sketch(), min(shape) * 0.27
    right, bottom = shape[1] * 0.98, shape[0] + side * (-0.1 if held else 0.3)
    sketch.sprite((right - side, bottom - side, right, bottom), NAMES[held] if held else "arm")
    return sketch.strokes()


@lru_cache(maxsize=64)
def _hotbar(shape: Shape, stacks: tuple[Stack, ...], selected: int) -> Strokes:
    sketch, (height, width), side = Sketch(), shape, _slot_side(shape)
    sketch.cross(width // 2, height // 2, height)
    line = max(1, side // 14)
    left, top = (width - side * HOTBAR_SLOTS - line) // 2, height - side - line
    if side >= 3:
        sketch.fill((left, top, left + side * HOTBAR_SLOTS + line, height), 0xC0707070)
        edge = left + selected * side
        sketch.fill((edge, top, edge + side + line, height), OPAQUE | 0xF5F5F5)
        for slot, stack in enumerate(stacks):
            well = (left + slot * side + line, top + line, left + (slot + 1) * side, height - line)
            sketch.fill(well, OPAQUE | 0x3A3A3A)
            sketch.stack(well, stack)
    return sketch.strokes()


@lru_cache(maxsize=64)
def _bars(
    shape: Shape, health: int, food: int, armour: int, bubbles: int, experience: int
) -> Strokes:
    sketch, (height, width), side = Sketch(), shape, _slot_side(shape)
    line, icon = max(1, side // 14), max(side * 2 // 5, 1)
    left = (width - side * HOTBAR_SLOTS - line) // 2
    right, top = left + side * HOTBAR_SLOTS + line, height - side - 3 * line

    def row(name: str, halves: int, storey: int, from_left: bool) -> None:
        y = top - storey * icon
        for place in range(math.ceil(halves / 2)):
            x = left + place * icon if from_left else right - (place + 1) * icon
            inset = icon / 5 if halves == 2 * place + 1 else 0
            sketch.sprite((x + inset, y + inset, x + icon - inset, y + icon - inset), name)

    if side >= 3:
        sketch.fill((left, top, right, top + 2 * line - line // 2), 0xB0182014)
        gained = left + (right - left) * level_of(experience)[1]
        sketch.fill((left, top, gained, top + 2 * line - line // 2), OPAQUE | 0x7FE63A)
        for name, halves, from_left in (("heart", health, True), ("food", food, False)):
            if halves < 20:
                row(f"no {name}", 20, 1, from_left)
            row(name, halves, 1, from_left)
        row("armour", armour, 2, from_left=True)
        row("bubble", 2 * bubbles, 2, from_left=False)
    if not health:
        sketch.fill((0, 0, width, height), 0x90800000)
    return sketch.strokes()


def _draw_screen(canvas: Canvas, shape: Shape, world: World, screen: Screen) -> None:
    slots, furnace = tuple(world.inventory.slots), world.furnaces.get(screen.cell or (0, 0, 0))
    draw_strokes(canvas, _panel(shape, screen.kind), 0, 0)
    if furnace:
        flame = math.ceil(8 * furnace.burning / furnace.burn_time) / 8
        cooked = 16 * furnace.cooked // SMELTING_TICKS / 16
        draw_strokes(canvas, _gauges(shape, flame, cooked), 0, 0)
    if slot := screen.slot:
        draw_strokes(canvas, _highlight(shape, slot), 0, 0)
    others = tuple(screens.stack_in(world, s) for s in LAYOUTS[screen.kind][-3:])
    draw_strokes(canvas, _contents(shape, screen.kind, slots, others), 0, 0)
    x, y = int(screen.x * (shape[1] - 1)), int(screen.y * (shape[0] - 1))
    draw_strokes(canvas, _cursor(shape, slots[CARRIED]), x, y)


def _in_pixels(shape: Shape, rectangle: Rectangle) -> Rectangle:
    left, top, right, bottom = rectangle
    return (
        round(left * shape[1]),
        round(top * shape[0]),
        round(right * shape[1]),
        round(bottom * shape[0]),
    )


def _well(shape: Shape, slot: Slot) -> Rectangle:
    left, top, right, bottom = _in_pixels(shape, slot.rectangle)
    line = max(1, shape[0] // 120)
    return left + line, top + line, right, bottom


@lru_cache(maxsize=16)
def _panel(shape: Shape, kind: ScreenKind) -> Strokes:
    sketch, result = Sketch(), LAYOUTS[kind][-1]
    sketch.fill((0, 0, shape[1], shape[0]), 0xA0000000)
    sketch.fill(_in_pixels(shape, PANEL), OPAQUE | 0xC6C6C6)
    for slot in LAYOUTS[kind]:
        sketch.fill(_well(shape, slot), OPAQUE | 0x8B8B8B)
        if slot.owner == "inventory" and slot.place in ARMOUR:  # A faint sign of what goes there.
            sketch.stack(_well(shape, slot), Stack(_ARMOUR_SIGNS[slot.place - ARMOUR.start], 1))
            sketch.fill(_well(shape, slot), 0xB88B8B8B)
    sketch.sprite(_in_pixels(shape, (result.x - 0.14, 0.23, result.x - 0.07, 0.32)), "arrow")
    return sketch.strokes()


@lru_cache(maxsize=256)
def _gauges(shape: Shape, flame: float, cooked: float) -> Strokes:
    sketch = Sketch()
    sketch.sprite(_in_pixels(shape, (0.39, 0.32 - 0.09 * flame, 0.45, 0.32)), "flame")
    sketch.fill(_in_pixels(shape, (0.5, 0.32, 0.5 + 0.07 * cooked, 0.34)), OPAQUE | 0xFFFFFF)
    return sketch.strokes()


@lru_cache(maxsize=256)
def _highlight(shape: Shape, slot: Slot) -> Strokes:
    sketch = Sketch()
    sketch.fill(_well(shape, slot), 0x60FFFFFF)
    return sketch.strokes()


@lru_cache(maxsize=16)
def _contents(
    shape: Shape, kind: ScreenKind, slots: tuple[Stack, ...], last: tuple[Stack, ...]
) -> Strokes:
    """Draw a screen's stacks.

    `last` fills the layout's last slots, which may not be the inventory's.
    """
    sketch, layout = Sketch(), LAYOUTS[kind]
    stacks = [*(slots[slot.place] for slot in layout[: -len(last)]), *last]
    for slot, stack in zip(layout, stacks, strict=True):
        if stack.size:
            sketch.stack(_well(shape, slot), stack)
    return sketch.strokes()


@lru_cache(maxsize=64)
def _cursor(shape: Shape, carried: Stack) -> Strokes:
    sketch = Sketch()
    sketch.stack(_in_pixels(shape, (-WIDE / 2, -TALL / 2, WIDE / 2, TALL / 2)), carried)
    sketch.pointer(shape[0])
    return sketch.strokes()
