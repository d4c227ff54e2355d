from functools import partial

import pytest

from demoreel import Controls
from demoreel.schemas import PlayerView
from demoreel.web.input import Input
from demoreel.web.keymaps.scheme import SchemeKeys
from demoreel.web.messages import Hold, Motion


def tap(control):
    return [Hold(control, 1), Hold(control, 0)]


def steps(events, count, aspect=1, **view):
    gathered, keys, view = (
        Input(),
        SchemeKeys(Controls.scheme, 0.05, Controls.from_array),
        PlayerView(**view),
    )
    for event in events:
        gathered.add(event)
    fits = partial(keys.fits, view=view)
    return [keys.action(gathered.take(fits), view, aspect) for _ in range(count)]


def test_a_tap_lasts_one_step_and_a_held_key_goes_on():
    assert steps([*tap("jump"), Hold("left", 1)], 2) == [
        Controls(jump=True, move_x=-1),
        Controls(move_x=-1),
    ]


def test_two_presses_of_a_toggle_in_one_step_both_count():
    taps = [*tap("inventory"), Hold("inventory", 1)]
    assert [controls.inventory for controls in steps(taps, 3)] == [True, True, False]


def test_motion_adds_up_and_is_used_once():
    assert steps([Motion(30, 5), Motion(-10, 15)], 2) == [
        Controls(yaw_delta=3, pitch_delta=3),
        Controls(),
    ]


def test_in_a_screen_the_mouse_is_the_cursor():
    events = [Motion(100, 50), Hold("attack", 1), Hold("forward", 1)]
    assert steps(events, 2, aspect=2, in_screen=True) == [
        Controls(cursor_x_delta=0.125, cursor_y_delta=0.125, primary_click=True),
        Controls(),
    ]


def test_the_wheel_goes_round_the_hotbar():
    assert steps(tap("previous_slot"), 1)[0].hotbar_slot == 8
    events = [*tap("next_slot"), *tap("slot_5"), *tap("next_slot"), *tap("next_slot")]
    assert [controls.hotbar_slot for controls in steps(events, 2, slot=7)] == [6, -1]


def test_a_stick_counts_by_where_it_is_or_else_by_how_far_it_was_flicked():
    events = [Hold("forward", 1), Hold("forward", 0.5)]
    events += [Hold("look_right", amount) for amount in (0.2, 0.8, 0.4, 0)]
    first, second = steps(events, 2)
    assert (first.move_z, first.yaw_delta) == (0.5, pytest.approx(0.8 * 150 / 20))
    assert second == Controls(move_z=0.5)


def test_opposite_taps_take_a_step_each():
    assert [c.move_x for c in steps([*tap("left"), *tap("right"), *tap("left")], 4)] == [
        -1,
        1,
        -1,
        0,
    ]
