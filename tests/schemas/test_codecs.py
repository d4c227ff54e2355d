import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from minecraft_gym.actions import control_to_array, decode_action

from demoreel import Controls, InputError, action_codec
from demoreel.schemas.codecs import codec_for
from demoreel.schemas.spaces import describe_space

fine, survival, vpt = map(action_codec, ("fine", "survival", "vpt"))


@pytest.mark.parametrize(
    ("named", "action"),
    [
        ({}, (0, 60)),
        ({"move_z": 1}, (288, 60)),
        ({"move_z": 1, "sprint": True, "jump": True, "yaw_delta": 1.5}, (323, 62)),
        ({"attack": True, "pitch_delta": -1.65, "yaw_delta": 0.45}, (5, 39)),
        ({"sprint": True, "sneak": True}, (64, 60)),
        ({"hotbar_slot": 1}, (1728, 60)),
        ({"inventory": True, "attack": True, "pitch_delta": 5, "yaw_delta": 5}, (8640, 60)),
        ({"pitch_delta": -40, "yaw_delta": 40}, (1, 10)),
        ({"move_x": -1, "move_z": -1, "use": True, "drop": True}, (96 + 576 + 16 + 8, 60)),
    ],
)
def test_vpt_gives_the_golden_indices(named, action):
    assert tuple(vpt.encode(Controls(**named).to_array())) == action


def test_vpt_camera_has_the_golden_sizes():
    yaw = vpt.decode([[1, camera] for camera in range(60, 66)])[:, 9]
    np.testing.assert_allclose(yaw, [0, 0.615394, 1.609499, 3.215369, 5.809483, 10], atol=1e-6)
    assert vpt.nvec.tolist() == [8641, 121]


def test_vpt_round_trips_every_action_that_it_can_give():
    buttons = np.arange(8641)
    moved = (buttons % 2 == 1) & (buttons != 8640)
    for camera in (0, 59, 61, 120):
        actions = np.stack([buttons, np.where(moved, camera, 60)], axis=-1)
        np.testing.assert_array_equal(vpt.encode(vpt.decode(actions)), actions)
        np.testing.assert_array_equal(vpt.encode(vpt.decode(actions, in_screen=True)), actions)


def test_vpt_ignores_the_camera_unless_it_moved_or_the_inventory_opens():
    assert vpt.decode([[0, 120], [8640, 120]])[:, 9].tolist() == [0, 10]


def test_vpt_linear_bins_round_half_to_even():
    codec = action_codec("vpt", scheme="linear", bin_size=1, maximum=4)
    turns = [Controls(yaw_delta=yaw).to_array() for yaw in (0.5, 1.5, 2.5, 99)]
    assert codec.nvec.tolist() == [8641, 81]
    assert codec.decode(codec.encode(turns))[:, 9].tolist() == [0, 2, 2, 4]


def test_survival_decodes_as_minecraft_gym_does():
    actions = np.random.default_rng(0).integers(survival.nvec, size=(500, 15))
    theirs = [control_to_array(decode_action(action)) for action in actions]
    np.testing.assert_array_equal(survival.decode(actions), theirs)
    np.testing.assert_array_equal(survival.encode(theirs), actions)


@pytest.mark.parametrize(
    ("yaw", "nearest"), [(1e-5, 0), (3, 0), (3.1, 6), (-11.9, -6), (12.1, 18), (-3e38, -18)]
)
def test_survival_takes_the_nearest_turn(yaw, nearest):
    assert survival.decode(survival.encode(Controls(yaw_delta=yaw).to_array()))[9] == nearest


@given(st.floats(-180, 180), st.floats(-1, 1))
def test_fine_keeps_a_turn_and_a_cursor_move_to_within_a_small_share(yaw, x):
    controls = Controls(yaw_delta=yaw, cursor_x_delta=x, attack=True, move_x=-1, hotbar_slot=8)
    back = Controls.from_array(fine.decode(fine.encode(controls.to_array())))
    assert back.yaw_delta == pytest.approx(yaw, abs=0.006, rel=0.008)
    assert back.cursor_x_delta == pytest.approx(x, abs=0.00006, rel=0.008)
    assert (back.attack, back.move_x, back.hotbar_slot, back.pitch_delta) == (True, -1, 8, 0)


def test_a_wrong_adjustment_keeps_a_turn_near_its_level():
    action = fine.encode(Controls(yaw_delta=10).to_array())
    turns = [fine.decode([*action[:16], notch, *action[17:]])[9] for notch in (0, 254)]
    assert turns == [7, 17]


@pytest.mark.parametrize("codec", [fine, survival, vpt])
@pytest.mark.parametrize("lead", [(), (0,), (2, 3)])
def test_codecs_keep_any_leading_axes(codec, lead):
    controls = np.broadcast_to(Controls(jump=True).to_array(), (*lead, 16))
    actions = codec.encode(controls)
    assert actions.shape == (*lead, len(codec.nvec))
    np.testing.assert_array_equal(codec.decode(actions), controls, strict=True)


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.floats(0, 1), st.integers(2, 300))
def test_uniform_bins_err_by_half_a_bin_at_most(low, width, share, bins):
    codec = action_codec("uniform", space=spaces.Box(low, low + width, (1,), float), bins=bins)
    value = low + share * width
    error = abs(codec.decode(codec.encode([value]))[0] - value)
    assert error <= width / (bins - 1) / 2 + 1e-8


@pytest.mark.parametrize(
    ("space", "values"),
    [
        (spaces.Box(-1, 1, (3,)), [-1, 0, 1]),
        (spaces.Box(-np.inf, np.inf, (3,)), [-10, 0, 10]),
        (spaces.Box(np.float32([5, 2]), np.float32([np.inf, 2])), [5, 2]),
        (spaces.Box(0, 5, (2, 2), np.int32), [[0, 1], [4, 5]]),
        (spaces.Box(-1.7e308, 1.7e308, (2,), float), [-1.7e308, 1.7e308]),
        (spaces.Box(0, 1, ()), 1),
    ],
)
def test_uniform_bins_keep_the_ends_and_the_middle_of_any_box(space, values):
    codec = action_codec("uniform", space=space)
    np.testing.assert_array_equal(codec.decode(codec.encode(values)), values)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-np.inf, np.inf, (1,)),
        spaces.Box(-3e38, 3e38, (1,)),
        spaces.Box(-1, np.inf, (1,), float),
    ],
)
def test_the_default_levels_of_a_box_with_no_bounds_keep_unlike_actions_apart(space):
    codec = codec_for(describe_space(space))
    values = np.array([-0.03, -0.001, 0, 0.001, 0.03, 15, 16, 170, 4000, 90_000])[:, None]
    assert len(np.unique(codec.encode(values))) == len(values)
    np.testing.assert_allclose(codec.decode(codec.encode(values)), values, rtol=0.008)


@pytest.mark.parametrize("name", ["fine", "log"])
def test_carried_levels_add_up_to_the_motion(name):
    if name == "fine":
        codec, at, row = fine, 9, Controls(yaw_delta=100.2).to_array()
    else:
        codec, at, row = action_codec(name, space=spaces.Box(-np.inf, np.inf, (1,))), 0, [100.2]
    controls = np.tile(row, (50, 1))
    rounded = codec.decode(codec.encode(controls))[:, at].sum()
    carried = codec.decode(codec.encode(codec.carry(controls)))[:, at].sum()
    assert abs(carried - 5010) < 0.6 < abs(rounded - 5010)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: action_codec("vtp"), "Did you mean 'vpt'"),
        (lambda: action_codec("vpt", binsize=1), "Did you mean 'bin_size'"),
        (lambda: action_codec("vpt", bin_size=3), "multiple of its bin_size"),
        (lambda: action_codec("vpt", mu=0), "positive"),
        (lambda: action_codec("uniform"), "needs a Box"),
        (lambda: vpt.encode(np.zeros(15)), "16 values"),
        (lambda: vpt.encode(Controls(yaw_delta=np.nan).to_array()), "yaw_delta is nan"),
        (lambda: vpt.decode([8641, 0]), "from 0 to 8640"),
        (lambda: survival.decode(np.full(15, -1)), "rows that have a label"),
        (lambda: survival.decode(np.full(15, 0.5)), "whole number"),
        (lambda: Controls.from_array([9] * 16), "hotbar_slot is 0 to 8"),
        (lambda: Controls.from_array([1e300] + [0] * 15), "move_x is inf"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(InputError, match=message):
        call()


@given(
    st.lists(
        st.sampled_from([0, 0.125, -0.25, 0.5, 1, -3, 3, 12, -1e30]) | st.floats(-30, 30),
        min_size=15,
        max_size=15,
    ),
    st.integers(-1, 8),
)
def test_one_steps_quick_encoding_is_the_same(numbers, slot):
    values, codec = [*numbers[:11], slot, *numbers[11:]], action_codec("survival")
    assert codec.encode_one(Controls.from_array(values)).tolist() == codec.encode(values).tolist()
