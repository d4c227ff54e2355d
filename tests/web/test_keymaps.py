from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import demoreel
from demoreel.schemas import PlayerView
from demoreel.web.input import Gathered, Input
from demoreel.web.keymaps import key_map
from demoreel.web.messages import Hold
from envs import SampleEnv


def keys_for(space, keys=None, **attributes):
    env = SampleEnv(action_space=space)
    vars(env).update(attributes)
    return key_map(env, keys, 0.05)


def action(keys, *down, **partly):
    return keys.action(Gathered(dict.fromkeys(down, 1.0) | partly), PlayerView(), 1)


def test_digits_choose_a_discrete_action_and_none_is_invented():
    keys = keys_for(spaces.Discrete(3, start=-1))
    assert [action(keys, f"Digit{n}") for n in (1, 2, 3)] == [-1, 0, 1]
    assert action(keys, "Digit3", "Digit1") == -1
    assert action(keys) is None


def test_two_actions_are_left_and_right():
    keys = keys_for(spaces.Discrete(2))
    assert [action(keys, key) for key in ("ArrowLeft", "ArrowRight")] == [0, 1]


def test_an_envs_names_for_its_actions_choose_the_keys():
    names = ["NOOP", "FIRE", "UP", "UPLEFTFIRE", "move_right", "sleep"]
    keys = keys_for(spaces.Discrete(6), get_action_meanings=lambda: names)
    chords = [(), ("Space",), ("ArrowUp",), ("Space", "ArrowLeft", "ArrowUp"), ("ArrowRight",)]
    assert [action(keys, *chord) for chord in [*chords, ("Digit1",)]] == [0, 1, 2, 3, 4, 5]
    assert {control.label for control in keys.controls} >= {"FIRE", "sleep"}


def test_actions_beyond_the_keyboard_can_still_be_bound():
    keys = keys_for(spaces.Discrete(40))
    assert [action(keys, control.name) for control in keys.controls] == list(range(40))
    assert keys.controls[-1].keys == ()


def test_keys_pull_a_box_to_its_bounds():
    keys = keys_for(spaces.Box(np.float32([-2, 0, -np.inf]), np.float32([2, 4, np.inf])))
    assert action(keys).tolist() == [0, 0, 0]
    assert action(keys, "ArrowLeft", "KeyD", ArrowUp=0.25).tolist() == [-2, 1, 1]
    assert action(keys, "ArrowLeft", "ArrowRight").tolist() == [0, 0, 0]


def test_a_given_box_map_adds_up_within_the_bounds():
    keys = keys_for(spaces.Box(-1, 1, (2,)), {"a": [1, 0], "D": [1, 1], "idle": [0, -1]})
    assert action(keys).tolist() == [0, -1]
    assert action(keys, "KeyA", "KeyD").tolist() == [1, 1]


def test_a_given_map_plays_any_space():
    keys = keys_for(spaces.MultiDiscrete([2, 3]), {"up": [1, 0], "up+space": [1, 2]})
    assert action(keys, "ArrowUp").tolist() == [1, 0]
    assert action(keys, "Space", "ArrowUp").tolist() == [1, 2]
    assert action(keys, "Space") is None


@pytest.mark.parametrize(
    ("space", "keys", "message"),
    [
        (spaces.MultiBinary(2), None, "no usual keys.*--key"),
        (spaces.Discrete(2), {"lft": 0}, "Did you mean 'left'"),
        (spaces.Discrete(2), {"left": 2}, "'left' has an unusable action.*outside"),
        (spaces.Discrete(2), {"idle": 0}, "has no key"),
    ],
)
def test_a_map_that_cannot_work_is_refused(space, keys, message):
    with pytest.raises(demoreel.InputError, match=message):
        keys_for(space, keys)


def test_minecraft_takes_no_map():
    with pytest.raises(demoreel.InputError, match="change the keys on the page"):
        key_map(gym.make("demoreel/Wood-v0"), {"left": 0}, 0.05)


@pytest.mark.parametrize(
    ("space", "events", "actions"),
    [
        (spaces.Discrete(4), "+a +d -a -d +a -a", [1, 2, 1]),  # Rolled over, as quick hands do.
        (spaces.Discrete(4), "+a +w -a -w", [3]),
        (spaces.Discrete(4), "+a -a +w -w", [1, 0]),
        (spaces.Box(0, 3, ()), "+a -a +d -d", [1, 2]),
    ],
)
def test_presses_share_a_step_only_as_a_chord(space, events, actions):
    keys, gathered, made = keys_for(space, {"w": 0, "a": 1, "d": 2, "a+w": 3}), Input(), []
    for way, key in events.split():
        gathered.add(Hold(f"Key{key.upper()}", int(way == "+")))
    while gathered:
        made.append(
            keys.action(gathered.take(partial(keys.fits, view=PlayerView())), PlayerView(), 1)
        )
    assert made == actions
