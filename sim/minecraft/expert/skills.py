"""The expert's skills. Each looks at the world as it is now, and returns this step's intent."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.expert import sight
from demoreel.sim.minecraft.expert.hands import Hands, Intent
from demoreel.sim.minecraft.expert.legs import Dig, Errand, Legs, Waypoint, mask_of
from demoreel.sim.minecraft.expert.paths import NEVER, WAYS
from demoreel.sim.minecraft.world.data import (
    BLOCKS,
    BREAK_RATES,
    DAMAGES,
    HEIGHTS,
    ITEMS,
    LAVA,
    SOLID,
    WATER,
    harvests,
)
from demoreel.sim.minecraft.world.exact import chance, cos, sin, wrap
from demoreel.sim.minecraft.world.rays import first_mob, gaze_of, trace
from demoreel.sim.minecraft.world.shortcuts import nearest_station
from demoreel.sim.minecraft.world.state import REACH, STRIKING_REACH, Cell, Entity, Vector
from demoreel.sim.minecraft.world.world import World

_LEVEL_GAZE, _LOOKING_ROUND = 10.0, 30.0  # degrees
_PATIENCE = 300  # After each spell of this many ticks with nothing gained, it changes tactics.


class Skills:
    def __init__(self, world: World, hands: Hands, legs: Legs) -> None:
        self._world, self._hands, self._legs = world, hands, legs
        self._player, self._eye, self._blocks = world.player, world.eye, world.terrain.blocks
        self._angles = (self._player.yaw, self._player.pitch)
        self._items = world.inventory.totals()
        self._tools = tuple(sorted(i for i in self._items if ITEMS[i].tool and hands.can_hold(i)))
        self._frustration = int(world.game.tick - world.game.gained_at) // _PATIENCE

    def has(self, item: int) -> bool:
        return item in self._items

    def nearest(self, kinds: tuple[int, ...], within: float) -> list[Entity]:
        rows = self._world.entities
        found = [
            Entity(*rows[row].item())
            for row, kind in enumerate(rows["kind"].tolist())
            if kind in kinds
        ]
        return sorted((e for e in found if self._distance(e) < within), key=self._distance)

    def sees(self, mob: Entity) -> bool:
        return not trace(self._blocks, self._eye, self._towards(mob), 1.0)[0]

    def fight(self, mob: Entity) -> Intent:
        aimed = first_mob(self._world.entities, self._eye, gaze_of(*self._angles), STRIKING_REACH)
        weapon = max(self._tools, key=DAMAGES.__getitem__, default=None)
        return Intent(sight.angles_to(self._towards(mob)), weapon, attack=aimed != 0)

    def eat(self, food: int) -> Intent:
        aimed = self._world.target()
        if aimed and aimed.cell in self._world.terrain.stations:  # Using would open it.
            return Intent((self._player.yaw + 90, 0.0), food)
        return Intent(item=food, use=True)

    def in_the_air(self) -> Intent | None:
        """Finish a jump before deciding, since what is in reach in mid-air is misleading."""
        player = self._player
        if player.on_ground or player.fluid:
            return None
        return Intent(walk=player.vy > 0 or bool(player.blocked))

    def hunt(self, kinds: tuple[int, ...]) -> Intent:
        player = self._player
        for mob in self.nearest(kinds, math.inf):
            if self._distance(mob) < STRIKING_REACH - 0.4 and self.sees(mob):
                return self.fight(mob)
            is_above_ground = player.y < self._world.terrain.tops[int(mob.x), int(mob.z)] < mob.y
            if abs(mob.y - player.y) < 16 or is_above_ground:
                return self._approach(mob)
        # None is about. Roam the surface, where more will come.
        shares = chance(self._world.game.tick // 2000, "roam", [0, 1])
        x, z = (40 + 110 * shares).astype(int).tolist()
        goal = (x, int(self._world.terrain.land.ground[x, z]) + 1, z)
        return self._go(Errand(goal=goal, within=4)) or Intent()

    def fetch(self, drop: Entity) -> Intent:
        player = self._player
        x, y, z = drop.x - player.x, drop.y - player.y, drop.z - player.z
        is_at_hand = max(abs(x), abs(z)) < 1.35 and -1.1 < y < 2.4
        is_in_flight = drop.timer > 25 and not drop.on_ground
        return Intent() if is_at_hand or is_in_flight else self._approach(drop)

    def mine(self, blocks: tuple[int, ...]) -> Intent:
        aimed, player, intent = self._world.target(), self._player, None
        if aimed and aimed.block in blocks and self._is_fair_game(aimed.cell):
            intent = self._make_for(aimed.cell)
        elif not (self._frustration % 2 or player.fluid):
            intent = self._look_for(blocks)
        return intent or self._go(Errand(blocks)) or self._dig_down() or self._wander()

    def mine_at(self, cell: Cell) -> Intent:
        return self._dig(cell) or self._go_to(cell)

    def attend(self, cell: Cell) -> Intent | None:
        """Go to a table or furnace, and open it. Return None once it is ready to use."""
        world, works_screens = self._world, self._hands.works_screens
        if world.screen and world.screen.cell == cell:
            return None
        if not (world.screen or works_screens) and nearest_station(world, world.terrain[cell]):
            return None
        found, angles = sight.aim(self._blocks, self._eye, self._angles, self._hands.neck, cell)
        if found and works_screens:
            return self._using(angles, sight.hits(self._blocks, self._eye, self._angles, cell))
        # The path's last dig would be the station itself, which is by then in plain view.
        return self._go_to(cell)

    def place(self, item: int) -> Intent:
        """Place an item wherever needs the least turning, or else dig out a place for it."""
        (yaw, pitch), (least_turn, low, high) = self._angles, self._hands.neck
        step = 18.0 if least_turn == 6 else 15.0
        if self._has_room(self._angles):
            return replace(self._using(self._angles, True), item=item)
        if not least_turn:  # Or the angles to try would move with each small turn.
            yaw, pitch = round(yaw / step) * step, round(pitch / step) * step
        for across, down in _TURNS:
            angles = (yaw + across * step, pitch + down * step)
            if max(low, 0) - 1e-3 <= angles[1] <= min(high, 75) + 1e-3 and self._has_room(angles):
                return Intent(angles, item)
        x, y, z = cell_of(self._player)
        walls = [(x + i, y + j, z + k) for j in (1, 0) for i, k in WAYS.tolist()]
        digs = (self._dig(cell) for cell in walls if self._can_dig(cell))
        return next(filter(None, digs), None) or self._wander()

    def _using(self, angles: tuple[float, float], on_target: bool) -> Intent:
        # The turn comes before the use, so it holds still for that.
        return Intent(None if on_target else angles, use=on_target)

    def _has_room(self, angles: tuple[float, float]) -> bool:
        gaze = gaze_of(*angles)
        block, *cell, axis, _ = trace(self._blocks, self._eye, gaze, REACH - 1)
        if not block or tuple(cell) in self._world.terrain.stations:
            return False
        cell[axis] -= 1 if gaze[axis] > 0 else -1
        x, y, z = cell
        return not self._world.terrain[x, y, z] and self._world.has_room((x, y, z))

    def _can_dig(self, cell: Cell) -> bool:
        block = self._world.terrain[cell]
        breaks = bool(SOLID[block]) and BLOCKS[block].hardness >= 0
        return breaks and cell not in self._world.terrain.stations and self._is_fair_game(cell)

    def _is_fair_game(self, cell: Cell) -> bool:
        return sight.is_fair_game(self._blocks, self._eye, cell)

    def _approach(self, entity: Entity) -> Intent:
        beside = Errand(goal=cell_of(entity), within=1)
        return self._go(beside) or self._head(Waypoint(entity.x, entity.z))

    def _go_to(self, cell: Cell) -> Intent:
        return self._go(Errand((self._world.terrain[cell],), cell)) or self._wander()

    def _look_for(self, blocks: tuple[int, ...]) -> Intent | None:
        player = self._player
        feet = (player.x, player.y, player.z)
        cell, in_view = sight.best_in_sight(
            self._blocks, mask_of(blocks), feet, self._eye, self._angles
        )
        intent = None if cell == sight.NOWHERE else self._make_for(cell)
        if intent and not in_view:
            # Always to the right, since a learner could not tell which way is the shorter.
            return Intent((player.yaw + _LOOKING_ROUND, _LEVEL_GAZE))
        return intent

    def _dig_down(self) -> Intent | None:
        """Dig straight down, which is the only way off the top of a pillar."""
        x, y, z = cell_of(self._player)
        return self._dig((x, y - 1, z)) if SOLID[self._world.terrain[x, y - 2, z]] else None

    def _make_for(self, cell: Cell) -> Intent | None:
        """Walk straight up to a block in sight, if that is possible, and break it."""
        player, x, z = self._player, cell[0] + 0.5, cell[2] + 0.5
        feet, digging = (player.x, player.y, player.z), self._dig(cell)
        is_near = math.sqrt((x - player.x) ** 2 + (z - player.z) ** 2) <= sight.CLOSE
        # With coarse turns, each step nearer would mean aiming again.
        if is_near or (digging and self._hands.neck[0]):
            return digging
        height = sight.walk_straight(self._blocks, feet, x, z, sight.CLOSE - 0.5)
        if height < 0 or not -2 <= cell[1] - height <= 3:
            return digging
        offset = (x - self._eye[0], cell[1] + 0.5 - self._eye[1], z - self._eye[2])
        walking = replace(
            self._head(Waypoint(x, z)), angles=sight.angles_to(offset), any_pitch=False
        )
        return replace(walking, item=digging.item, attack=digging.attack) if digging else walking

    def _dig(self, cell: Cell) -> Intent | None:
        """Aim at a block and break it. Return None if the crosshair cannot reach it from here."""
        found, angles = sight.aim(self._blocks, self._eye, self._angles, self._hands.neck, cell)
        if not found:
            return None
        tool = best_tool(self._tools, self._world.terrain[cell])
        return Intent(angles, tool, attack=sight.hits(self._blocks, self._eye, self._angles, cell))

    def _go(self, errand: Errand) -> Intent | None:
        if self._frustration % 4 == 3 and self._world.game.tick % 100 < 15:
            return self._wander()
        digging = _digging_costs(self._tools, self._world.game.break_speed)
        stage = 6 + 5 * (self._frustration % 4)
        move = self._legs.next_move(self._world.terrain, self._player, errand, digging, stage)
        if isinstance(move, Dig):
            x, _, z = cell_of(self._player)
            halfway = Waypoint((x + move.cell[0] + 1) / 2, (z + move.cell[2] + 1) / 2)
            return self._dig(move.cell) or self._head(halfway)
        return self._head(move) if move else None

    def _head(self, head: Waypoint) -> Intent:
        player = self._player
        yaw = sight.angles_to((head.x - player.x, 0.0, head.z - player.z))[0]
        jump = head.climbing or self._step_ahead(yaw) or self._is_stuck()
        pitch = _LEVEL_GAZE if head.open_road else player.pitch
        return Intent(
            (yaw, pitch),
            walk=True,
            jump=jump and bool(player.on_ground),
            any_pitch=not head.open_road,
        )

    def _is_stuck(self) -> bool:
        player = self._player
        return bool(player.blocked) and not (player.vx or player.vz)

    def _step_ahead(self, yaw: float) -> bool:
        player = self._player
        x, y, z = player.x - 0.45 * sin(yaw), cell_of(player)[1], player.z + 0.45 * cos(yaw)
        return not sight.fits(self._blocks, x, y, z, 1) and sight.fits(self._blocks, x, y + 1, z, 2)

    def _wander(self) -> Intent:
        """Walk in a random direction. When the expert is stuck, any change may help."""
        player, aimed = self._player, self._world.target()
        yaw = float(chance(self._world.game.tick // 25, "wander")[0]) * 360
        ahead = (player.x - 1.2 * sin(yaw), player.y, player.z + 1.2 * cos(yaw))
        x, y, z = map(math.floor, ahead)
        below = [self._world.terrain[x, y - depth, z] for depth in range(4)]
        safe = LAVA not in below and any(below)
        buried = aimed is not None and aimed.cell == tuple(map(math.floor, self._eye))
        return Intent(
            (wrap(yaw), _LEVEL_GAZE),
            walk=safe,
            jump=self._step_ahead(yaw),
            attack=buried,
            any_pitch=True,
        )

    def _distance(self, entity: Entity) -> float:
        player = self._player
        return math.sqrt(
            (entity.x - player.x) ** 2 + (entity.y - player.y) ** 2 + (entity.z - player.z) ** 2
        )

    def _towards(self, mob: Entity) -> Vector:
        x, y, z = self._eye
        return mob.x - x, mob.y + 0.65 * float(HEIGHTS[mob.kind]) - y, mob.z - z


_TURNS = sorted(
    ((i, j) for i in range(-12, 12) for j in range(-11, 12)), key=lambda t: abs(t[0]) + abs(t[1])
)


def cell_of(entity: Entity) -> Cell:
    return math.floor(entity.x), math.floor(entity.y + 1e-6), math.floor(entity.z)


@lru_cache(maxsize=1024)
def best_tool(tools: tuple[int, ...], block: int) -> int | None:
    """Return the best tool for a block, or None if a bare hand does as well."""
    best = max((0, *tools), key=lambda item: (harvests(item, block), BREAK_RATES[item, block]))
    return best or None


@lru_cache(maxsize=64)
def _digging_costs(tools: tuple[int, ...], break_speed: float) -> NDArray[np.int64]:
    """Return the ticks that it takes to dig each kind of block, with a few added for aiming."""
    rates = BREAK_RATES[[0, *tools]].max(axis=0) * break_speed
    costs = np.where(rates > 0, np.ceil(1 / np.maximum(rates, 1e-9)) + 8, NEVER).astype(np.int64)
    costs[WATER] = 0
    return costs
