"""The state of a world, and what one step's controls do to it."""

import hashlib
import math
import struct
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from demoreel.sim.minecraft.controls import Controls
from demoreel.sim.minecraft.world import screens, tick
from demoreel.sim.minecraft.world.crafting import Furnace
from demoreel.sim.minecraft.world.data import (
    AIR,
    BLOCKS,
    DROP,
    DROPS,
    FURNACE,
    HEIGHTS,
    IDS,
    ITEMS,
    KIND_NAMES,
    KINDS,
    NAMES,
    NOBODY,
    PLAYER,
    SOLID,
    TABLE,
    WATER,
    WIDTHS,
    Item,
    harvests,
)
from demoreel.sim.minecraft.world.exact import chance
from demoreel.sim.minecraft.world.inventory import ARMOUR, Inventory, Stack
from demoreel.sim.minecraft.world.rays import eye_of, gaze_of
from demoreel.sim.minecraft.world.screens import Screen
from demoreel.sim.minecraft.world.state import (
    DAY,
    ENTITY,
    FULL_FOOD,
    FULL_HEALTH,
    GAME,
    MOST_ENTITIES,
    Cell,
    Entity,
    GameState,
    Vector,
    as_row,
    view_of,
)
from demoreel.sim.minecraft.world.terrain import Terrain, contains

# Raise this with any change to what a seed, controls and commands lead to, pixels included.
RULES_VERSION = "2"

_TICKS_BETWEEN_USES = 4
_EATING_TICKS = 32
_PICK_UP_DELAY = 40
_OUTLASTING = (  # The fields of the game that a respawn keeps.
    "tick", "time", "raining", "weather_ticks", "peaceful", "break_speed", "luck", "draws",
)  # fmt: skip
_WORN = slice(ARMOUR.start, ARMOUR.stop)
_NO_KEYS = (0.0, 0.0, False, False, False, False)
_SIDES_AND_TOP = ((1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1), (0, 1, 0))


class Hit(NamedTuple):
    block: int
    cell: Cell
    before: Cell  # The cell that its face looks into.


class World:
    def __init__(self, seed: int, biome: str | None = None) -> None:
        self.seed = seed
        self.terrain = Terrain(seed)
        self.entities = np.zeros(MOST_ENTITIES, ENTITY)
        self.games = np.zeros(1, GAME)  # Compiled code takes arrays more quickly than records.
        self.player, self.game = view_of(Entity, self.entities), view_of(GameState, self.games)
        self.furnaces: dict[Cell, Furnace] = {}
        self.events: list[dict[str, Any]] = []  # Since the backend last took them.
        luck, rain, yaw = chance(seed, "start", [0, 1, 2]).tolist()
        self.games[0] = as_row(
            GameState(luck=int(luck * 2**53), weather_ticks=int((0.3 + rain) * DAY))
        )
        self.respawn(self.terrain.clearing(biome), yaw * 360 - 180)
        tick.populate(self.terrain.blocks, self.terrain.tops, self.entities, self.games)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"player": None, "game": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.player, self.game = view_of(Entity, self.entities), view_of(GameState, self.games)

    def respawn(self, cell: Cell, yaw: float = 0.0) -> None:
        """Put a new player in the world as it stands."""
        x, y, z = cell
        player = Entity(
            PLAYER, x + 0.5, y, z + 0.5, vy=-0.08, yaw=yaw, on_ground=1, health=FULL_HEALTH
        )
        self.entities[0] = as_row(player)
        self.games[0] = as_row(
            GameState(**{name: getattr(self.game, name) for name in _OUTLASTING})
        )
        self.inventory = Inventory()
        self.screen: Screen | None = None
        self.seen: set[int] = set()  # The items ever held, which unlock recipes.
        self._worn = self.inventory.slots[_WORN]

    @property
    def eye(self) -> Vector:
        return eye_of(self.player, self.game)

    def target(self) -> Hit | None:
        """The block under the crosshair, if it is within reach."""
        block, x, y, z, axis, way = tick.aimed_at(self.terrain.blocks, self.entities, self.games)
        before = (x + way * (axis == 0), y + way * (axis == 1), z + way * (axis == 2))
        return Hit(block, (x, y, z), before) if block else None

    def step(self, controls: Controls, ticks: int) -> None:
        c, terrain, playing = controls, self.terrain, self.player.health > 0
        if playing:
            self._act_once(c)
        keys = (float(c.move_x), float(c.move_z), c.jump, c.sprint, c.sneak, c.attack)
        state = (terrain.blocks, terrain.tops, self.entities, self.games)
        while ticks:
            using = c.use and playing and not self.screen and self._use(c.sneak)
            if not using:
                self.game.eating = 0
            self.equip()
            down = _NO_KEYS if self.screen else keys
            done, news = tick.advance(*state, down, 1 if using else ticks)
            for furnace in self.furnaces.values():
                furnace.run(done)
            if news:
                self._finish_tick(news)
            ticks -= done

    def equip(self) -> None:
        """Tell compiled code what is held and worn."""
        inventory = self.inventory
        self.game.held = inventory.slots[inventory.selected].item
        if (worn := inventory.slots[_WORN]) != self._worn:
            self._worn, self.game.armour = worn, inventory.armour

    def state_hash(self) -> str:
        screen, slots = self.screen, self.inventory.slots
        numbers = [self.inventory.selected, *chain(*slots), len(self.seen), *sorted(self.seen)]
        cursor = (len(screen.kind), screen.x, screen.y, *(screen.cell or ())) if screen else ()
        for cell, furnace in sorted(self.furnaces.items()):
            timers = (furnace.burning, furnace.burn_time, furnace.cooked)
            numbers += [*cell, *chain(*furnace.slots), *timers]
        present = np.flatnonzero(self.entities["kind"]).astype("<i8")
        state = struct.pack(
            f"<Q{len(numbers)}q{len(cursor)}d", self.terrain.digest, *numbers, *cursor
        )
        rows = self.entities.view("<i8").reshape(MOST_ENTITIES, -1)[present]
        state += self.games.tobytes() + present.tobytes() + rows.tobytes()
        return hashlib.blake2b(state, digest_size=8).hexdigest()

    def face(self, yaw: float, pitch: float) -> None:
        self.player.yaw, self.player.pitch = (yaw + 180) % 360 - 180, min(max(pitch, -90), 90)

    def set_block(self, cell: Cell, block: int) -> None:
        self.terrain[cell] = block
        if self.screen and self.screen.cell == cell:
            screens.close(self)
        for stack in self.furnaces.pop(cell, Furnace()).slots:
            self._release(stack, _middle(cell))
        if block == FURNACE:
            self.furnaces[cell] = Furnace()

    def place(self, slot: int) -> bool:
        """Put a block from that slot against the face under the crosshair, if there is room."""
        hit, item = self.target(), self.inventory.slots[slot].item
        if not (hit and item in BLOCKS and self.has_room(hit.before)):
            return False
        self.tell("place_block", self.inventory.take_one(slot))
        self.set_block(hit.before, item)
        return True

    def has_room(self, cell: Cell) -> bool:
        """Whether a block could go there."""
        if not contains(cell) or SOLID[self.terrain[cell]]:
            return False
        rows, (x, y, z) = self.entities, _middle(cell)
        reach, half = WIDTHS[rows["kind"]] / 2 + 0.4999, HEIGHTS[rows["kind"]] / 2
        across = np.maximum(abs(rows["x"] - x), abs(rows["z"] - z))
        within = (across < reach) & (abs(rows["y"] + half - y) < half + 0.4999)
        return not (within & (rows["kind"] != NOBODY) & (rows["kind"] != DROP)).any()

    def add_entity(self, entity: Entity) -> None:
        """When the table is full, the oldest dropped item makes way."""
        if row := tick.spare_row(self.entities):
            self.entities[row] = as_row(entity)

    def throw(self, stack: Stack) -> None:
        if stack.size:
            (x, y, z), (dx, dy, dz) = self.eye, gaze_of(self.player.yaw, self.player.pitch)
            flight = (x, y - 0.3, z, 0.3 * dx, 0.3 * dy + 0.1, 0.3 * dz)
            drop = Entity(DROP, *flight, timer=_PICK_UP_DELAY, item=stack.item, count=stack.size)
            self.add_entity(drop)
            self.tell("drop", stack)

    def tell(self, kind: str, stack: Stack) -> None:
        self.events.append(
            {"type": kind, "item": f"minecraft:{NAMES[stack.item]}", "count": stack.size}
        )

    def _act_once(self, controls: Controls) -> None:
        """Apply the controls that act once in a step, however many ticks the step has."""
        # Motion belongs to the view that the player saw, so it comes before the toggle.
        if self.screen:
            screens.operate(self, self.screen, controls)
            self._turn(0.0, 0.0)
        else:
            self._turn(controls.yaw_delta, controls.pitch_delta)
            if controls.hotbar_slot >= 0:
                self.inventory.selected = controls.hotbar_slot
            if controls.drop:
                self.throw(self.inventory.take_one(self.inventory.selected))
        if controls.inventory and self.screen:
            screens.close(self)
        elif controls.inventory:
            self.screen = Screen()

    def _turn(self, yaw: float, pitch: float) -> None:
        self.game.yaw_turn, self.game.pitch_turn = yaw, pitch
        if yaw or pitch:
            self.face(self.player.yaw + yaw, self.player.pitch + pitch)

    def _use(self, sneaking: bool) -> bool:
        """One tick of the use key. Returns whether there is anything that it could use."""
        item = ITEMS.get(self.inventory.held)
        if not (item or self.terrain.stations):
            return False
        if self.game.tick >= self.game.may_use_at:
            self._use_now(item, sneaking)
        return True

    def _use_now(self, item: Item | None, sneaking: bool) -> None:
        game, inventory = self.game, self.inventory
        hit = self.target() if self.terrain.stations and not sneaking else None
        if hit and hit.block in (TABLE, FURNACE):
            self.screen = Screen("furnace" if hit.block == FURNACE else "crafting_table", hit.cell)
        elif item and item.food and game.food < FULL_FOOD:
            game.eating += 1
            if game.eating < _EATING_TICKS:
                return
            game.food = min(game.food + item.food[0], FULL_FOOD)
            game.saturation = min(game.saturation + item.food[1], game.food)
            self.tell("use_item", inventory.take_one(inventory.selected))
        elif item and item.armour:
            inventory.swap(inventory.selected, ARMOUR[item.armour[0]])
        elif not (item and self.place(inventory.selected)):
            game.eating = 0
            return
        game.eating, game.may_use_at = 0, game.tick + _TICKS_BETWEEN_USES

    def _finish_tick(self, news: int) -> None:
        row = 0
        while news & tick.ENTITIES and (row := tick.next_with_news(self.entities, row)):
            entity = view_of(Entity, self.entities, row)
            if entity.kind == DROP:
                self._pick_up(entity)
            else:
                self._bury(Entity(*self.entities.item(row)), row)
        if news & tick.BROKE:
            self._break((self.game.mining_x, self.game.mining_y, self.game.mining_z))

    def _pick_up(self, drop: Entity) -> None:
        stack = Stack(drop.item, drop.count)
        left = self.inventory.add(stack)
        drop.kind, drop.count, drop.provoked = DROP if left.size else NOBODY, left.size, 0
        if left != stack:
            self.tell("pickup", stack.resized(stack.size - left.size))

    def _break(self, cell: Cell) -> None:
        block, (x, y, z) = self.terrain[cell], cell
        # Fluids do not flow, but a lake keeps no hole.
        flooded = any(self.terrain[x + i, y + j, z + k] == WATER for i, j, k in _SIDES_AND_TOP)
        self.set_block(cell, WATER if flooded else AIR)
        self.events.append({"type": "mine_block", "block": f"minecraft:{NAMES[block]}"})
        if harvests(self.inventory.held, block):
            self.game.experience += BLOCKS[block].experience
            self._scatter(DROPS[block], _middle(cell))

    def _bury(self, mob: Entity, row: int) -> None:
        self.entities["kind"][row] = NOBODY
        if mob.provoked:
            self.game.experience += KINDS[mob.kind].experience
            self.events.append(
                {"type": "kill_entity", "entity": f"minecraft:{KIND_NAMES[mob.kind]}"}
            )
        drops = {IDS[name]: count for name, count in KINDS[mob.kind].drops.items()}
        self._scatter(drops, (mob.x, mob.y + 0.5, mob.z), earned=bool(mob.provoked))

    def _scatter(self, drops: Mapping[int, float], at: Vector, earned: bool = True) -> None:
        for item, count in drops.items():
            size = math.floor(count + tick.next_draw(self.games)) if count % 1 else int(count)
            self._release(Stack(item, size), at, earned)

    def _release(self, stack: Stack, at: Vector, earned: bool = True) -> None:
        if stack.size:
            self.add_entity(Entity(DROP, *at, provoked=earned, item=stack.item, count=stack.size))


def _middle(cell: Cell) -> Vector:
    return cell[0] + 0.5, cell[1] + 0.5, cell[2] + 0.5
