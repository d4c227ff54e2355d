import pytest

from demoreel.sim.minecraft.world.data import AIR, IDS
from worlds import hold, items, run


def ticks_to_break(world, block):
    run(world, f"setblock 64 61 66 {block}")
    for tick in range(1, 400):
        hold(world, 1, attack=True)
        if world.terrain[64, 61, 66] == AIR:
            hold(world, 10)
            return tick
    return None


@pytest.mark.parametrize(
    ("block", "tool", "ticks", "drop"),
    [
        ("oak_log", None, 60, "oak_log"),
        ("oak_log", "wooden_axe", 30, "oak_log"),
        ("grass_block", None, 18, "dirt"),
        ("stone", None, 150, None),
        ("stone", "wooden_pickaxe", 23, "cobblestone"),
        ("stone", "diamond_pickaxe", 6, "cobblestone"),
        ("iron_ore", "wooden_pickaxe", 150, None),
        ("iron_ore", "stone_pickaxe", 23, "iron_ore"),
        ("diamond_ore", "stone_pickaxe", 75, None),
        ("diamond_ore", "iron_pickaxe", 15, "diamond"),
        ("obsidian", "diamond_pickaxe", 188, "obsidian"),
        ("bedrock", "diamond_pickaxe", None, None),
    ],
)
def test_breaking_takes_minecrafts_time_and_tool(world, block, tool, ticks, drop):
    if tool:
        run(world, f"give @s {tool}")
    assert ticks_to_break(world, block) == ticks
    assert items(world).keys() == {tool, drop} - {None}


def test_letting_go_loses_the_progress(world):
    run(world, "setblock 64 61 66 oak_log")
    for _ in range(3):
        hold(world, 59, attack=True)
        hold(world, 1)
    assert world.terrain[64, 61, 66] == IDS["oak_log"]


def test_a_block_goes_against_the_face_aimed_at_but_not_into_the_player(world):
    run(world, "give @s dirt 2")
    hold(world, 8, use=True, pitch_delta=90)
    assert items(world) == {"dirt": 2}
    hold(world, 1, use=True, pitch_delta=-45)
    assert (world.terrain[64, 60, 66], items(world)) == (IDS["dirt"], {"dirt": 1})


def test_a_player_can_build_a_pillar_under_themselves(world):
    run(world, "give @s dirt 5")
    hold(world, 100, use=True, jump=True, pitch_delta=90)
    hold(world, 20)
    assert (world.player.y, items(world)) == (65, {})


def test_a_dropped_item_lies_there_until_it_is_walked_over(world):
    run(world, "replaceitem entity @s hotbar.3 coal 2")
    hold(world, 80, hotbar_slot=3, drop=True)
    assert items(world) == {"coal": 1}
    hold(world, 30, move_z=1)
    assert items(world) == {"coal": 2}


def test_what_does_not_fit_stays_in_the_world(world):
    run(world, "give @s dirt 2304")
    ticks_to_break(world, "oak_log")
    assert "oak_log" not in items(world)
    run(world, "clear @s dirt 64", "tick step 5")
    assert items(world)["oak_log"] == 1
