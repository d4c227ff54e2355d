import gymnasium as gym
import numpy as np
import pytest

from arms import PaperRobot
from demoreel.schemas.capabilities import PlayerView
from demoreel.sim.adapters.robots.actions import ORDERS
from demoreel.web.input import Gathered
from demoreel.web.keymaps import key_map

AT_REST = {"gripper": -1, "base_mode": -1}
FACING, BEHIND, BESIDE = (0.1, 0.9), (-0.2, -0.9), (-1, 0.1)


def play(env, presses=(), **amounts):
    """Takes a step, and gives the values that are not zero."""
    action = key_map(env, None, 0.05).action(Gathered(amounts, presses), PlayerView(), 1)
    assert action in env.action_space
    env.step(action)
    return {name: value for name, value in zip(env.action_names, action, strict=True) if value}


def robot(**arguments):
    env = PaperRobot(**arguments)
    env.reset()
    return env


@pytest.mark.parametrize("order", ORDERS)
def test_keys_go_by_name_in_every_order(order):
    found = play(robot(order=order), up=1, right=0.5, turn_left=1)
    assert found == pytest.approx(AT_REST | {"eef_z": 1, "eef_y": 0.5, "eef_yaw": 0.3})


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        (FACING, {"eef_x": -1, "eef_y": 0.5, "eef_pitch": 0.3}),
        (BEHIND, {"eef_x": 1, "eef_y": -0.5, "eef_pitch": -0.3}),
        (BESIDE, {"eef_y": -1, "eef_x": -0.5, "eef_roll": -0.3}),
    ],
)
def test_directions_are_the_pictures(right, expected):
    found = play(robot(right=right), away=1, right=0.5, tilt_away=1)
    assert found == pytest.approx(AT_REST | expected)


def test_the_same_keys_move_the_base_and_torso_while_one_is_held():
    found = play(robot(right=BEHIND), drive=1, away=1, down=1, turn_right=1)
    moved = {"base_x": 0.6, "base_yaw": -0.6, "torso": -1, "base_mode": 1}
    assert found == pytest.approx(AT_REST | moved)


def test_slowly():
    assert play(robot(), slow=1, down=1) == AT_REST | {"eef_z": -0.25}


def test_the_gripper_stays_as_it_was_whoever_set_it_and_opens_at_a_reset():
    env = robot()
    presses = [("grip",), (), ("grip",), ()]
    assert [play(env, pressed)["gripper"] for pressed in presses] == [1, 1, -1, -1]
    env.step(np.eye(12)[env.action_names.index("gripper")])
    assert play(env, up=0.5)["gripper"] == 1
    env.reset()
    assert play(env)["gripper"] == -1


def test_only_what_the_robot_has_is_listed_and_no_key_does_two_things():
    controls = key_map(robot(), None, 0.05).controls
    keys = [key for control in controls for key in control.keys]
    assert len(set(keys)) == len(keys)
    fixed = key_map(robot(names=ORDERS["arm_first"][:7]), None, 0.05).controls
    assert set(controls) - set(fixed) == {c for c in controls if c.name == "drive"} != set()


def test_joints_and_rescaled_actions_get_the_usual_keys():
    rescaled = gym.wrappers.RescaleAction(robot(), np.float32(0), np.float32(1))
    for env in (rescaled, robot(names=("right_0", "right_1", "gripper"))):
        assert key_map(env, None, 0.05).controls[0].name in ("ArrowLeft", "ArrowRight")
