import numpy as np
import pytest

from demoreel import Controls
from demoreel.sim import SurvivalEnv
from demoreel.sim.minecraft.world.data import IDS, SOLID, WATER
from demoreel.sim.minecraft.world.rays import trace
from demoreel.sim.minecraft.world.view.camera import SIGHT, camera_of, ray_of
from worlds import flat_env


def seen_after(env, *commands):
    for command in commands:
        env.run_command(command)
    return env.observe()[0]


@pytest.mark.parametrize(
    ("seed", "size"), [(0, (64, 64)), (1, (61, 35)), (2, (3, 50)), (5, (90, 40))]
)
def test_each_pixel_shows_what_a_ray_through_it_meets(seed, size):
    env = SurvivalEnv(width=size[0], height=size[1], depth=True, segmentation=True)
    env.reset(seed=seed)
    world, rng = env.backend.world, np.random.default_rng(seed)
    for yaw, pitch, rise in rng.uniform((-180, -30, 0), (180, 80, 2), (4, 3)):
        script = ("fill ~2 ~-3 ~-2 ~4 ~1 ~2 air", f"tp ~ ~{rise:.2f} ~ {yaw:.2f} {pitch:.2f}")
        seen = seen_after(env, "kill @e[type=!player]", *script)
        camera, wrong = camera_of(world.player, world.game, *size, size[0] / size[1]), 0
        for (row, column), label in np.ndenumerate(seen["segmentation"]):
            ray = ray_of(camera, column, row)
            reach = SIGHT / np.linalg.norm(ray)
            block, *_, depth = trace(world.terrain.blocks, camera.eye, ray, reach)
            right = (
                label == block
                and abs(seen["depth"][row, column] - (depth if block else SIGHT)) < 0.01
            )
            wrong += label != WATER and not right
        assert wrong <= 2  # A ray that grazes an edge may go to either side.


def test_no_pixel_falls_between_faces_even_when_rays_run_along_their_edges():
    env = flat_env(width=65, height=65, segmentation=True)
    seen_after(env, "fill 60 50 60 68 55 68 air", "fill 64 50 66 65 52 67 dirt")
    for yaw in range(0, 360, 45):
        for pitch in (-90, -45, 0, 45, 90):
            labels = seen_after(env, f"tp 64.0 50.38 64.0 {yaw} {pitch}")["segmentation"]
            assert SOLID[labels].all()


def test_mobs_drops_and_water_are_labelled():
    env = flat_env(segmentation=True)
    script = ("summon pig ~1 ~ ~4", "fill ~-3 ~-1 ~2 ~-2 ~-1 ~4 water", "give @s dirt")
    seen_after(env, *script)
    for step in range(5):
        labels = env.step(Controls(drop=not step, pitch_delta=5))[0]["segmentation"]
    names = {env.backend.label_names[label] for label in np.unique(labels)}
    assert names == {"air", "stone", "pig", "water", "item"}


@pytest.mark.parametrize(
    "change",
    [
        "time set night",
        "weather rain",
        "replaceitem entity @s hotbar.8 coal",
        "replaceitem entity @s armor.head iron_helmet",
        "setblock ~ ~1 ~ water",
        "setblock ~9 ~ ~20 dirt",
    ],
)
def test_what_a_player_should_see_shows(change):
    env = flat_env()
    assert (seen_after(env)["rgb"] != seen_after(env, change)["rgb"]).any()


def test_a_screen_shows_its_cursor_and_items():
    env = flat_env()
    frames = [env.step(Controls(inventory=True))[0]["rgb"]]
    frames += [env.step(Controls(cursor_x_delta=0.1))[0]["rgb"]]
    frames += [seen_after(env, "replaceitem entity @s inventory.20 diamond")["rgb"]]
    assert len({frame.tobytes() for frame in frames}) == 3


def test_the_render_size_is_apart_from_the_observations():
    env = flat_env(width=32, height=32, render_size=(160, 90), render_mode="rgb_array")
    assert (seen_after(env)["rgb"].shape, env.render().shape) == ((32, 32, 3), (90, 160, 3))


def test_voxels_are_the_blocks_round_the_feet_and_air_beyond_the_world():
    env = flat_env(voxels=2, frames=False)
    voxels = seen_after(env, "tp 0 60 64", "setblock ~1 ~2 ~-1 dirt")["voxels"]
    expected = np.zeros((5, 5, 5))
    expected[2:, :2], expected[3, 4, 1] = IDS["stone"], IDS["dirt"]
    np.testing.assert_array_equal(voxels, expected)
