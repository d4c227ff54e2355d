import pytest

from demoreel.sim.minecraft.world.world import World
from worlds import flatten


@pytest.fixture
def world():
    return flatten(World(0))
