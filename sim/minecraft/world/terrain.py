"""The blocks of a world: made from a seed, then changed by the player."""

import zlib

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import AIR, BIOMES, FURNACE, SOLID, TABLE
from demoreel.sim.minecraft.world.exact import scrambled
from demoreel.sim.minecraft.world.generation import generate
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.state import CHUNK, HEIGHT, SEA_LEVEL, SIZE, Blocks, Cell, Tops


class Terrain:
    def __init__(self, seed: int) -> None:
        self.blocks = np.empty((SIZE, HEIGHT, SIZE), np.uint8)
        self.land = generate(self.blocks, seed)
        self.tops = np.empty((SIZE, SIZE), np.int16)
        _find_tops(self.blocks, self.tops, 0, SIZE, 0, SIZE)
        self.digest = zlib.crc32(self.blocks.data)
        self.originals: dict[Cell, int] = {}  # What the changed cells held at first.
        self.stations: dict[Cell, int] = {}  # The crafting tables and furnaces.
        # Counts each chunk's changes, so that a view can tell which to mesh again.
        self.revisions = np.ones((SIZE // CHUNK, HEIGHT // CHUNK, SIZE // CHUNK), np.int64)

    def __getitem__(self, cell: Cell) -> int:
        return self.blocks.item(cell) if contains(cell) else AIR

    def __setitem__(self, cell: Cell, block: int) -> None:
        self.originals.setdefault(cell, self[cell])
        # Hashing millions of blocks at each step would cost more than the step.
        self.digest ^= _change(self.blocks, self.tops, self.revisions, *cell, block)
        self.stations.pop(cell, None)
        if block in (TABLE, FURNACE):
            self.stations[cell] = block

    def clearing(self, biome: str | None, x: float = SIZE / 2, z: float = SIZE / 2) -> Cell:
        """The nearest dry, level place under open sky: in that biome, or in any with trees."""
        wanted = [name == biome if biome else name != "desert" for name in BIOMES]
        ground = self.land.ground
        open_land = (self.tops == ground) & (ground > SEA_LEVEL)
        inside = np.array(wanted)[self.land.biomes]
        faults = (
            4 * ~inside + 2 * ~_all_round(open_land, 1) + ~_all_round(inside, 9 if biome else 3)
        )
        across, down = np.ogrid[:SIZE, :SIZE]
        costs: NDArray[np.float64] = (across - x) ** 2 + (down - z) ** 2 + faults * 1e12
        x, z = divmod(int(costs.argmin()), SIZE)
        return x, int(self.tops[x, z]) + 1, z


def _all_round(columns: NDArray[np.bool_], radius: int) -> NDArray[np.bool_]:
    """Return where `columns` is true over the whole square of that radius."""
    for _ in range(2):
        padded = np.pad(columns, ((radius, radius), (0, 0)))
        shifted = [padded[shift : shift + SIZE] for shift in range(2 * radius + 1)]
        columns = np.all(shifted, axis=0).T
    return columns


def contains(cell: Cell) -> bool:
    x, y, z = cell
    return 0 <= x < SIZE and 0 <= y < HEIGHT and 0 <= z < SIZE


@kernel
def block_at(blocks: Blocks, x: int, y: int, z: int) -> int:
    return int(blocks[x, y, z]) if 0 <= x < SIZE and 0 <= y < HEIGHT and 0 <= z < SIZE else AIR


@kernel
def is_solid(blocks: Blocks, x: int, y: int, z: int) -> bool:
    if not (0 <= x < SIZE and y >= 0 and 0 <= z < SIZE):
        return True
    return y < HEIGHT and bool(SOLID[blocks[x, y, z]])


@compiled
def _change(
    blocks: Blocks, tops: Tops, revisions: NDArray[np.int64], x: int, y: int, z: int, block: int
) -> int:
    """Set a block, and return the value to XOR into the terrain's digest."""
    was, blocks[x, y, z] = int(blocks[x, y, z]), block
    _find_tops(blocks, tops, x, x + 1, z, z + 1)
    for i in _chunks_round(x, SIZE):
        for j in _chunks_round(y, HEIGHT):
            for k in _chunks_round(z, SIZE):
                revisions[i, j, k] += 1
    place = ((x * HEIGHT + y) * SIZE + z) << 8
    change: int = scrambled(np.uint64(place + was)) ^ scrambled(np.uint64(place + block))
    return change


@kernel
def _chunks_round(at: int, size: int) -> range:
    return range(max(at - 1, 0) // CHUNK, min(at + 1, size - 1) // CHUNK + 1)


@compiled
def _find_tops(blocks: Blocks, tops: Tops, west: int, east: int, north: int, south: int) -> None:
    for x in range(west, east):
        for z in range(north, south):
            y = HEIGHT - 1
            while y and not blocks[x, y, z]:
                y -= 1
            tops[x, z] = y
