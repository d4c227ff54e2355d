"""The state of a world, and what one step's controls do to it."""

import hashlib
import struct
from itertools import chain

from demoreel.schemas.controls import Controls
from demoreel.sim.world.blocks import AIR, BLOCKS, drop_of
from demoreel.sim.world.body import Body
from demoreel.sim.world.exact import chance
from demoreel.sim.world.inventory import Inventory, Stack
from demoreel.sim.world.rays import Hit, first_hit
from demoreel.sim.world.screen import Screen
from demoreel.sim.world.terrain import Cell, Terrain

# Raise this with any change to what a seed and controls lead to, pixels included.
RULES_VERSION = "1"

REACH = 4.5
FULL_HEALTH = 20
_TICKS_BETWEEN_BREAKS = 5
_TICKS_BETWEEN_PLACINGS = 4


class World:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.tick = 0
        self.terrain = Terrain(seed)
        x, y, z = self.terrain.spawn
        self.body = Body([x + 0.5, float(y), z + 0.5], float(chance(seed, "yaw")[0]) * 360 - 180)
        self.health = FULL_HEALTH
        self.inventory = Inventory()
        self.screen: Screen | None = None
        self.mining: Cell | None = None
        self.progress = 0.0  # Of the block being mined, from 0 to 1.
        self._may_mine_at = self._may_place_at = 0  # Ticks.

    def target(self) -> Hit | None:
        """The block under the crosshair, if it is within reach."""
        return first_hit(self.terrain, self.body.eye, self.body.gaze, REACH)

    def step(self, controls: Controls, ticks: int) -> None:
        if self.health:
            self._act_once(controls)
        held = Controls() if self.screen else controls
        for _ in range(ticks):
            self.tick += 1
            if self.health:
                self._mine(self.target() if held.attack else None)
                if held.use:
                    self._place()
                self.health = max(self.health - self.body.tick(held, self.terrain), 0)

    def state_hash(self) -> str:
        body, inventory, screen = self.body, self.inventory, self.screen
        numbers = (
            *(self.tick, self.health, self.progress, self._may_mine_at, self._may_place_at),
            *(self.mining or (-1, -1, -1)),
            *((screen.x, screen.y) if screen else (-1, -1)),
            *(*body.position, *body.velocity, body.yaw, body.pitch, *body.last_turn),
            *(body.on_ground, body.sneaking, body.fallen),
            *(inventory.selected, *chain(inventory.carried, *inventory.slots)),
        )
        state = struct.pack(f"<Q{len(numbers)}d", self.terrain.digest, *numbers)
        return hashlib.blake2b(state, digest_size=8).hexdigest()

    def _act_once(self, controls: Controls) -> None:
        """What happens once a step, however many ticks it has."""
        if controls.hotbar_slot >= 0:
            self.inventory.selected = controls.hotbar_slot
        # Motion belongs to the view that the player saw, so it comes before the toggle.
        if self.screen:
            self.screen.operate(controls, self.inventory)
            self.body.turn(0.0, 0.0)
        else:
            self.body.turn(controls.yaw_delta, controls.pitch_delta)
            if controls.drop:
                self.inventory.take_one(self.inventory.selected)
        if controls.inventory:
            self.inventory.put_away()
            self.screen = None if self.screen else Screen()

    def _mine(self, hit: Hit | None) -> None:
        cell = hit.cell if hit and self.tick >= self._may_mine_at else None
        if cell != self.mining:
            self.mining, self.progress = cell, 0.0
        if hit is None or cell is None:
            return
        self.progress += (1.0 if self.body.on_ground else 0.2) / BLOCKS[hit.block].ticks_to_break
        if self.progress >= 1 - 1e-9:
            self.terrain[cell] = AIR
            if item := drop_of(hit.block):
                self.inventory.add(Stack(item, 1))
            self.mining, self.progress = None, 0.0
            self._may_mine_at = self.tick + 1 + _TICKS_BETWEEN_BREAKS

    def _place(self) -> None:
        hit = self.target()
        if hit is None or self.tick < self._may_place_at:
            return
        room = self.terrain.contains(hit.before) and hit.before not in self.body.cells()
        if room and (item := self.inventory.take_one(self.inventory.selected)):
            self.terrain[hit.before] = item
            self._may_place_at = self.tick + _TICKS_BETWEEN_PLACINGS
