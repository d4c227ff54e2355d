import gymnasium as gym
import numpy as np
import pytest

from demoreel import Controls
from demoreel.sim.minecraft.envs.viewing import joined_to
from machine import python

CLEARING = ["/tp 96.5 85 96.5 0 0", "/fill 90 84 90 102 84 104 stone"]


def world(*commands, **arguments):
    env = gym.make("demoreel/Survival-v0", frame_skip=1, **arguments).unwrapped
    return env, env.reset(seed=0, options={"commands": [*CLEARING, *commands]})[0]


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ({}, (384, 384, 3)),
        ({"width": 128, "height": 64}, (256, 512, 3)),
        ({"render_size": (64, 16)}, (128, 512, 3)),
    ],
)
def test_the_players_picture_is_the_observations_view_made_large(arguments, shape):
    env, observation = world(**arguments)
    picture, small = env.player_view(512, 384).picture, observation["rgb"]
    assert picture.shape == shape
    blocks = picture.reshape(len(small), -1, small.shape[1], shape[1] // small.shape[1], 3)
    assert np.abs(blocks.mean((1, 3)) - small).mean() < 12


def test_looking_changes_no_later_observation():
    (looked_at, _), (left_alone, _) = world(depth=True), world(depth=True)
    for size in (100, 200, 300, 400):
        looked_at.player_view(size, size)
    looked_at.object_at(0.5, 0.9)
    np.testing.assert_equal(*(env.step(Controls(move_z=1)) for env in (looked_at, left_alone)))


def test_a_mask_covers_one_object_and_not_its_twin():
    pillars = ("/fill 96 85 100 96 86 100 pumpkin", "/fill 98 85 100 98 86 100 pumpkin")
    env, observation = world(*pillars, segmentation=True)
    for size in (100, 200, 300, 400):
        env.player_view(size, size)
    name, mask = env.object_at(0.5, 0.55)
    pumpkins = observation["segmentation"] == env.backend.label_names.index("pumpkin")
    assert name == "pumpkin"
    assert pumpkins[:, :50].any()
    np.testing.assert_array_equal(mask, pumpkins & (np.arange(128) >= 50))


def test_the_sky_and_a_screen_hold_no_object():
    env, _ = world()
    assert env.object_at(0.5, 0) is None
    assert env.object_at(1, 1)[0] == "stone"
    env.step(Controls(inventory=True))
    assert env.player_view(16, 16).in_screen
    assert env.object_at(1, 1) is None


def test_things_that_overlap_are_told_apart_by_depth():
    depth = np.float32([[3, 3.5, 9, 9]] * 2)
    assert joined_to((0, 0), np.ones((2, 4), bool), depth).tolist() == [[1, 1, 0, 0]] * 2


def test_nothing_is_left_to_compile_once_a_player_has_a_picture():
    python(
        """
import gc, numba, golden
from demoreel.sim import SurvivalEnv

def compiled():
    functions = (f for f in gc.get_objects() if isinstance(f, numba.core.dispatcher.Dispatcher))
    return {(f.__name__, str(types)) for f in functions for types in f.signatures}

env = SurvivalEnv()
env.reset(seed=1)
env.player_view(200, 200)
before = compiled()
golden.digests(width=64, height=48)
assert compiled() == before, compiled() - before
"""
    )
