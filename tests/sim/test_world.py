import numpy as np
import pytest

from demoreel import Controls
from demoreel.sim import SurvivalEnv
from demoreel.sim.world import exact
from demoreel.sim.world.blocks import AIR, IDS, LOGS
from demoreel.sim.world.inventory import Stack
from demoreel.sim.world.world import World


@pytest.fixture
def world():
    """Flat stone, with the player at (64.5, 60, 64.5) facing +z."""
    world = World(0)
    world.terrain.blocks[:, :60], world.terrain.blocks[:, 60:] = IDS["stone"], AIR
    world.body.position, world.body.yaw = [64.5, 60.0, 64.5], 0.0
    world.step(Controls(), 2)
    return world


@pytest.mark.parametrize(
    ("gait", "speed"), [({}, 4.317), ({"sprint": True}, 5.612), ({"sneak": True}, 1.295)]
)
def test_speeds_are_minecrafts(world, gait, speed):
    world.step(Controls(move_z=1, **gait), 20)
    start = world.body.position[2]
    world.step(Controls(move_z=1, **gait), 20)
    assert world.body.position[2] - start == pytest.approx(speed, abs=0.01)


def test_a_jump_climbs_one_block_but_not_two(world):
    world.terrain.blocks[:, 60, 66:] = world.terrain.blocks[:, 61:63, 70:] = IDS["dirt"]
    world.step(Controls(move_z=1, jump=True), 100)
    world.step(Controls(), 20)
    assert world.body.position == pytest.approx([64.5, 61, 69.7])


def test_a_fall_hurts_beyond_three_blocks_and_sneaking_prevents_it(world):
    world.terrain.blocks[:, 50:, 66:] = AIR
    world.step(Controls(move_z=1, sneak=True), 100)
    assert world.body.position[1] == 60
    world.step(Controls(move_z=1), 60)
    assert world.health == 13


def test_a_log_takes_three_seconds_and_can_be_placed_again(world):
    world.terrain[64, 61, 67] = IDS["oak_log"]
    world.step(Controls(attack=True), 59)
    assert not world.inventory.totals()
    world.step(Controls(attack=True), 1)
    assert world.inventory.slots[0] == Stack(IDS["oak_log"], 1)
    world.step(Controls(use=True, pitch_delta=45), 1)
    assert (world.terrain[64, 60, 66], world.inventory.totals()) == (IDS["oak_log"], {})


def test_the_cursor_moves_items_between_slots(world):
    world.inventory.slots[4] = Stack(IDS["dirt"], 5)
    world.step(Controls(inventory=True), 1)
    world.step(Controls(cursor_y_delta=0.16, secondary_click=True), 1)
    world.step(Controls(cursor_x_delta=0.1, primary_click=True), 1)
    assert [stack.size for stack in world.inventory.slots[4:6]] == [2, 3]


def test_seeds_give_different_forests():
    worlds = [World(seed) for seed in (0, 1, 2**64 - 1)]
    assert len({world.state_hash() for world in worlds}) == 3
    assert all(np.isin(world.terrain.blocks, LOGS).sum() > 100 for world in worlds)


def test_the_state_does_not_depend_on_the_size_rendered():
    envs = [SurvivalEnv(width=1, height=1), SurvivalEnv(width=97, height=33)]
    for env in envs:
        env.reset(seed=3)
        env.action_space.seed(0)
        for _ in range(200):
            assert env.step(env.action_space.sample())[0] in env.observation_space
    assert envs[0].state_hash() == envs[1].state_hash()


def test_our_own_trigonometry_is_accurate():
    angles = np.linspace(-720, 720, 999)
    np.testing.assert_allclose([*map(exact.sin, angles)], np.sin(np.radians(angles)), atol=1e-14)
    np.testing.assert_allclose([*map(exact.tanh, angles / 50)], np.tanh(angles / 50), atol=1e-8)
