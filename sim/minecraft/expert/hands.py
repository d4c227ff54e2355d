"""How the expert's decisions become actions, in each action space."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

from demoreel.sim.minecraft.codecs.diamond import TURN
from demoreel.sim.minecraft.codecs.survival import SurvivalCodec
from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.expert import clicking
from demoreel.sim.minecraft.expert.planning import Craft, Smelt
from demoreel.sim.minecraft.expert.sight import Angles, Neck
from demoreel.sim.minecraft.scheme import HOTBAR_SLOTS
from demoreel.sim.minecraft.world.data import ITEMS, NAMES, TAGS
from demoreel.sim.minecraft.world.exact import tanh, wrap
from demoreel.sim.minecraft.world.layouts import PANEL, ScreenKind, Slot, next_slot, slot_at
from demoreel.sim.minecraft.world.screens import Screen
from demoreel.sim.minecraft.world.world import World

_FASTEST_TURN = 12.0  # degrees a tick
_FASTEST_CHANGE = 4.0  # of the turn, from one tick to the next
_GAIN = 0.4  # The share of the remaining angle that one tick turns.
_CURSOR_SPEED = 0.2  # of the screen, a tick
_SMALLEST_TURN, _LARGEST_TURN = 6.0, 18.0  # in the discrete space
_STRAIGHT_ENOUGH = 22.0


@dataclass(frozen=True)
class Intent:
    """What the expert means to do: where to look, what to hold, and what to press."""

    angles: Angles | None = None
    item: int | None = None
    walk: bool = False  # Walk once the player faces that way.
    jump: bool = False
    sneak: bool = False
    attack: bool = False
    use: bool = False
    any_pitch: bool = False
    shuffle: tuple[int, int] = (0, 0)  # Keys that move it right and ahead, whichever way it faces.


class Hands(Protocol):
    neck: Neck
    works_screens: bool

    def can_hold(self, item: int) -> bool: ...

    def act(self, world: World, intent: Intent) -> Any: ...

    def make(self, world: World, task: Craft | Smelt) -> Any:
        """Craft or smelt, with the station open or near."""

    def throw_away(self, world: World, place: int) -> Any: ...


class ControlHands:
    """Turns intents into the 16 controls with a smooth camera, or into the 15-component space."""

    works_screens = True

    def __init__(self, ticks_per_step: int, discrete: bool) -> None:
        self.neck = (_SMALLEST_TURN * discrete, -90.0, 90.0)
        self._ticks, self._discrete = ticks_per_step, discrete

    def can_hold(self, item: int) -> bool:
        return True

    def act(self, world: World, intent: Intent) -> Any:
        slot = next(world.inventory.find((intent.item,)), None) if intent.item else None
        if slot is not None and slot >= HOTBAR_SLOTS:
            return self._in_screen(world, clicking.to_hotbar(world, slot) if world.screen else None)
        if world.screen:
            return self._in_screen(world, "close")
        player = world.player
        yaw, pitch = intent.angles or (player.yaw, player.pitch)
        across, down = wrap(yaw - player.yaw), pitch - player.pitch
        turn = self._turn(across, world.game.yaw_turn), self._turn(down, world.game.pitch_turn)
        walking = intent.walk and abs(across - turn[0]) < _STRAIGHT_ENOUGH
        controls = Controls(
            move_x=float(intent.shuffle[0]),
            move_z=float(walking or intent.shuffle[1]),
            jump=(intent.jump and walking) or player.fluid != 0,
            sneak=intent.sneak,
            attack=intent.attack,
            use=intent.use,
            yaw_delta=turn[0],
            pitch_delta=turn[1],
            hotbar_slot=-1 if slot in (None, world.inventory.selected) else slot,
        )
        return self._in_space(controls)

    def make(self, world: World, task: Craft | Smelt) -> Any:
        if isinstance(task, Smelt):
            return self._in_screen(world, clicking.to_smelt(world, task))
        has_grid = world.screen and world.screen.kind != "furnace"
        return self._in_screen(world, clicking.to_craft(world, task.recipe) if has_grid else None)

    def throw_away(self, world: World, place: int) -> Any:
        return self._in_screen(world, clicking.to_make_room(world, place) if world.screen else None)

    def _turn(self, angle: float, last: float) -> float:
        if self._discrete:
            size = _LARGEST_TURN if abs(angle) > 15 else _SMALLEST_TURN * (abs(angle) > 3.01)
            return math.copysign(size, angle)
        ticks = self._ticks
        fastest, change = min(_FASTEST_TURN * ticks, _LARGEST_TURN), _FASTEST_CHANGE * ticks * ticks
        wanted = fastest * tanh(min(_GAIN * ticks, 1.0) * angle / fastest)
        last = min(max(float(last), -fastest), fastest)
        return min(max(wanted, last - change), last + change)

    def _in_screen(self, world: World, move: clicking.Move | None) -> Any:
        """Carry out a move in a screen.

        None opens the inventory, or closes an unsuitable screen.
        """
        screen = world.screen
        if not (screen and isinstance(move, clicking.Click)):
            return self._in_space(Controls(inventory=move != "wait"))
        travel, x, y = Controls(), screen.x, screen.y
        if not (screen.slot == move.slot if move.slot else x < PANEL[0]):
            travel = self._cursor_to(screen, move.slot)
            # A key lands for sure. The mouse may fall short once it is rounded, so a click waits.
            keys = int(travel.move_x), -int(travel.move_z)
            if not (any(keys) and next_slot(screen.kind, x, y, *keys) == move.slot):
                return self._in_space(travel)
        if isinstance(move.button, int):
            return self._in_space(replace(travel, hotbar_slot=move.button))
        primary = move.button == "primary"
        return self._in_space(replace(travel, primary_click=primary, secondary_click=not primary))

    def _cursor_to(self, screen: Screen, slot: Slot | None) -> Controls:
        if self._discrete and slot:
            across, down = _key_towards(screen.kind, screen.x, screen.y, slot)
            return Controls(move_x=float(across), move_z=float(-down))
        if self._discrete:
            return Controls(cursor_x_delta=-0.75)
        dx, dy = (slot.x if slot else 0.03) - screen.x, (slot.y if slot else screen.y) - screen.y
        share = min(_CURSOR_SPEED * self._ticks / max(abs(dx), abs(dy), 1e-9), 1.0)
        return Controls(cursor_x_delta=dx * share, cursor_y_delta=dy * share)

    def _in_space(self, controls: Controls) -> Any:
        return SurvivalCodec().encode_one(controls) if self._discrete else controls


@lru_cache(maxsize=4096)
def _key_towards(kind: ScreenKind, x: float, y: float, goal: Slot) -> tuple[int, int]:
    """Return the first movement key on the shortest way from the cursor to a slot."""
    seen = {slot_at(kind, x, y)}
    waiting: deque[tuple[float, float, tuple[int, int] | None]] = deque([(x, y, None)])
    while True:
        x, y, first = waiting.popleft()
        for way in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            if (slot := next_slot(kind, x, y, *way)) == goal:
                return first or way
            if slot and slot not in seen:
                seen.add(slot)
                waiting.append((slot.x, slot.y, first or way))


class DiamondHands:
    """Turns intents into Diamond-v0's actions, which each do one thing."""

    works_screens = False

    def __init__(self, action_names: Sequence[str], pitch_limit: tuple[float, float]) -> None:
        self.neck = (TURN, *pitch_limit)
        self._actions = {name: index for index, name in enumerate(action_names)}

    def can_hold(self, item: int) -> bool:
        return f"equip_{NAMES[item]}" in self._actions

    def act(self, world: World, intent: Intent) -> int:
        return self._actions[self._name_of(world, intent)]

    def make(self, world: World, task: Craft | Smelt) -> int:
        name = "planks" if task.result in TAGS["planks"] else NAMES[task.result]
        return self._actions.get(f"{task.verb}_{name}", 0)

    def throw_away(self, world: World, place: int) -> None:
        return None

    def _name_of(self, world: World, intent: Intent) -> str:
        player, item = world.player, intent.item
        if item and ITEMS[item].tool and item != world.inventory.held:
            return f"equip_{NAMES[item]}"
        if intent.attack:
            return "attack"
        if intent.use and item:
            return f"place_{NAMES[item]}"
        yaw, pitch = intent.angles or (player.yaw, player.pitch)
        across = wrap(yaw - player.yaw)
        down = min(max(pitch, self.neck[1]), self.neck[2]) - player.pitch
        if abs(across) > (0.6 if intent.walk else 0.5) * TURN:
            return "turn_right" if across > 0 else "turn_left"
        if abs(down) > TURN / 2 + 1e-3 and not intent.any_pitch:
            return "turn_down" if down > 0 else "turn_up"
        return "jump" if intent.jump or player.fluid else "forward" if intent.walk else "noop"
