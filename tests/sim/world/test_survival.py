import numpy as np
import pytest

from demoreel.sim.minecraft.world.data import BLOWS, KIND_NAMES
from demoreel.sim.minecraft.world.world import World
from worlds import hold, items, run


def count(world, name):
    return np.count_nonzero(world.entities["kind"] == KIND_NAMES.index(name))


def test_effort_makes_hunger_which_stops_sprinting_and_then_kills(world):
    run(world, "tp 96 60 96")
    while world.game.food > 6:
        hold(world, 10, move_z=1, sprint=True, jump=True, yaw_delta=45)
    run(world, "tp 96 60 96 0 0", "tick step 20")
    hold(world, 20, move_z=1, sprint=True)
    assert world.player.z - 96.5 < 4.317
    world.game.food = 0
    hold(world, 20 * 80)
    assert world.player.health == 0


def test_eating_takes_a_while_and_a_full_stomach_heals(world):
    run(world, "give @s cooked_beef 3")
    world.game.food, world.player.health = 12, 10
    hold(world, 31, use=True)
    assert world.game.food == 12
    hold(world, 60, use=True)
    assert (world.game.food, items(world)) == (20, {"cooked_beef": 2})
    hold(world, 160)
    assert world.player.health == 12


def test_the_dead_do_nothing(world):
    run(world, "give @s dirt", "kill @s")
    before = world.entities.item(0)
    hold(world, 20, move_z=1, yaw_delta=10, drop=True, inventory=True)
    assert (world.entities.item(0), items(world), world.screen) == (before, {"dirt": 1}, None)


@pytest.mark.parametrize(
    ("weapon", "blows"), [("stick", 10), ("wooden_sword", 3), ("iron_sword", 2)]
)
def test_a_cow_dies_of_so_many_blows_and_leaves_beef(world, weapon, blows):
    run(world, f"give @s {weapon}", "summon cow", "tp 64 60 64 0 25")
    cow = world.entities[1]
    for _ in range(blows):
        assert count(world, "cow") == 1
        cow["x"], cow["z"] = 64.5, 66.5  # It runs away.
        hold(world, 10, attack=True)
    assert (count(world, "cow"), items(world)["beef"], world.game.experience) == (0, 2, 2)


@pytest.mark.parametrize(("armour", "lost"), [("air", 3), ("diamond_chestplate", 3 * 0.68)])
def test_a_zombie_comes_and_strikes_and_armour_softens_it(world, armour, lost):
    run(world, "time set night", "summon zombie 64 60 72")
    run(world, f"replaceitem entity @s armor.chest {armour}")
    for _ in range(200):
        hold(world, 1)
        if world.player.hurt:
            break
    assert 20 - world.player.health == pytest.approx(lost)


@pytest.mark.parametrize(("weather", "left"), [("clear", 0), ("rain", 1)])
def test_sunshine_burns_a_zombie(world, weather, left):
    run(world, "time set noon", f"weather {weather}", "summon zombie 64 60 100", "tick step 500")
    assert count(world, "zombie") == left


@pytest.mark.parametrize(("difficulty", "come"), [("normal", True), ("peaceful", False)])
def test_hostile_mobs_come_by_night(world, difficulty, come):
    run(world, f"difficulty {difficulty}", "tick step 400")
    assert not BLOWS[world.entities["kind"]].any()
    run(world, "time set midnight", "tick step 400")
    assert BLOWS[world.entities["kind"]].any() == come


def test_the_weather_turns_by_itself():
    world = World(3)
    run(world, "difficulty peaceful")
    rain = [(hold(world, 1000), world.game.raining)[1] for _ in range(60)]
    assert 0 < sum(rain) < 30
