"""Turns a path into the next thing to do: dig this block, or walk to that point."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from demoreel.sim.minecraft.expert import paths, sight
from demoreel.sim.minecraft.world.data import SOLID, WATER
from demoreel.sim.minecraft.world.state import Cell, Entity
from demoreel.sim.minecraft.world.terrain import Terrain

_LOOK_AHEAD = 6
_WAYS = paths.WAYS.tolist()
_CLEARINGS: list[list[list[int]]] = [*paths.CLEARINGS.tolist(), []]  # Swimming clears nothing.


@dataclass(frozen=True)
class Dig:
    cell: Cell


@dataclass(frozen=True)
class Waypoint:
    x: float
    z: float
    climbing: bool = False
    open_road: bool = False  # There is nothing to dig for a while.


@dataclass(frozen=True)
class Errand:
    """A destination: any wanted block, or any place `within` that many steps of a goal."""

    wanted: tuple[int, ...] = ()
    goal: Cell | None = None
    within: int = -1


class Legs:
    """Follows the cheapest path.

    A step along it shortens the next path, so the player never dithers.
    """

    def __init__(self) -> None:
        self._room = paths.new_room()
        self._known: LRUCache[object, list[list[int]]] = LRUCache(64)  # This only saves time.

    def next_move(
        self,
        terrain: Terrain,
        player: Entity,
        errand: Errand,
        digging: NDArray[np.int64],
        stage: int,
    ) -> Dig | Waypoint | None:
        """Return the next move, or None if there is no path or the player has arrived.

        To keep the search small, a remote goal is approached `stage` steps at a time.
        """
        starts = _footholds(terrain, player)
        key = (terrain.digest, starts, errand, digging.tobytes(), stage)
        if key not in self._known:
            self._known[key] = self._search(terrain, starts, errand, digging, stage)
        path = self._known[key]
        if not path:
            return None
        x, y, z, _ = path[0]
        in_column = (x, z) == (math.floor(player.x), math.floor(player.z))
        on_a_ledge = player.on_ground and y < math.floor(player.y + 1e-6)
        clear = [_in_the_way(terrain, *pair) is None for pair in pairwise(path[: _LOOK_AHEAD + 1])]
        reach = (*clear, False).index(False)
        feet = (player.x, player.y, player.z)
        for i, j, k, _ in () if player.fluid else path[reach:1:-1]:
            if sight.walk_straight(terrain.blocks, feet, i + 0.5, k + 0.5, 0.0) == j:
                return Waypoint(i + 0.5, k + 0.5, open_road=reach == _LOOK_AHEAD)
        if on_a_ledge or not in_column:
            return Waypoint(x + 0.5, z + 0.5)
        if len(path) == 1:
            return None
        if cell := _in_the_way(terrain, path[0], path[1]):
            return Dig(cell)
        return Waypoint(path[1][0] + 0.5, path[1][2] + 0.5, climbing=path[1][1] > y)

    def _search(
        self,
        terrain: Terrain,
        starts: tuple[tuple[int, ...], ...],
        errand: Errand,
        digging: NDArray[np.int64],
        stage: int,
    ) -> list[list[int]]:
        wanted, (x, y, z, _) = mask_of(errand.wanted), starts[0]
        goal = errand.goal or sight.nearest_wanted(terrain.blocks, wanted, (x, y, z))
        if goal == sight.NOWHERE:
            return []
        maze = paths.Maze(terrain.blocks, digging, wanted)
        remoteness = paths.remoteness(x, y, z, goal)
        # The stages are fixed rings round the goal, so that one search agrees with the last.
        ring, length = max((remoteness // stage - 1) * stage, 3), 0
        for within in (errand.within, ring)[remoteness > 4 * stage :]:
            length = length or paths.search(maze, np.array(starts), goal, within, self._room)
        path: list[list[int]] = self._room.path[:length].tolist()
        return path


def mask_of(blocks: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.zeros(len(SOLID), bool)
    mask[list(blocks)] = True
    return mask


def _footholds(terrain: Terrain, player: Entity) -> tuple[tuple[int, ...], ...]:
    """Return the cells that the player stands on or is about to land on, each with its cost."""
    x, y, z = math.floor(player.x), math.floor(player.y + 1e-6), math.floor(player.z)
    floor = y
    while floor > 1 and not SOLID[terrain[x, floor - 1, z]] and terrain[x, floor, z] != WATER:
        floor -= 1
    if floor == y:
        return ((x, y, z, 0),)
    edges = {
        (math.floor(player.x + i), math.floor(player.z + k))
        for i in (-0.299, 0.299)
        for k in (-0.299, 0.299)
    }
    ledges = [(i, y, k, 2) for i, k in sorted(edges) if SOLID[terrain[i, y - 1, k]]]
    return (*ledges, (x, floor, z, 2 if y - floor <= 3 else 500))


def _in_the_way(terrain: Terrain, here: list[int], there: list[int]) -> Cell | None:
    (x, y, z, _), (kind, way) = here, divmod(there[3], 4)
    dx, dz = _WAYS[way]
    cells = ((x + dx * ahead, y + rise, z + dz * ahead) for ahead, rise in _CLEARINGS[kind])
    return next((cell for cell in cells if SOLID[terrain[cell]]), None)
