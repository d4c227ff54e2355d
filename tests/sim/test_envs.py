import inspect
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from minecraft_gym import MinecraftSurvivalEnv
from minecraft_gym.backend import MockMinecraftBackend
from minecraft_gym.rewards import RewardResult

from demoreel import Controls, InputError
from demoreel.sim import SurvivalEnv

GIFTS = ("give @s beef", "give @s cooked_beef", "give @s cooked_beef 10")


@pytest.mark.parametrize(
    "env_id", ["demoreel/Survival-v0", "demoreel/Wood-v0", "demoreel/Diamond-v0"]
)
def test_gymnasiums_checker_finds_nothing(env_id):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make(env_id, render_mode="rgb_array").unwrapped)


def test_the_parameters_spaces_and_info_are_minecraft_gyms():
    ours, theirs = (
        inspect.signature(kind).parameters for kind in (SurvivalEnv, MinecraftSurvivalEnv)
    )
    for name in theirs.keys() - {"backend"}:
        assert ours[name].default == theirs[name].default
    env, peer = (
        gym.make("demoreel/Survival-v0", backend="mock"),
        MinecraftSurvivalEnv(backend="mock"),
    )
    assert (env.observation_space, env.action_space) == (peer.observation_space, peer.action_space)
    infos = [(one.reset(seed=1), one.step(np.zeros(15, int)))[1][4] for one in (env, peer)]
    assert data_equivalence(
        {key: infos[0][key] for key in infos[1]} | {"backend": "mock"}, infos[1]
    )


def test_on_one_backend_it_does_just_what_minecraft_gyms_env_does():
    ours = gym.make("demoreel/Survival-v0", backend=MockMinecraftBackend(), max_episode_steps=20)
    theirs = MinecraftSurvivalEnv(backend="mock", max_episode_steps=20)
    assert data_equivalence(ours.reset(seed=4), theirs.reset(seed=4), exact=True)
    theirs.action_space.seed(0)
    for _ in range(20):
        action = theirs.action_space.sample()
        result = ours.step(action)
        assert data_equivalence(result, theirs.step(action), exact=True)
    assert result[3]


def test_the_step_limit_can_be_raised():
    env = gym.make("demoreel/Wood-v0", width=1, height=1, max_episode_steps=1300)
    env.reset(seed=0)
    assert [env.step(Controls())[3] for _ in range(1300)].index(True) == 1299


def test_a_reward_function_written_for_minecraft_gym_works():
    def collected(previous, transition):
        total = sum(e["count"] for e in transition.events if e["type"] == "inventory_increased")
        return RewardResult(float(total), {"collected_items": float(total)})

    env = gym.make("demoreel/Survival-v0", reward_function=collected)
    env.reset(seed=0)
    env.step(Controls(pitch_delta=90))
    assert [env.step(Controls(attack=True))[1] for _ in range(5)] == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    "action", [np.full(15, 3), np.zeros(14), np.full(15, 0.5), "w", Controls(move_x=np.nan)]
)
def test_a_bad_action_leaves_the_world_as_it_was(action):
    env = SurvivalEnv()
    env.reset(seed=0)
    before = env.state_hash()
    with pytest.raises(InputError):
        env.step(action)
    assert env.state_hash() == before


@pytest.mark.parametrize(
    "arguments",
    [
        {"width": 0},
        {"frame_skip": 1.5},
        {"backend": "moc"},
        {"control_mode": "me"},
        {"count": 3},
        {"obtain": "dirt 3"},
        {"camera_config": "mu", "action_type": "env"},
    ],
)
def test_a_bad_parameter_is_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments)).replace("_", ".")):
        SurvivalEnv(**arguments)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"biom": "desert"}, "'biom'.*biome"),
        ({"biome": "jungle"}, "jungle"),
        ({"time": "dusk"}, "dusk"),
        ({"commands": ["/give @s dirt", "/give @s elytra"]}, "elytra"),
        ({"commands": ["/give @s dirt", "/tp 0 200 0"]}, "outside the world"),
        ({"commands": 5}, "A command is text"),
        ({"state": {"world": 3}}, "cannot be restored"),
    ],
)
def test_a_bad_reset_option_is_named_and_leaves_the_world_as_it_was(options, named):
    env = SurvivalEnv(frames=False)
    env.reset(seed=0)
    before = env.state_hash()
    with pytest.raises(InputError, match=named):
        env.reset(seed=1, options=options)
    assert env.state_hash() == before


def test_frames_are_skipped_at_a_reset():
    assert SurvivalEnv(num_empty_frames=20, frame_skip=2).reset(seed=0)[1]["tick"] == 40


def test_any_item_can_be_the_task():
    env = gym.make("demoreel/Survival-v0", obtain="cooked_beef", count=2).unwrapped
    env.reset(seed=0, options={"commands": "give @s cooked_beef 9"})
    outcomes = [(env.run_command(c), env.step(Controls())[1:3])[1] for c in GIFTS]
    assert (env.task, outcomes) == ("Obtain 2 cooked beef.", [(0, False), (1, False), (1, True)])
    with pytest.raises(InputError, match="elytra"):
        SurvivalEnv(obtain="elytra")


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("name", ["Survival", "Diamond"])
def test_a_vector_env_does_what_its_envs_do_alone(name, mode):
    settings = {"callbacks": {"use_prev_action": True, "text": "Go."}, "max_episode_steps": 25}
    envs = gym.make_vec(f"demoreel/{name}-v0", 2, mode, **settings)
    alone = gym.make(f"demoreel/{name}-v0", **settings)
    envs.reset(seed=3), alone.reset(seed=4), envs.action_space.seed(0)
    picture, ended = "rgb" if name == "Survival" else "image", False
    for _ in range(60):
        actions = envs.action_space.sample()
        seen, *rest = alone.reset() if ended else alone.step(actions[1])
        ended = any(rest[1:3])
        np.testing.assert_array_equal(envs.step(actions)[0][picture][1], seen[picture])
    envs.close()


def test_the_world_is_not_to_be_had_before_a_reset():
    env = SurvivalEnv()
    for ask in (env.save_state, env.observe, lambda: env.make_expert()(None)):
        with pytest.raises(gym.error.ResetNeeded):
            ask()
