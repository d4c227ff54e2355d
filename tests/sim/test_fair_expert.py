import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel.sim import DiamondEnv
from demoreel.sim.minecraft.world.data import IDS
from worlds import flat_env, run

UNDERGROUND = ["give @s iron_pickaxe", "give @s cobblestone 200", "fill 64 10 60 64 11 66 air"]


def tunnelling(*commands):
    """In a tunnel that runs along +z, with all that it needs for a diamond."""
    env = flat_env(DiamondEnv, frames=False)
    run(env.backend.world, *UNDERGROUND, "tp 64 10 61 0 30", *commands)
    env.observe()
    return env


def play(env, steps):
    expert, names = env.make_expert(fair=True), []
    for _ in range(steps):
        names.append(env.action_names[action := expert(None)])
        info = env.step(action)[-1]
    return names, info


def test_it_gets_a_diamond_from_nothing():
    env = gym.make("demoreel/Diamond-v0", frames=False, stop_on_success=True)
    result = demoreel.evaluate(env, "fair-expert", episodes=3, seed=4, max_steps=5000)
    assert result.achievement_rates["iron_pickaxe"] == 1
    assert result.success_rate > 0.5


def test_it_cuts_logs_in_the_wood_task():
    env = gym.make("demoreel/Diamond-v0", task="wood", frames=False, stop_on_success=True)
    assert demoreel.evaluate(env, "fair-expert", episodes=2, seed=4, max_steps=900).success_rate


def test_ore_behind_stone_changes_nothing_that_it_does():
    hidden = "fill 66 9 60 66 12 80 diamond_ore"
    assert play(tunnelling(hidden), 80)[0] == play(tunnelling(), 80)[0]
    peeking = tunnelling(hidden)
    expert = peeking.make_expert()
    assert any(peeking.step(expert(None))[-1]["is_success"] for _ in range(80))


def test_it_turns_aside_for_ore_in_the_wall():
    names, info = play(tunnelling("setblock 65 10 65 diamond_ore"), 40)
    assert info["is_success"]
    assert "turn_left" in names


def test_it_turns_away_from_lava():
    env = tunnelling("fill 64 9 64 64 9 66 lava")
    assert "turn_right" in play(env, 120)[0]
    assert env.backend.world.player.health == 20


@pytest.mark.parametrize(("stone", "drop"), [(20, range(4, 20)), (200, [0])])
def test_it_digs_down_until_it_holds_enough_cobblestone(stone, drop):
    env = tunnelling("clear @s cobblestone", f"give @s cobblestone {stone}")
    play(env, 120)
    world = env.backend.world
    assert 10 - int(world.player.y) in drop
    assert np.count_nonzero(world.terrain.blocks[:, :12] != IDS["stone"]) > 30


@pytest.mark.parametrize("place", ["64.5 {y} 64.5", "64.95 {y} 64.05", "64.5 {y} 64.3"])
def test_on_survival_it_digs_straight_down_for_stone(place):
    env = flat_env(frames=False, obtain="cobblestone", count=3)
    world = env.backend.world
    top = int(world.player.y)
    # The stone under the grass beside it is nearer than the stone under its own feet.
    soil = f"fill 64 {top - 4} 64 64 {top - 1} 64 dirt", f"setblock 65 {top - 2} 64 stone"
    run(world, *soil, "give @s wooden_pickaxe", f"tp {place.format(y=top)} 30 0")
    env.observe()
    expert = env.make_expert(fair=True)
    assert any(env.step(expert(None))[4]["is_success"] for _ in range(120))
    assert (int(world.player.x), int(world.player.z)) == (64, 64)
    assert world.player.y <= top - 6
    assert world.terrain[65, top - 2, 64] == IDS["stone"]


def test_on_survival_it_refuses_a_goal_that_needs_ore():
    with pytest.raises(demoreel.InputError, match="ore, which iron_sword needs"):
        demoreel.evaluate(gym.make("demoreel/Survival-v0", obtain="iron_sword"), "fair-expert")


def test_an_env_with_no_fair_expert_does_not_give_its_usual_one():
    with pytest.raises(demoreel.InputError, match="no fair expert"):
        demoreel.evaluate(gym.make("CartPole-v1"), "fair-expert", episodes=1)
