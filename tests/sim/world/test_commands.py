import pytest
from hypothesis import given
from hypothesis import strategies as st

from demoreel import InputError
from demoreel.sim.minecraft.world.data import IDS, KIND_NAMES
from demoreel.sim.minecraft.world.inventory import Stack
from demoreel.sim.minecraft.world.world import World
from worlds import feet, hold, items, run


def kinds(world):
    return sorted(KIND_NAMES[kind] for kind in world.entities["kind"] if kind)


def test_give_replaceitem_and_clear(world):
    run(world, "/give @p minecraft:oak_log 70", "/give @s diamond_sword")
    run(world, "/replaceitem entity @s inventory.0 minecraft:coal 9")
    run(world, "/item replace entity @s armor.head with iron_helmet", "/clear @s oak_log 66")
    assert items(world) == {"oak_log": 4, "diamond_sword": 1, "coal": 9, "iron_helmet": 1}
    assert (world.inventory.slots[9], world.game.armour) == (Stack(IDS["coal"], 9), 2)
    run(world, "/clear")
    assert (items(world), world.game.armour) == ({}, 0)


def test_summon_and_kill(world):
    run(world, "/execute as @p at @s run summon minecraft:pig ~2 ~ ~-3", "summon cow", "summon cow")
    assert (world.entities[1]["x"], world.entities[1]["z"]) == (66.5, 61.5)
    run(world, "/kill @e[type=cow]")
    assert kinds(world) == ["pig", "player"]
    run(world, "/kill @e[type=!player]")
    assert (kinds(world), world.player.health) == (["player"], 20)


def test_tp_setblock_and_fill(world):
    run(world, "/tp @s 10 ~5 20.25 ~90 -10", "/setblock ~ ~-1 ~ gold_block")
    assert (feet(world), world.player.yaw, world.player.pitch) == ((10.5, 65, 20.25), 90, -10)
    run(world, "/fill ~1 ~-1 ~1 ~-1 ~-1 ~-1 dirt keep")
    assert world.terrain[10, 64, 20] == IDS["gold_block"]
    assert (world.terrain.blocks == IDS["dirt"]).sum() == 8


def test_time_and_weather(world):
    run(world, "/time set night", "/time add 12000", "/weather rain 10")
    assert (world.game.time, world.game.raining) == (1000, 1)
    hold(world, 10)
    assert not world.game.raining


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("/gve @s dirt", "command 'gve'.*give"),
        ("/give @s diamnd", "item 'diamnd'.*diamond"),
        ("/give @s bedrock", "item 'bedrock'"),
        ("/give Alex dirt", "@s in place of 'Alex'"),
        ("/give @s dirt -1", "'-1' must be a count"),
        ("/give @s iron_sword{Damage:3}", "takes no data"),
        ("/summon creeper", "mob 'creeper'"),
        ("/setblock ~ ~ ~ torch", "block 'torch'"),
        ("/fill 0 60 0 500 60 3 dirt", "outside the world"),
        ("/fill 0 0 0 191 95 191 dirt", "the most is 32,768"),
        ("/tp @s ~ nan ~", "'nan' must be a coordinate"),
        ("/replaceitem entity @s hotbar.9 dirt", "slot 'hotbar.9'"),
        ("/weather snow", "weather 'snow'"),
        ("/time set day please", "'please'"),
        ("", "a command"),
        (None, "A command is text"),
    ],
)
def test_a_bad_command_is_refused_by_name_and_changes_nothing(world, command, named):
    before = world.state_hash()
    with pytest.raises(InputError, match=named):
        run(world, command)
    assert world.state_hash() == before


WORDS = (
    "@s @e dirt furnace air zombie log 0 3 95 191 ~ ~-1 ~.5 set step entity hotbar.0 rain plains"
)
VERBS = (
    "give replaceitem clear summon tp teleportbiome setblock fill time kill tick craft smelt place"
)


@given(
    st.lists(st.tuples(*[st.sampled_from(VERBS.split()), st.lists(st.sampled_from(WORDS.split()))]))
)
def test_any_command_runs_or_leaves_the_world_as_it_was(script):
    world = World(0)
    for verb, words in script:
        before = world.state_hash()
        try:
            run(world, " ".join([verb, *words]))
        except InputError:
            assert world.state_hash() == before
        hold(world, 2, attack=True)


def test_a_mob_is_summoned_out_of_the_ground_and_within_the_world(world):
    run(world, "summon cow ~-500 ~-9 ~")
    assert world.entities[["x", "y", "z"]][1].item() == (0.9, 60, 64.5)
