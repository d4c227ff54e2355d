import numpy as np
import pytest

from demoreel.sim.minecraft.world.data import AIR, BIOMES, IDS, ORES, SOLID, TAGS
from demoreel.sim.minecraft.world.world import World

SEEDS = (0, 1, 2, 2**64 - 1)


def test_seeds_give_different_worlds():
    assert len({World(seed).terrain.digest for seed in SEEDS}) == len(SEEDS)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_world_has_trees_water_caves_and_ores_by_depth(seed):
    terrain = World(seed).terrain
    blocks = terrain.blocks
    assert np.isin(blocks, TAGS["log"]).sum() > 300
    assert (blocks == IDS["water"]).sum() > 300
    assert (blocks[:, 15:50] == AIR).sum() > 3000
    assert (blocks[:, 0] == IDS["bedrock"]).all()
    for ore in (IDS[f"{name}_ore"] for name in ("coal", "iron", "gold", "diamond")):
        heights = np.nonzero(blocks == ore)[1]
        assert len(heights) > 100
        assert heights.max() <= ORES[ore].heights[1] + 3


@pytest.mark.parametrize("biome", BIOMES)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_player_starts_on_dry_ground_in_the_biome_asked_for(seed, biome):
    world = World(seed, biome)
    x, y, z = (int(n) for n in (world.player.x, world.player.y, world.player.z))
    assert list(BIOMES)[world.terrain.land.biomes[x, z]] == biome
    assert SOLID[world.terrain[x, y - 1, z]]
    assert not world.terrain.blocks[x, y:, z].any()
