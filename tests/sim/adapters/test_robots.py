"""What needs no simulator. tests/simulators has the tests with the real ones."""

import itertools

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from arms import PaperRobot
from demoreel.schemas.errors import MismatchError
from demoreel.sim import reorder_actions

# One action in each order. Position is 1x, rotation 2x, the base 3x, then torso, gripper and mode.
SAME = {
    "arm_first": [11, 12, 13, 21, 22, 23, 50, 31, 32, 33, 40, 60],
    "base_first": [31, 32, 33, 40, 60, 11, 12, 13, 21, 22, 23, 50],
    "robosuite": [11, 12, 13, 21, 22, 23, 40, 31, 32, 33, 50, 60],
}


@pytest.mark.parametrize(("source", "target"), list(itertools.product(SAME, SAME)))
def test_any_order_becomes_any_other(source, target):
    batch = np.tile(np.int16(SAME[source]), (2, 3, 1))
    found = reorder_actions(batch, source, target)
    np.testing.assert_array_equal(found, np.tile(np.int16(SAME[target]), (2, 3, 1)), strict=True)


def test_names_pick_out_values():
    assert reorder_actions(SAME["base_first"], "base_first", ["gripper", "eef_z"]).tolist() == [
        50,
        13,
    ]


@pytest.mark.parametrize(
    ("size", "source", "target", "message"),
    [
        (12, "armfirst", "robosuite", "Did you mean 'arm_first'"),
        (7, "arm_first", "robosuite", r"must end in \(12,\)"),
        (1, ["eef_x"], "robosuite", "eef_y, eef_z, eef_roll and 8 more, which the source lacks"),
        (2, ["eef_x", "eef_x"], ["eef_x"], "each value once"),
        (12, (), "robosuite", "each value once"),
        (12, None, "robosuite", "source is a name"),
    ],
)
def test_an_order_that_does_not_fit_is_refused(size, source, target, message):
    with pytest.raises(demoreel.InputError, match=message):
        reorder_actions(np.zeros(size), source, target)


@pytest.mark.parametrize("order", SAME)
def test_the_simulator_gets_its_order_and_the_store_keeps_the_policys_by_name(path, order):
    action = np.float32(SAME[order]) / 100
    env = PaperRobot(order=order)
    [episode] = demoreel.collect_episodes(env, path, policy=lambda _: action, max_steps=1)
    np.testing.assert_array_equal(episode["obs_agent_pos"][1], np.float32(SAME["robosuite"]) / 100)
    names = episode.spec.action_names
    controls = dict(zip(names, episode["executed_controls"][0], strict=True))
    assert (controls["gripper"], controls["torso"]) == (np.float32(0.5), np.float32(0.4))
    tokens = reorder_actions(episode["executed_actions"], names, ["eef_x", "base_mode"])
    assert tokens.tolist() == [[141, 203]]


def test_a_store_never_mixes_orders(path):
    demoreel.collect_episodes(PaperRobot(), path, policy="random", max_steps=1)
    with pytest.raises(MismatchError, match="base_x"):
        demoreel.collect_episodes(PaperRobot(order="base_first"), path, policy="random")


def test_a_robot_with_fewer_values_keeps_those_and_one_with_others_keeps_its_order():
    assert PaperRobot(names=("gripper", "eef_y", "eef_x")).action_names == (
        "eef_x",
        "eef_y",
        "gripper",
    )
    assert PaperRobot(names=("gripper", "head_0", "eef_x")).action_names == (
        "gripper",
        "head_0",
        "eef_x",
    )


def test_the_callers_action_is_left_alone():
    env, action = PaperRobot(order="robosuite"), np.zeros(12)
    env.reset()
    env.step(action)
    assert not action.any()


def test_seeds_take_the_tasks_in_turn_and_success_ends_an_episode(path):
    env, up = PaperRobot(tasks=["a", "b", "c"]), np.eye(12)[2]
    episodes = demoreel.collect_episodes(env, path, policy=lambda _: up, episodes=4, seed=1)
    assert [episode["info"][0]["task"] for episode in episodes] == ["b", "c", "a", "b"]
    assert {(len(e), e.success, e.end_reason) for e in episodes} == {(1, True, "terminated")}


def test_render_puts_the_cameras_side_by_side():
    env = PaperRobot()
    env.reset()
    assert env.render()[[0, 0, 16, 16], [19, 20, 19, 20], 0].tolist() == [100, 101, 0, 101]


def test_misuse_is_refused_before_it_reaches_the_simulator():
    env = PaperRobot()
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros(12))
    with pytest.raises(demoreel.InputError, match="no reset options"):
        env.reset(options={"task": "Lift"})
    env.reset()
    with pytest.raises(demoreel.InputError, match="must be finite"):
        env.step(np.full(12, np.nan))
    with pytest.raises(demoreel.InputError, match=r"shape \(32,\)"):
        env.step(np.zeros(32))


def test_speeds_merge_by_their_mean_and_the_gripper_by_its_last_value(path):
    robot = PaperRobot()
    moves = [{"eef_x": 1, "gripper": -1}, {"eef_x": 0.5, "gripper": 1}, {"gripper": 1}]
    with demoreel.Recorder(robot, path) as env:
        env.reset(seed=0)
        for move in moves:
            env.step(np.array([move.get(name, 0) for name in robot.action_names], np.float32))
    labels = demoreel.WindowDataset(path, stride=2)[0]["label_controls"][0].tolist()
    assert {k: v for k, v in zip(robot.action_names, labels, strict=True) if v} == {
        "eef_x": 0.75,
        "gripper": 1,
    }
    assert len(demoreel.WindowDataset(path, skip="idle")) == 2  # Holding the gripper shut is idle.
