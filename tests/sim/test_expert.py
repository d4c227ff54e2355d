import gymnasium as gym
import numpy as np
import pytest
from minecraft_gym.backend import MockMinecraftBackend

import demoreel
from demoreel import Controls, InputError
from demoreel.sim import SurvivalEnv
from demoreel.sim.minecraft.world.data import ITEMS, NAMES
from worlds import flat_env


def succeed(name, seed, *, discrete=False, random_steps=0, noise=0.0, commands=(), **parameters):
    """Returns the expert's actions and subgoals."""
    env = gym.make(f"demoreel/{name}-v0", frames=False, **parameters)
    env.reset(seed=seed, options={"commands": commands})
    env.action_space.seed(seed)
    expert = env.unwrapped.make_expert(**{"discrete": True} if discrete else {})
    rng, actions, subgoals, ended = np.random.default_rng(seed), [], [], [False]
    while not any(ended):
        by_chance = len(actions) < random_steps or rng.random() < noise
        actions.append(env.action_space.sample() if by_chance else expert(None))
        subgoals.append(expert.subgoal)
        _, _, *ended, info = env.step(actions[-1])
    assert info["is_success"]
    return actions, list(dict.fromkeys(subgoals))


@pytest.mark.parametrize("seed", range(4))
def test_it_cuts_three_logs_with_a_smooth_camera(seed):
    turns = np.array([(c.yaw_delta, c.pitch_delta) for c in succeed("Wood", seed)[0]])
    assert np.abs(np.diff(turns, axis=0)).max() <= 4.001
    assert len(np.unique(turns)) > 20


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("discrete", [False, True])
def test_it_gets_a_diamond_through_the_controls(discrete, noise):
    subgoals = succeed("Survival", 1, obtain="diamond", discrete=discrete, noise=noise)[1]
    route = [
        "mine log",
        "craft wooden_pickaxe",
        "mine iron_ore",
        "smelt iron_ingot",
        "mine diamond",
    ]
    assert [subgoal for subgoal in subgoals if subgoal in route] == route


def test_it_gets_a_diamond_with_diamond_v0s_actions():
    actions = succeed("Diamond", 1, noise=0.1, stop_on_success=True)[0]
    assert all(action in range(25) for action in actions)


@pytest.mark.parametrize("item", [NAMES[item] for item in ITEMS])
def test_it_obtains_every_item(item):
    # The long roads are tested above, so it starts with a pickaxe that it is not asked for.
    start = ["give @s iron_pickaxe", "give @s stone_sword", "time set 9000"]
    succeed("Survival", 0, obtain=item, commands=start)


@pytest.mark.parametrize("seed", range(3))
def test_it_takes_over_from_random_play(seed):
    succeed("Survival", seed, obtain="stone_pickaxe", random_steps=400)


@pytest.mark.parametrize(
    "plight",
    [
        ["give @s gravel 2304"],
        ["give @s gravel 2112"],
        ["give @s wooden_sword 36"],
        ["tp ~ ~6 ~", "fill ~ ~-6 ~ ~ ~-1 ~ dirt"],
        ["tp ~ 93 ~", "fill ~ 60 ~ ~ 92 ~ dirt"],
        ["fill ~-4 ~-8 ~-4 ~4 ~-1 ~4 water", "tp ~ ~-8 ~"],
        ["fill ~ ~-12 ~ ~ ~-11 ~ air", "tp ~ ~-12 ~"],
        ["time set night", "summon zombie ~2 ~1 ~", "give @s stone_sword"],
    ],
)
def test_it_gets_out_of_a_plight(plight):
    succeed("Survival", 2, obtain="stone_axe", commands=plight)


def test_asking_changes_nothing_and_it_has_no_memory():
    env = SurvivalEnv(obtain="furnace", frames=False)
    env.reset(seed=5)
    expert, done = env.make_expert(), False
    while not done:
        before, controls = env.state_hash(), expert(None)
        assert (env.make_expert()(None), env.state_hash()) == (controls, before)
        done = env.step(controls)[2]


@pytest.mark.parametrize("side", [-1, 1])
def test_it_goes_for_the_tree_in_sight_and_not_for_a_nearer_one_behind(side):
    env = flat_env(obtain="log", frame_skip=1)
    for command in (f"setblock ~{4 * side} ~1 ~12 oak_log", "setblock ~ ~1 ~-6 oak_log"):
        env.run_command(command)
    expert = env.make_expert()
    while not env.step(expert(None))[2]:
        assert abs(env.backend.world.player.yaw) < 30


def test_it_rests_once_it_has_what_it_was_asked_for():
    env = flat_env()
    env.run_command("give @s stick 2")
    expert = env.make_expert("stick", 2)
    assert (expert(None), expert.subgoal) == (Controls(), "done")


def test_it_needs_the_built_in_world():
    with pytest.raises(InputError, match="built-in world"):
        SurvivalEnv(backend=MockMinecraftBackend()).make_expert()


def test_the_discrete_experts_labels_lose_nothing(path):
    env = gym.make("demoreel/Survival-v0", obtain="stick", frames=False)
    players = {"policy": "discrete-expert", "action_codec": "survival"}
    (episode,) = demoreel.collect_episodes(env, path, seed=0, **players)
    env.reset(seed=0)
    assert [env.step(action)[2] for action in episode["label_actions"]][-1]
    assert set(episode["control_source"]) == {"expert"}


@pytest.mark.parametrize("action_type", ["env", "agent"])
def test_its_controls_still_craft_when_rounded_to_minestudios_actions(action_type):
    env = flat_env(obtain="stick", action_type=action_type, frame_skip=1, frames=False)
    env.run_command("give @s oak_log")
    expert = env.make_expert()
    assert any(env.step(env.to_action(expert(None)))[2] for _ in range(200))
