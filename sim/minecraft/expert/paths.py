"""Finds the cheapest way through the blocks, digging where that is quicker than going round.

A place is the cell of the player's feet. A path never digs straight down or up, because Diamond-v0
cannot look that way, and the block underfoot may be the roof of a cave.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import LAVA, WATER
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.state import HEIGHT, SIZE, Blocks, Cell
from demoreel.sim.minecraft.world.terrain import block_at, is_solid

Table = NDArray[np.int64]

NEVER = 10**6  # The cost of what cannot be done. The others are in ticks.
WAYS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
LEVEL, UP, DOWN, SWIM = range(4)
# For each kind of move, the cells to clear in order: whether each is ahead, and how far up.
CLEARINGS = np.array(
    [[(1, 1), (1, 0), (1, 0)], [(0, 2), (1, 2), (1, 1)], [(1, 1), (1, 0), (1, -1)]]
)
_EFFORTS = np.array([5, 10, 7])
_WADING, _DIVING, _BESIDE_LAVA = 25, 80, 150
_SAFE_FALL, _LONGEST_FALL = 3, 14
_HARM = 600  # For each point of health that a fall takes.

_X, _Y, _Z, _COST, _PARENT, _MOVE, _ARRIVED = range(7)
_MOST_NODES, _BUCKETS = 40_000, 2**17


class Maze(NamedTuple):
    blocks: Blocks
    digging: Table  # The cost of each block.
    wanted: NDArray[np.bool_]  # The blocks at which a path ends.


class Room(NamedTuple):
    """The arrays that a search works in."""

    nodes: Table
    heap: Table  # Entry 0 is the count. Each other entry is a cost, with a node in its low bits.
    buckets: NDArray[np.int32]
    path: Table  # Rows of x, y, z and the move that leads there: its way, plus 4 times its kind.


def new_room() -> Room:
    nodes, heap = np.empty((_MOST_NODES, 7), np.int64), np.empty(4 * _MOST_NODES, np.int64)
    return Room(nodes, heap, np.empty(_BUCKETS, np.int32), np.empty((512, 4), np.int64))


@compiled
def remoteness(x: int, y: int, z: int, goal: Cell) -> int:
    """Roughly the steps between two cells, where height takes stairs."""
    rise = abs(y - goal[1])
    return max(abs(x - goal[0]) + abs(z - goal[2]), rise) + rise


@kernel
def leaks(blocks: Blocks, x: int, y: int, z: int) -> bool:
    """Say whether breaking a block would let water in."""
    wet = block_at(blocks, x, y + 1, z) == WATER
    for way in WAYS:
        wet |= block_at(blocks, x + way[0], y, z + way[1]) == WATER
    return wet


@compiled
def search(maze: Maze, starts: Table, goal: Cell, within: int, room: Room) -> int:
    """Run Dijkstra's search to a wanted block, or to `within` the goal.

    Return the path's length, or 0.
    """
    nodes, count = room.nodes, 0
    room.buckets[:], room.heap[0] = -1, 0
    for start in starts:
        count = _offer(room, count, (start[0], start[1], start[2]), start[3], (-1, -1, 0))
    while room.heap[0] and count < _MOST_NODES - 16 and room.heap[0] < len(room.heap) - 16:
        entry = _pop(room.heap)
        at = entry & 0xFFFF
        x, y, z, cost = nodes[at, _X], nodes[at, _Y], nodes[at, _Z], nodes[at, _COST]
        if entry >> 16 > cost:
            continue
        if nodes[at, _ARRIVED] or remoteness(x, y, z, goal) <= within:
            return _retrace(room, at)
        for move in range(4 * SWIM):
            extra, height, arrived = _try(maze, (x, y, z), move)
            if extra < NEVER:
                place = (x + WAYS[move & 3, 0], height, z + WAYS[move & 3, 1])
                count = _offer(room, count, place, cost + extra, (at, move, arrived))
        if block_at(maze.blocks, x, y + 1, z) == WATER and not is_solid(maze.blocks, x, y + 2, z):
            count = _offer(room, count, (x, y + 1, z), cost + _WADING, (at, 4 * SWIM, 0))
    return 0


@kernel
def _try(maze: Maze, place: Cell, move: int) -> tuple[int, int, int]:
    """A move's cost, the height that it ends at, and whether it ends at a wanted block instead."""
    blocks, kind, (x, y, z) = maze.blocks, move >> 2, place
    dx, dz = WAYS[move & 3, 0], WAYS[move & 3, 1]
    if not (0 <= x + dx < SIZE and 0 <= z + dz < SIZE and y < HEIGHT - 1):
        return NEVER, y, 0
    cost, afloat = 0, block_at(blocks, x, y, z) == WATER
    for ahead, rise in CLEARINGS[kind, : 2 if kind == LEVEL else 3]:
        i, j, k = x + dx * ahead, y + rise, z + dz * ahead
        block = block_at(blocks, i, j, k)
        if block:
            if block != WATER and leaks(blocks, i, j, k):
                return NEVER, y, 0
            cost += maze.digging[block] * (12 if afloat else 1)
            if maze.wanted[block]:
                return cost, y, 1
    x, z, height = x + dx, z + dz, y + (kind == UP) - (kind == DOWN)
    while not (is_solid(blocks, x, height - 1, z) or block_at(blocks, x, height, z) == WATER):
        height -= 1
        if kind != DOWN or y - height > _LONGEST_FALL or block_at(blocks, x, height, z) == LAVA:
            return NEVER, y, 0
    cost += _HARM * max(y - height - _SAFE_FALL, 0)
    return cost + _EFFORTS[kind] + _danger(blocks, x, height, z), height, 0


@kernel
def _danger(blocks: Blocks, x: int, y: int, z: int) -> int:
    cost = _WADING * (block_at(blocks, x, y, z) == WATER)
    cost += _DIVING * (block_at(blocks, x, y + 1, z) == WATER)
    for way in WAYS:
        for below in range(3):
            if block_at(blocks, x + way[0], y - below, z + way[1]) == LAVA:
                return cost + _BESIDE_LAVA
    return cost


@kernel
def _offer(room: Room, count: int, place: Cell, cost: int, how: tuple[int, int, int]) -> int:
    """Note a way to a place, unless a cheaper is known. Returns the count of nodes."""
    nodes, (x, y, z), at = room.nodes, place, -1
    if not how[2]:
        bucket = ((x * HEIGHT + y) * SIZE + z) * 2654435761 >> 8 & _BUCKETS - 1
        at = room.buckets[bucket]
        while at >= 0 and (nodes[at, _X], nodes[at, _Y], nodes[at, _Z]) != place:
            bucket = bucket + 1 & _BUCKETS - 1
            at = room.buckets[bucket]
        if at < 0:
            room.buckets[bucket] = count
        elif nodes[at, _COST] <= cost:
            return count
    if at < 0:
        at, count = count, count + 1
    nodes[at, _X], nodes[at, _Y], nodes[at, _Z], nodes[at, _COST] = x, y, z, cost
    nodes[at, _PARENT], nodes[at, _MOVE], nodes[at, _ARRIVED] = how
    _push(room.heap, cost << 16 | at)
    return count


@kernel
def _retrace(room: Room, last: int) -> int:
    """Fills in as much of the path as there is room for, from its start."""
    length, at = 0, last
    while at >= 0:
        length, at = length + 1, room.nodes[at, _PARENT]
    for step in range(length - 1, -1, -1):
        if step < len(room.path):
            node, row = room.nodes[last], room.path[step]
            row[0], row[1], row[2], row[3] = node[_X], node[_Y], node[_Z], node[_MOVE]
        last = room.nodes[last, _PARENT]
    return min(length, len(room.path))


@kernel
def _push(heap: Table, entry: int) -> None:
    heap[0] += 1
    at = heap[0]
    while at > 1 and heap[at >> 1] > entry:
        heap[at], at = heap[at >> 1], at >> 1
    heap[at] = entry


@kernel
def _pop(heap: Table) -> int:
    least, entry, at = heap[1], heap[heap[0]], 1
    heap[0] -= 1
    while 2 * at <= heap[0]:
        child = 2 * at + (2 * at < heap[0] and heap[2 * at + 1] < heap[2 * at])
        if heap[child] >= entry:
            break
        heap[at], at = heap[child], child
    heap[at] = entry
    return int(least)
