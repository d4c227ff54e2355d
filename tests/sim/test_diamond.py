import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import InputError
from demoreel.sim import DiamondEnv
from demoreel.sim.minecraft.envs.diamond import MILESTONES
from worlds import flat_env, items


def do(env, *names):
    return [env.step(env.action_names.index(name)) for name in names]


def executed(env, *names):
    return [step[4]["executed_action"] for step in do(env, *names)]


def test_the_actions_and_observations_are_dreamers():
    env = gym.make("demoreel/Diamond-v0")
    names = """noop attack turn_up turn_down turn_left turn_right forward back left right jump
    place_dirt craft_planks craft_stick craft_crafting_table place_crafting_table
    craft_wooden_pickaxe craft_stone_pickaxe craft_iron_pickaxe equip_stone_pickaxe
    equip_wooden_pickaxe equip_iron_pickaxe craft_furnace place_furnace smelt_iron_ingot"""
    assert (env.unwrapped.action_names, env.spec.max_episode_steps) == (names.split(), 36_000)
    assert DiamondEnv("wood").action_names == names.split()[:12]
    seen, each = env.reset(seed=0)[0], (len(env.unwrapped.item_names),)
    assert {key: value.shape for key, value in seen.items()} == {
        "image": (3, 64, 64),
        **dict.fromkeys(("inventory", "inventory_max", "equipped"), each),
        **dict.fromkeys(("health", "hunger", "breath"), (1,)),
    }


def test_turns_are_15_degrees_and_the_pitch_stays_within_60():
    env = flat_env(DiamondEnv)
    do(env, *["turn_down"] * 6, "turn_left")
    assert (env.backend.world.player.yaw, env.backend.world.player.pitch) == (-15, 60)
    assert [c["pitch_delta"] for c in executed(env, *["turn_up"] * 10)] == [-15] * 8 + [0] * 2


def test_jump_sticks_for_ten_steps_with_forward():
    steps = executed(flat_env(DiamondEnv), "jump", *["noop"] * 11)
    assert [(c["jump"], c["move_z"]) for c in steps] == [(True, 1)] * 10 + [(False, 0)] * 2


@pytest.mark.parametrize(("break_speed", "held"), [(1, 30), (100, 1)])
def test_attack_sticks_only_at_the_games_own_speed(break_speed, held):
    steps = executed(flat_env(DiamondEnv, break_speed=break_speed), "attack", *["noop"] * 40)
    assert sum(controls["attack"] for controls in steps) == held


def test_tools_need_a_table_nearby_and_smelting_a_furnace():
    env = flat_env(DiamondEnv)
    for stack in ("spruce_log 3", "cobblestone 8", "iron_ore"):
        env.run_command(f"give @s {stack}")
    do(env, *["craft_planks"] * 3, "craft_stick", "craft_crafting_table", *["turn_down"] * 3)
    before = items(env.backend.world)
    do(env, "craft_wooden_pickaxe", "craft_furnace", "smelt_iron_ingot", "equip_iron_pickaxe")
    assert items(env.backend.world) == before
    do(env, "place_crafting_table", "craft_wooden_pickaxe", "craft_furnace", *["turn_left"] * 4)
    seen = do(env, "place_furnace", "smelt_iron_ingot", "equip_wooden_pickaxe")[-1][0]
    assert items(env.backend.world).keys() == {
        "spruce_planks",
        "stick",
        "wooden_pickaxe",
        "iron_ingot",
    }
    assert env.item_names[seen["equipped"].argmax()] == "wooden_pickaxe"
    logs = env.item_names.index("spruce_log")
    assert (seen["inventory"][logs], seen["inventory_max"][logs]) == (0, 3)


@pytest.mark.parametrize(("task", "rewards"), [("diamond", [1, 0, 0]), ("wood", [2, 0, 1])])
def test_items_held_at_the_start_earn_nothing_and_none_earns_twice(task, rewards):
    env = DiamondEnv(task, frames=False)
    env.reset(seed=0, options={"commands": ["give @s oak_log 5", "give @s diamond"]})
    assert [step[1] for step in do(env, "noop", "noop")] == [0, 0]
    for command, reward in zip(
        ("give @s oak_log 2", "clear @s log 2", "give @s birch_log 3"), rewards, strict=True
    ):
        env.run_command(command)
        assert do(env, "noop")[0][1] == reward


def test_health_counts_a_hundredth():
    env = flat_env(DiamondEnv)
    env.run_command("tp ~ ~8 ~")
    assert sum(step[1] for step in do(env, *["noop"] * 20)) == pytest.approx(-0.01 * 5 / 20)


def test_a_one_hot_action_will_do_and_others_are_refused():
    env = flat_env(DiamondEnv)
    assert env.step(np.eye(25)[6])[4]["executed_action"]["move_z"] == 1
    before = env.state_hash()
    for action in (25, -1, 1.5, np.ones(25), "attack"):
        with pytest.raises(InputError, match="0 to 24"):
            env.step(action)
    assert env.state_hash() == before


def test_an_episode_records_what_each_action_caused_and_replays(path):
    env = gym.make("demoreel/Diamond-v0", stop_on_success=True)
    (episode,) = demoreel.collect_episodes(env, path, policy="expert", seed=3)
    names = np.array(env.unwrapped.action_names)[episode["actions"]]
    assert episode["info"][-1]["achievements"] == dict.fromkeys(MILESTONES, True)
    assert episode["rewards"].sum() == pytest.approx(12, abs=0.02)
    assert episode["commands"][list(names).index("craft_stick")] == ["craft stick"]
    assert episode["executed_controls"][list(names).index("jump") + 1, 2] == 1
    assert {"mine log", "smelt iron_ingot", "mine diamond"} < set(episode["subgoal"])
    labels = demoreel.WindowDataset(path, window=len(episode), keys=["label_actions"])[0]
    np.testing.assert_array_equal(np.ravel(labels["label_actions"]), episode["actions"])
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]


def test_sticky_attack_follows_the_episodes_break_speed():
    env = DiamondEnv(frames=False)
    env.reset(seed=0, options={"break_speed": 1})
    assert executed(env, "attack", "noop")[1]["attack"]


def test_crafting_is_not_idle(path):
    actions = iter([0, 12, 0, 6])
    env = gym.make("demoreel/Diamond-v0", max_episode_steps=4)
    demoreel.collect_episodes(env, path, policy=lambda _: next(actions))
    data = demoreel.WindowDataset(path, keys=["label_actions"], skip="idle")
    assert data[:]["label_actions"].ravel().tolist() == [12, 6]


def test_a_masked_action_is_not_the_label(path):
    env = gym.make(
        "demoreel/Diamond-v0", callbacks={"mask_actions": {"attack": 0}}, max_episode_steps=2
    )
    (episode,) = demoreel.collect_episodes(env, path, policy=lambda _: 1)
    assert (episode["actions"].tolist(), episode["label_actions"].tolist()) == ([1, 1], [0, 0])
