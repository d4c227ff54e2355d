"""Makes a world's blocks from its seed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.sim.minecraft.world.data import AIR, BIOMES, IDS, LAVA, ORES, WATER
from demoreel.sim.minecraft.world.exact import chance, cos, hills, sin
from demoreel.sim.minecraft.world.jit import compiled, kernel
from demoreel.sim.minecraft.world.state import SEA_LEVEL, SIZE, Blocks

_STONE, _BEDROCK, _SAND, _DIRT = (IDS[name] for name in ("stone", "bedrock", "sand", "dirt"))
_REGIONS = 4  # To a side. Each has a biome.
_PLOT = 6  # A plot of this side has at most one plant.
_CAVES, _CAVE_STEPS = 44, 90
_LAVA_LEVEL = 7

Columns = NDArray[Any]  # By x and z.


@dataclass(frozen=True)
class Land:
    biomes: Columns  # Places in BIOMES.
    ground: Columns  # The height of the top block, before plants.


def generate(blocks: Blocks, seed: int) -> Land:
    land = _shape(seed)
    surfaces = np.array(
        [[IDS[name] for name in biome.ground] for biome in BIOMES.values()], np.uint8
    )
    top, below = surfaces[land.biomes].transpose(2, 0, 1).copy()
    top[land.ground <= SEA_LEVEL] = below[land.ground <= SEA_LEVEL] = _SAND
    _lay_strata(blocks, land.ground, top, below)
    _scatter_ores(blocks, seed)
    _dig_caves(blocks, land.ground, chance(seed, "caves", *np.ogrid[:_CAVES, :_CAVE_STEPS, :3]))
    _plant(blocks, land, seed)
    return land


def _shape(seed: int) -> Land:
    # Dealing the biomes out, rather than drawing them, puts every one in every world.
    dealt = chance(seed, "biomes", np.arange(_REGIONS**2)).argsort(kind="stable") % len(BIOMES)
    x, z = (
        axis + 44 * hills(seed, name, SIZE, 28) + 5 * hills(seed, name, SIZE, 4) - 24
        for axis, name in zip(np.ogrid[:SIZE, :SIZE], ("east", "south"), strict=True)
    )
    across, down = (np.clip(at * _REGIONS // SIZE, 0, _REGIONS - 1).astype(int) for at in (x, z))
    biomes = dealt[across * _REGIONS + down]
    relief = _smoothed(np.array([int(biome.relief) for biome in BIOMES.values()])[biomes], 12)
    ranges, knolls = hills(seed, "ranges", SIZE, 30), hills(seed, "knolls", SIZE, 13)
    lakes = np.maximum(hills(seed, "lakes", SIZE, 36) - 0.62, 0)
    rise = relief * (0.75 * ranges * ranges + 0.25 * knolls) + 2 * knolls
    height = SEA_LEVEL + 1 + rise + hills(seed, "bumps", SIZE, 6) - 42 * lakes
    return Land(biomes, np.clip(height, 52, 84).astype(np.int64))


def _smoothed(values: Columns, radius: int) -> Columns:
    """The mean over a square. The sums are of integers, so they are exact."""
    side = 2 * radius + 1
    for _ in range(2):
        sums = np.pad(values, ((radius + 1, radius), (0, 0)), "edge").cumsum(axis=0)
        values = (sums[side:] - sums[:-side]).T
    return values / side**2


def _lay_strata(blocks: Blocks, ground: Columns, top: Columns, below: Columns) -> None:
    lowest = ground.min()
    blocks[:, 0], blocks[:, 1:lowest] = _BEDROCK, _STONE
    blocks[:, lowest:] = AIR
    blocks[:, lowest : SEA_LEVEL + 1] = WATER
    for y in range(lowest, ground.max()):
        blocks[:, y][y < ground] = _STONE
    x, z = np.ogrid[:SIZE, :SIZE]
    surface = np.ravel_multi_index((x, ground, z), blocks.shape)
    for depth, soil in enumerate((top, below, below, below)):
        blocks.put(surface - depth * SIZE, soil)


def _scatter_ores(blocks: Blocks, seed: int) -> None:
    for block, ore in ORES.items():
        veins, (low, high) = np.arange(int(ore.veins * SIZE**2 / 256))[:, None], ore.heights
        middles = chance(seed, "veins", block, veins, np.arange(3)) * (SIZE, high - low, SIZE)
        spread = chance(seed, "ore", block, veins[..., None], *np.ogrid[: ore.size, :3]) - 0.5
        cells = middles[:, None] + np.array([0, low, 0]) + spread * (1 + ore.size / 10)
        x, y, z = np.clip(cells.reshape(-1, 3).astype(int), 0, SIZE - 1).T
        places = np.ravel_multi_index((x, y, z), blocks.shape)
        blocks.put(places[blocks.take(places) == _STONE], block)


@compiled
def _dig_caves(blocks: Blocks, ground: Columns, luck: NDArray[np.float64]) -> None:
    """Each cave is the trail of a worm that wanders."""
    for worm in range(len(luck)):
        x, y, z = luck[worm, 0, 0] * SIZE, 6 + luck[worm, 0, 1] * 58, luck[worm, 0, 2] * SIZE
        heading, slope = luck[worm, 1, 0] * 360, 0.0
        for step in range(2, luck.shape[1]):
            heading += 44 * (luck[worm, step, 0] - 0.5)
            slope = 0.85 * slope + 0.3 * (luck[worm, step, 1] - 0.5)
            x, y, z = x + sin(heading), max(y + slope, 6.0), z + cos(heading)
            radius = 2.1 + 0.5 * sin(step * 14.0) + 0.3 * luck[worm, step, 2]
            _hollow(blocks, ground, x, y, z, radius)


@kernel
def _hollow(blocks: Blocks, ground: Columns, x: float, y: float, z: float, radius: float) -> None:
    for i in range(max(int(x) - 3, 0), min(int(x) + 4, SIZE)):
        for k in range(max(int(z) - 3, 0), min(int(z) + 4, SIZE)):
            # Caves open only onto high ground, so that no lake lies against the air.
            roof = ground[i, k] if ground[i, k] > SEA_LEVEL + 3 else ground[i, k] - 6
            for j in range(max(int(y) - 3, 3), min(int(y) + 3, roof) + 1):
                dx, dy, dz = i + 0.5 - x, j + 0.5 - y, k + 0.5 - z
                if dx * dx + 1.3 * dy * dy + dz * dz < radius * radius:
                    blocks[i, j, k] = LAVA if j <= _LAVA_LEVEL else AIR


def _plant(blocks: Blocks, land: Land, seed: int) -> None:
    corners, biomes = np.arange(2, SIZE - _PLOT, _PLOT), list(BIOMES.values())
    plots = chance(seed, "plants", corners[:, None, None], corners[:, None], np.arange(4))
    for i, row in zip(corners.tolist(), plots.tolist(), strict=True):
        for k, (luck, east, south, tall) in zip(corners.tolist(), row, strict=True):
            x, z = i + int(east * 4), k + int(south * 4)
            y = int(land.ground[x, z]) + 1
            for plant, share in biomes[land.biomes[x, z]].plants.items():
                if 0 <= luck < share and y > SEA_LEVEL + 1 and blocks[x, y - 1, z]:
                    _grow(blocks, x, y, z, plant, tall)
                luck -= share


def _grow(blocks: Blocks, x: int, y: int, z: int, plant: str, tall: float) -> None:
    if plant in IDS:
        blocks[x, y : y + (2 + int(tall * 2) if plant == "cactus" else 1), z] = IDS[plant]
        return
    crown = _SPIRE if plant == "spruce" else _DOME
    height = crown.shape[1] + 1 + int(tall * 2)
    around = blocks[x - 2 : x + 3, y + height + 1 - crown.shape[1] : y + height + 1, z - 2 : z + 3]
    around[crown & (around == AIR)] = IDS[f"{plant}_leaves"]
    blocks[x, y : y + height, z] = IDS[f"{plant}_log"]
    blocks[x, y - 1, z] = _DIRT


def _crown(squared_radii: list[int]) -> NDArray[np.bool_]:
    x, y, z = np.ogrid[-2:3, : len(squared_radii), -2:3]
    return np.asarray(x * x + z * z <= np.array(squared_radii)[y])


_DOME, _SPIRE = _crown([5, 5, 2, 1]), _crown([5, 2, 5, 2, 1, 0])
