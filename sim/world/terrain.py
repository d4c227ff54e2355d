"""The blocks of a world: made from a seed, then changed by the player."""

import hashlib
import struct
from itertools import product

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.world.blocks import AIR, IDS
from demoreel.sim.world.exact import chance, hills

SIZE = 128
HEIGHT = 96
_SHORE = 63  # Ground below this is sand.
_PLOT = 6  # A plot of this side has at most one tree.

Cell = tuple[int, int, int]


class Terrain:
    """`blocks[x, y, z]`, with y up. Walls that cannot be seen stand round it."""

    def __init__(self, seed: int) -> None:
        ground = _ground(seed)
        self.blocks = _strata(ground)
        _plant_trees(self.blocks, ground, seed)
        # The highest block of each column, which shades all below it.
        self.tops = HEIGHT - 1 - (self.blocks[:, ::-1] != AIR).argmax(axis=1)
        self.spawn = _spawn(ground, self.tops)
        self.digest = _digest(self.blocks.tobytes())

    def __getitem__(self, cell: Cell) -> int:
        return int(self.blocks[cell]) if self.contains(cell) else AIR

    def __setitem__(self, cell: Cell, block: int) -> None:
        # Hashing a million blocks at each step would cost more than the step.
        for either in (self[cell], block):
            self.digest ^= _digest(struct.pack("<4i", *cell, either))
        x, _, z = cell
        self.blocks[cell] = block
        self.tops[x, z] = np.flatnonzero(self.blocks[x, :, z])[-1]

    def contains(self, cell: Cell) -> bool:
        x, y, z = cell
        return 0 <= x < SIZE and 0 <= y < HEIGHT and 0 <= z < SIZE

    def is_solid(self, cell: Cell) -> bool:
        return bool(self.blocks[cell]) if self.contains(cell) else not self.contains_column(cell)

    def contains_column(self, cell: Cell) -> bool:
        return 0 <= cell[0] < SIZE and 0 <= cell[2] < SIZE


def _digest(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little")


def _ground(seed: int) -> NDArray[np.int64]:
    """The height of the top block of each column."""
    ranges, knolls = hills(seed, "ranges", SIZE, 40), hills(seed, "knolls", SIZE, 14)
    bumps = hills(seed, "bumps", SIZE, 6)
    return (60 + 14 * ranges * ranges + 5 * knolls + 1.2 * bumps).astype(np.int64)


def _strata(ground: NDArray[np.int64]) -> NDArray[np.uint8]:
    # One column of blocks for each height that the ground can have.
    columns = np.zeros((HEIGHT, HEIGHT), np.uint8)
    for top in range(4, HEIGHT):
        sandy = top < _SHORE
        columns[top, :top] = IDS["stone"]
        columns[top, top - 3 : top] = IDS["sand" if sandy else "dirt"]
        columns[top, top] = IDS["sand" if sandy else "grass_block"]
    columns[:, 0] = IDS["bedrock"]
    return np.ascontiguousarray(columns[ground].transpose(0, 2, 1))


def _plant_trees(blocks: NDArray[np.uint8], ground: NDArray[np.int64], seed: int) -> None:
    corners = np.arange(2, SIZE - _PLOT, _PLOT)
    luck, east, south, tall, birch = (
        chance(seed, purpose, corners[:, None], corners)
        for purpose in ("tree", "east", "south", "tall", "birch")
    )
    density = 0.12 + 0.45 * hills(seed, "forest", len(corners), 4)
    for i, j in np.argwhere(luck < density):
        x, z = corners[i] + int(east[i, j] * 4), corners[j] + int(south[i, j] * 4)
        if ground[x, z] >= _SHORE:
            wood = "birch" if birch[i, j] < 0.25 else "oak"
            _grow(blocks, (x, ground[x, z] + 1, z), 5 + int(tall[i, j] * 2), wood)


def _grow(blocks: NDArray[np.uint8], foot: Cell, height: int, wood: str) -> None:
    x, y, z = foot
    crown = blocks[x - 2 : x + 3, y + height - 3 : y + height + 1, z - 2 : z + 3]
    crown[_CROWN & (crown == AIR)] = IDS[f"{wood}_leaves"]
    blocks[x, y : y + height, z] = IDS[f"{wood}_log"]
    blocks[x, y - 1, z] = IDS["dirt"]


def _crown() -> NDArray[np.bool_]:
    x, y, z = np.ogrid[-2:3, :4, -2:3]
    return np.asarray(x * x + z * z <= np.array([5, 5, 2, 1])[y])


_CROWN = _crown()


def _spawn(ground: NDArray[np.int64], tops: NDArray[np.int64]) -> Cell:
    """The nearest place to the middle that has open sky round it."""
    middle = SIZE // 2
    for dx, dz in sorted(product(range(-12, 13), repeat=2), key=lambda d: d[0] ** 2 + d[1] ** 2):
        x, z = middle + dx, middle + dz
        if (tops == ground)[x - 1 : x + 2, z - 1 : z + 2].all():
            break
    return x, int(tops[x, z]) + 1, z
