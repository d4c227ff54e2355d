import pytest

from worlds import feet, hold, run


@pytest.mark.parametrize(
    ("gait", "speed"), [({}, 4.317), ({"sprint": True}, 5.612), ({"sneak": True}, 1.295)]
)
def test_speeds_are_minecrafts(world, gait, speed):
    hold(world, 20, move_z=1, **gait)
    start = world.player.z
    hold(world, 20, move_z=1, **gait)
    assert world.player.z - start == pytest.approx(speed, abs=0.01)


def test_right_is_right(world):
    hold(world, 20, move_x=1)
    strafed = world.player.x - 64.5
    run(world, "tp 64 60 64", "tick step 2")
    hold(world, 20, yaw_delta=90, move_z=1)
    assert world.player.x - 64.5 == pytest.approx(strafed)
    assert strafed < -3


def test_a_jump_is_as_high_as_minecrafts(world):
    heights = [(hold(world, 1, jump=tick == 0), world.player.y)[1] for tick in range(14)]
    assert max(heights) - 60 == pytest.approx(1.2522, abs=1e-4)
    assert heights.index(60) == 11


def test_a_jump_climbs_one_block_but_not_two(world):
    run(world, "fill 60 60 66 68 60 75 dirt", "fill 60 61 70 68 62 75 dirt")
    hold(world, 100, move_z=1, jump=True)
    hold(world, 20)
    assert feet(world) == pytest.approx((64.5, 61, 69.7))


def test_a_fall_hurts_beyond_three_blocks_and_sneaking_prevents_it(world):
    run(world, "fill 60 50 66 68 59 90 air")
    hold(world, 100, move_z=1, sneak=True)
    assert world.player.y == 60
    hold(world, 40, move_z=1)
    assert world.player.health == 13


def test_water_breaks_a_fall_and_jumping_swims_up_and_out(world):
    run(world, "fill 62 50 62 66 59 66 water", "tp 64 80 64")
    hold(world, 100)
    assert (world.player.health, world.player.y) == (20, 50)
    hold(world, 150, jump=True, move_z=1)
    assert world.player.y >= 60
    assert world.player.z > 67


def test_air_lasts_fifteen_seconds_and_then_the_player_drowns(world):
    run(world, "fill 62 50 62 66 59 66 water", "tp 64 50 64")
    hold(world, 300)
    assert (world.game.air, world.player.health) == (0, 20)
    hold(world, 40)
    assert world.player.health == 16


def test_lava_burns_until_water_puts_it_out(world):
    run(world, "setblock 64 60 64 lava", "tick step 1", "setblock 64 60 64 air")
    assert world.player.health == 16
    hold(world, 45)
    assert world.player.health == 14
    run(world, "setblock 64 60 64 water", "tick step 60")
    assert (world.player.fire, world.player.health) == (0, 15)


@pytest.mark.parametrize("yaw", [0, 90, 180, 270])
def test_nobody_leaves_the_world(world, yaw):
    hold(world, 800, yaw_delta=yaw, move_z=1, sprint=True)
    assert min(world.player.x, world.player.z, 192 - world.player.x, 192 - world.player.z) == (
        pytest.approx(0.3)
    )


def test_the_pitch_stops_and_the_yaw_wraps(world):
    hold(world, 1, yaw_delta=550, pitch_delta=-200)
    assert (world.player.yaw, world.player.pitch) == (-170, -90)
