import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Controls, InputError
from demoreel.sim import SurvivalEnv
from worlds import flat_env, items


def test_the_env_type_has_buttons_and_a_camera_of_pitch_then_yaw():
    env = flat_env(action_type="env")
    env.step({"forward": 1, "left": np.array(1), "hotbar.3": 1, "camera": [2.5, -7]})
    assert env.executed_controls == Controls(-1, 1, yaw_delta=-7, pitch_delta=2.5, hotbar_slot=2)
    env.step(env.noop_action())
    assert env.executed_controls == Controls()


def test_the_agent_type_follows_its_camera_configuration():
    env = flat_env(action_type="agent")
    env.step({"buttons": [323], "camera": [62]})
    assert env.executed_controls.to_array() == pytest.approx(
        Controls(0, 1, jump=True, sprint=True, yaw_delta=1.609499).to_array()
    )
    config = {"camera_binsize": 1, "camera_maxval": 5, "camera_quantization_scheme": "linear"}
    env = flat_env(action_type="agent", camera_config=config)
    env.step({"buttons": 1, "camera": 62})
    assert env.executed_controls.yaw_delta == 2


def test_in_a_screen_the_camera_is_the_mouse_and_a_held_button_clicks_once():
    env = flat_env(action_type="env")
    env.run_command("replaceitem entity @s hotbar.4 dirt 5")
    env.step({"inventory": 1})
    env.step({"camera": [0.41 * 360 * 0.15, 0]})
    for _ in range(2):
        seen = env.step({"attack": 1})[0]
    assert (seen["inventory_counts"].sum(), items(env.backend.world)) == (0, {"dirt": 5})


@pytest.mark.parametrize(
    ("action_type", "action", "named"),
    [
        ("env", {"foward": 1}, "'foward'.*forward"),
        ("env", {"jump": 2}, "'jump' must be 0 or 1"),
        ("env", {"camera": [np.nan, 0]}, "'camera'"),
        ("env", np.zeros(15), "a dict"),
        ("agent", {"buttons": 8641, "camera": 60}, "8641"),
        ("agent", {"buttons": 0}, "'camera'"),
    ],
)
def test_an_action_outside_its_space_is_refused_and_changes_nothing(action_type, action, named):
    env = flat_env(action_type=action_type)
    before = env.state_hash()
    with pytest.raises(InputError, match=named):
        env.step(action)
    assert env.state_hash() == before


def test_a_mistyped_camera_setting_is_named():
    with pytest.raises(InputError, match="camera_bin"):
        SurvivalEnv(action_type="agent", camera_config={"camera_bin": 1})


@pytest.mark.parametrize("action_type", ["env", "agent"])
@pytest.mark.parametrize("policy", ["random", "expert"])
def test_each_type_records_and_replays(path, action_type, policy):
    senses = {"depth": True, "segmentation": True, "voxels": 2}
    env = gym.make("demoreel/Wood-v0", action_type=action_type, max_episode_steps=80, **senses)
    demoreel.collect_episodes(env, path, policy=policy, seed=0)
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]
