"""The fair expert's skills. Each gives the name of this step's action."""

import math

import numpy as np

from demoreel.sim.minecraft.codecs.diamond import TURN
from demoreel.sim.minecraft.expert import sight
from demoreel.sim.minecraft.expert.fair import view
from demoreel.sim.minecraft.expert.legs import mask_of
from demoreel.sim.minecraft.expert.skills import cell_of
from demoreel.sim.minecraft.world.data import BLOWS, HEIGHTS, IDS, LAVA, SOLID, WATER
from demoreel.sim.minecraft.world.exact import cos, sin, wrap
from demoreel.sim.minecraft.world.rays import first_mob, gaze_of, trace
from demoreel.sim.minecraft.world.state import STRIKING_REACH, Cell
from demoreel.sim.minecraft.world.terrain import contains
from demoreel.sim.minecraft.world.world import World

# At these pitches, digging needs no turning: each block in the way comes under the crosshair.
_ROAMING, _TUNNEL, _STAIRS = 15.0, 30.0, 60.0
_STRAIGHT_ENOUGH = 9.0  # degrees
_LONGEST_FALL = 7
_TOUCHING = 1.6  # A mob that is this near is felt, even from behind.
_BEDROCK = IDS["bedrock"]


class Moves:
    def __init__(self, world: World, pitch_limit: tuple[float, float]) -> None:
        self._world, self._terrain, self._player = world, world.terrain, world.player
        self._eye, self._limit = world.eye, pitch_limit
        self._yaw, self._pitch = self._player.yaw, self._player.pitch
        self._heading = round(self._yaw / 90) * 90.0  # The nearest of the world's four directions.
        self._way = round(-sin(self._heading)), round(cos(self._heading))

    def fight(self) -> str | None:
        """Face a hostile mob that is near, and strike it."""
        rows, (x, y, z) = self._world.entities, self._eye
        for row in np.flatnonzero(BLOWS[rows["kind"]]).tolist():
            mob = rows[row]
            middle = mob["y"] + 0.6 * HEIGHTS[mob["kind"]]
            offset = (float(mob["x"] - x), float(middle - y), float(mob["z"] - z))
            if math.hypot(*offset) > STRIKING_REACH:
                continue
            yaw, pitch = sight.angles_to(offset)
            is_felt = math.hypot(offset[0], offset[2]) < _TOUCHING
            is_noticed = is_felt or abs(wrap(yaw - self._yaw)) < view.HALF_VIEW + 10
            if is_noticed and not trace(self._terrain.blocks, self._eye, offset, 1.0)[0]:
                if first_mob(rows, self._eye, gaze_of(self._yaw, self._pitch), STRIKING_REACH):
                    return "attack"
                return self._turn_to(yaw) or self._tilt_to(pitch) or "attack"
        return None

    def mine(self, blocks: tuple[int, ...], within: float) -> str | None:
        """Break one of these blocks, if one is in view and so near."""
        angles, wanted = (self._yaw, self._pitch), mask_of(blocks)
        found, across, down = view.turns_to_hit(
            self._terrain.blocks, wanted, self._eye, angles, self._limit, within
        )
        if not found:
            return None
        turn = self._turn_to(self._yaw + across * TURN)
        return turn or self._tilt_to(self._pitch + down * TURN) or "attack"

    def roam(self, blocks: tuple[int, ...]) -> str:
        """Walk to one of these blocks, or with none in view, straight on."""
        if not contains(self._along(2.0)):
            return "turn_right"
        player, (x, y, z), (dx, dz) = self._player, cell_of(self._player), self._way
        i, _, k = (x + dx, y, z + dz) if self._is_blocked() else self._along(0.6)
        is_step, is_wall = self._is_solid(i, y, k), self._is_solid(i, y + 1, k)
        is_low = self._is_solid(x, y + 2, z) or self._is_solid(i, y + 2, k)
        if player.on_ground and (is_wall or (is_step and is_low)):
            aimed = self._world.target()
            is_aimed = aimed and aimed.cell[1] >= y and math.dist(aimed.cell[::2], (x, z)) < 1.5
            return "attack" if is_aimed else self._tilt_to(_STAIRS) or "turn_right"
        bearing = view.bearing_of(self._terrain.blocks, mask_of(blocks), self._eye, self._yaw)
        if action := self._tilt_to(_ROAMING) or self._turn_to(self._yaw + bearing, 12):
            return action
        return "jump" if player.fluid or is_step else self._walk()

    def dig(self, down: bool) -> str:
        """Dig stairs or a level tunnel, along its heading."""
        if self._player.fluid:
            return self.roam(())
        if tilt := self._tilt_to(_STAIRS if down else _TUNNEL):
            return tilt
        (x, y, z), (dx, dz) = cell_of(self._player), self._way
        y -= down and not self._is_solid(x, y - 1, z)  # It is about to drop onto the next stair.
        down = down and self._terrain[x + dx, y - 1, z + dz] != _BEDROCK
        if self._is_dangerous((x, y, z)):
            return "turn_right"
        if turn := self._turn_to(self._heading, _STRAIGHT_ENOUGH):
            return turn
        if aimed := self._world.target():
            i, j, k = aimed.cell
            ahead = (i - x) * dx + (k - z) * dz
            aside = abs((i + 0.5 - self._player.x) * dz + (k + 0.5 - self._player.z) * dx)
            if 1 <= ahead <= 2 - down and aside < 0.799 and j >= y - down:
                return "attack"
        return self._walk()

    def can_place(self) -> bool:
        aimed = self._world.target()
        return aimed is not None and self._world.has_room(aimed.before)

    def _is_dangerous(self, feet: Cell) -> bool:
        """Whether the open way ahead shows lava, water, a long fall or the edge of the world."""
        (x, y, z), (dx, dz) = feet, self._way
        for ahead in (1, 2):
            i, k = x + ahead * dx, z + ahead * dz
            if not contains((i, y, k)) or self._terrain[i, y + 1, k] in (WATER, LAVA):
                return True
            if self._is_solid(i, y + 1, k):
                return False
            column = (self._terrain[i, y - depth, k] for depth in range(_LONGEST_FALL + 1))
            if next(filter(None, column), LAVA) in (WATER, LAVA):
                return True
        return False

    def _walk(self) -> str:
        """Go forward, or sideways off a corner that its shoulder has caught."""
        if not self._is_blocked():
            return "forward"
        (dx, dz), player = self._way, self._player
        return "left" if (0.5 - player.x % 1) * dz > (0.5 - player.z % 1) * dx else "right"

    def _is_blocked(self) -> bool:
        (dx, dz), player = self._way, self._player
        x, y, z = player.x + 0.03 * dx, cell_of(self._player)[1], player.z + 0.03 * dz
        return bool(player.on_ground) and not sight.fits(self._terrain.blocks, x, y, z, 2)

    def _turn_to(self, yaw: float, near_enough: float = TURN / 2) -> str | None:
        if abs(across := wrap(yaw - self._yaw)) <= near_enough:
            return None
        return "turn_right" if across > 0 else "turn_left"

    def _tilt_to(self, pitch: float) -> str | None:
        down = min(max(pitch, self._limit[0]), self._limit[1]) - self._pitch
        if abs(down) <= TURN / 2 or not self._limit[0] <= self._after(down) <= self._limit[1]:
            return None
        return "turn_down" if down > 0 else "turn_up"

    def _after(self, down: float) -> float:
        return round(self._pitch + math.copysign(TURN, down), 3)

    def _along(self, distance: float) -> Cell:
        """The cell at the height of its feet, so far ahead."""
        player = self._player
        x, z = player.x - distance * sin(self._yaw), player.z + distance * cos(self._yaw)
        return math.floor(x), math.floor(player.y + 1e-6), math.floor(z)

    def _is_solid(self, x: int, y: int, z: int) -> bool:
        return bool(SOLID[self._terrain[x, y, z]])
