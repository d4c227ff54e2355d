"""OpenTau's real wrapper, on the stand-in in ./kitchen."""

import os
import sys

import gymnasium as gym
import numpy as np
import pytest

import demoreel
import machine
from demoreel.sim import reorder_actions
from demoreel.sim.adapters.robots.casa import opentau  # With its graphics chosen.
from demoreel.sim.adapters.robots.expert import CubeExpert

SMALL = {"observation_width": 32, "observation_height": 24}
ACTION = np.float32([0.1, 0.2, 0.3, -0.1, -0.2, -0.3, 1, -0.5, 0.6, 0.7, 0.8, -1])


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    monkeypatch.setattr(opentau, "_ensure_robocasa_assets", lambda *_: pytest.fail("a download"))


def make(**arguments):
    return demoreel.make_env("demoreel/RoboCasa-v0", **SMALL | arguments)


def test_success_leaves_the_true_last_observation_and_state(path):
    with make(task="Lift") as env:
        env.reset(seed=7)
        kitchen = env.unwrapped._wrapper._env
        expert = CubeExpert(lambda: kitchen.env, env.unwrapped.action_names)
        [episode] = demoreel.collect_episodes(env, path, policy=expert, seed=7)
        assert kitchen.seeds == [7, 7]
        assert kitchen.env._check_success()
        last = [episode[f"obs_pixels_camera{number}"][-1] for number in range(3)]
        np.testing.assert_array_equal(env.render(), np.hstack(last))
        assert episode["state_hash"][-1] == env.unwrapped.state_hash()
    assert (episode.task, episode.success) == ("lift in kitchen 7", True)
    assert (episode.end_reason, episode["rewards"].sum()) == ("terminated", 1)
    places = episode["obs_agent_pos"][:, 7:10]
    assert np.abs(places[-1] - places[-2]).max() < 0.02 < np.abs(places[-1] - places[0]).max()


def test_a_group_takes_its_tasks_in_turn_and_replays_in_another_process(path):
    arguments = {"task": "atomic_seen", **SMALL}
    env = ["--env", "demoreel/RoboCasa-v0", *(f"--env-arg={k}={v}" for k, v in arguments.items())]
    counts = ["--episodes", 2, "--seed", 0, "--max-steps", 4]
    machine.run("collect", path, *env, "--policy", "random", *counts)
    assert [(e.task, len(e), e.end_reason, e.success) for e in demoreel.open(path)] == [
        ("lift in kitchen 0", 4, "truncated", False),
        ("stack in kitchen 1", 3, "truncated", False),  # Its own horizon.
    ]
    assert "2 exact" in machine.run("replay", path).stdout


@pytest.mark.parametrize("order", ["arm_first", "base_first", "robosuite"])
def test_each_order_reaches_the_kitchen_by_name(monkeypatch, order):
    with make(task="Lift", action_order=order) as env:
        env.reset(seed=0)
        kitchen, given = env.unwrapped._wrapper._env, []
        step = kitchen.step
        monkeypatch.setattr(kitchen, "step", lambda action: given.append(action) or step(action))
        env.step(reorder_actions(ACTION, "arm_first", order))
    assert {
        key.removeprefix("action."): part.round(3).tolist() for key, part in given[0].items()
    } == {
        "end_effector_position": [0.1, 0.2, 0.3],
        "end_effector_rotation": [-0.1, -0.2, -0.3],
        "gripper_close": [1],
        "base_motion": [-0.5, 0.6, 0.7, 0.8],
        "control_mode": [-1],
    }


OLDER = """
import sys, demoreel
from demoreel.sim.adapters.robots.casa import opentau
env = opentau.RoboCasaEnv("Lift", observation_width=32, observation_height=24, episode_length=2)
demoreel.collect_episodes(env, sys.argv[1], policy="random", seed=0)
"""


def test_what_an_older_opentau_recorded_replays_with_the_newer(path, monkeypatch):
    older = os.pathsep.join([f"{sys.prefix}/older", machine.ENVIRONMENT["PYTHONPATH"]])
    monkeypatch.setitem(machine.ENVIRONMENT, "PYTHONPATH", older)
    machine.python(OLDER, path)
    [episode] = demoreel.open(path)
    assert episode.rules_version.startswith("opentau 0.13")
    assert episode.spec.action_names[:5] == ("base_x", "base_y", "base_yaw", "torso", "base_mode")
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]


def test_a_users_own_wrapper_records_through_their_wrappers_and_replays(path):
    theirs = opentau.RoboCasaEnv(
        "Lift", camera_name="robot0_eye_in_hand", obs_type="pixels", **SMALL
    )
    limited = gym.wrappers.TimeLimit(theirs, 2)
    with demoreel.Recorder(limited, path) as env:
        env.reset()
        assert [env.step(ACTION)[3] for _ in range(2)] == [False, True]
    assert limited.env is theirs
    [episode] = demoreel.open(path)
    assert episode["obs_pixels_camera0"].shape == (3, 24, 32, 3)
    assert episode.spec.action_names[6] == "gripper"
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]


def test_missing_assets_are_named_and_not_fetched():
    with pytest.raises(demoreel.InputError, match=r"contain NaN.*download_kitchen_assets"):
        make(task="Lift", obj_registries=["objaverse"]).reset()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "at least one RoboCasa task"),
        ({"task": "atomic_sen"}, "Did you mean 'atomic_seen'"),
        ({"task": "Lift", "camera_name": "robot0_agentview"}, "no RoboCasa camera"),
        ({"task": "Lift", "split": "test"}, "Choose from: all, pretrain, target"),
        ({"task": "Lift", "episode_length": 0}, "1 or more"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(demoreel.InputError, match=message):
        make(**arguments)
