import pytest
from hypothesis import given
from hypothesis import strategies as st

from demoreel.sim.minecraft.world.crafting import FUEL, INPUT, OUTPUT, crafted_from
from demoreel.sim.minecraft.world.data import DROP, IDS, NAMES, RECIPES
from demoreel.sim.minecraft.world.inventory import ARMOUR, CARRIED, GRID, Stack
from demoreel.sim.minecraft.world.layouts import LAYOUTS, slot_at
from demoreel.sim.minecraft.world.world import World
from worlds import click, flatten, hold, items, run


def open_station(world, block):
    run(world, f"setblock 64 61 66 {block}")
    hold(world, 1, use=True)
    assert world.screen.kind == block


def test_clicks_take_split_put_down_and_swap(world):
    run(world, "give @s dirt 5", "give @s coal 2")
    hold(world, 1, inventory=True)
    click(world, 0, secondary_click=True)
    click(world, 20, secondary_click=True)
    click(world, 1)
    slots = [world.inventory.slots[place] for place in (0, 20, 1, CARRIED)]
    assert [(NAMES[item], size) for item, size in slots] == [
        ("dirt", 2), ("dirt", 1), ("dirt", 2), ("coal", 2)
    ]  # fmt: skip


def test_an_open_screen_takes_the_keys_and_the_mouse(world):
    hold(world, 1, inventory=True)
    before = world.entities.item(0)
    hold(world, 10, move_z=-1, jump=True, yaw_delta=30)
    assert world.entities.item(0) == before
    assert world.screen.slot.place == 13


def test_planks_are_made_in_the_inventory_and_closing_gives_back_the_rest(world):
    run(world, "give @s birch_log 2")
    hold(world, 1, inventory=True)
    click(world, 0)
    click(world, GRID[4])
    click(world, 0, "result")
    hold(world, 1, inventory=True)
    assert items(world) == {"birch_log": 1, "birch_planks": 4}
    assert not any(stack.size for stack in world.inventory.slots[GRID.start :])


def test_a_pickaxe_is_made_at_a_table(world):
    run(world, "give @s cobblestone 3", "give @s stick 2")
    open_station(world, "crafting_table")
    for source, places in ((0, (0, 1, 2)), (1, (4, 7))):
        click(world, source)
        for place in places:
            click(world, GRID[place], secondary_click=True)
    click(world, 0, "result", hotbar_slot=5)
    assert (items(world), world.inventory.slots[5].size) == ({"stone_pickaxe": 1}, 1)


@pytest.mark.parametrize("mirrored", [False, True])
def test_each_recipe_makes_its_own_item(mirrored):
    for recipe in RECIPES.values():
        rows = [[(*cell, 0)[0] for cell in row] + [0] * (3 - len(row)) for row in recipe.rows]
        grid = [item for row in rows for item in row[:: -1 if mirrored else 1]]
        assert crafted_from((*[0] * (9 - len(grid)), *grid)) == Stack(recipe.result, recipe.count)


def test_a_furnace_takes_ten_seconds_an_item_and_its_fuel_runs_out(world):
    run(world, "give @s iron_ore 3", "give @s oak_planks 1")
    open_station(world, "furnace")
    click(world, 0)
    click(world, FUEL, "furnace")  # Ore is no fuel, so it stays on the cursor.
    click(world, INPUT, "furnace")
    click(world, 1)
    click(world, FUEL, "furnace")
    slots = world.furnaces[64, 61, 66].slots
    hold(world, 198)
    assert not slots[OUTPUT].size
    hold(world, 1000)
    click(world, OUTPUT, "furnace")
    assert (items(world), slots[INPUT]) == ({"iron_ingot": 1}, Stack(IDS["iron_ore"], 2))
    run(world, "setblock 64 61 66 air", "tick step 10")
    assert (items(world), world.screen) == ({"iron_ingot": 1, "iron_ore": 2}, None)


def test_armour_goes_only_where_it_is_worn(world):
    run(world, "give @s iron_boots")
    hold(world, 1, inventory=True)
    click(world, 0)
    click(world, ARMOUR[0])
    assert world.game.armour == 0
    click(world, ARMOUR[3])
    assert world.game.armour == 2


@pytest.mark.parametrize("kind", LAYOUTS)
def test_no_slot_hides_another(kind):
    assert all(slot_at(kind, slot.x, slot.y) == slot for slot in LAYOUTS[kind])


PRESSES = [{key: True} for key in ("primary_click", "secondary_click", "drop")]
PRESSES += [{"hotbar_slot": 1}, {"primary_click": True, "sneak": True}]


@given(st.lists(st.tuples(st.integers(0, 43), st.sampled_from(PRESSES))))
def test_clicking_neither_makes_nor_loses_items(moves):
    world = flatten(World(0))
    run(world, "give @s dirt 100", "give @s iron_helmet 2", "give @s coal 7")
    hold(world, 1, inventory=True)
    for slot, press in moves:
        click(world, LAYOUTS["inventory"][slot].place, **press)
    hold(world, 1, inventory=True)
    thrown = world.entities["count"][world.entities["kind"] == DROP].sum()
    assert sum(items(world).values()) + thrown == 109


def test_a_shift_click_sends_a_stack_where_it_belongs_and_makes_all_that_it_can(world):
    run(world, "give @s iron_ore 5", "give @s coal 2", "give @s oak_log 3", "give @s iron_boots")
    shifted, slots = {"primary_click": True, "sneak": True}, world.inventory.slots
    hold(world, 1, inventory=True)
    click(world, 2)
    click(world, GRID[0])
    click(world, 0, "result", **shifted)
    click(world, 3, **shifted)
    click(world, 2, **shifted)
    assert (slots[9], world.game.armour) == (Stack(IDS["oak_planks"], 12), 2)
    hold(world, 1, inventory=True)
    open_station(world, "furnace")
    click(world, 1, **shifted)
    click(world, 0, **shifted)
    assert [stack.size for stack in world.furnaces[64, 61, 66].slots] == [5, 1, 0]
