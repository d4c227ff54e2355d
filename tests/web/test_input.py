from demoreel import Controls
from demoreel.web.input import Input, Move, Press, Release, Scroll, Select, View


def steps(events, count, view=View()):  # noqa: B008
    gathered = Input()
    for event in events:
        gathered.add(event)
    return [gathered.take(view) for _ in range(count)]


def test_a_tap_lasts_one_step_and_a_held_key_goes_on():
    assert steps([Press("jump"), Release("jump"), Press("left")], 2) == [
        Controls(jump=True, move_x=-1),
        Controls(move_x=-1),
    ]


def test_two_presses_of_a_toggle_in_one_step_both_count():
    taps = [Press("inventory"), Release("inventory"), Press("inventory")]
    assert [controls.inventory for controls in steps(taps, 3)] == [True, True, False]


def test_motion_adds_up_and_is_used_once():
    assert steps([Move(30, 5), Move(-10, 15)], 2) == [
        Controls(yaw_delta=3, pitch_delta=3),
        Controls(),
    ]


def test_in_a_screen_the_mouse_is_the_cursor():
    events = [Move(64, 32), Press("attack"), Press("forward")]
    assert steps(events, 2, View(in_screen=True, aspect=2)) == [
        Controls(cursor_x_delta=0.1, cursor_y_delta=0.1, primary_click=True),
        Controls(),
    ]


def test_the_wheel_goes_round_the_hotbar():
    assert steps([Scroll(-1)], 1)[0].hotbar_slot == 8
    assert steps([Scroll(1), Select(4), Scroll(1)], 1, View(slot=7))[0].hotbar_slot == 5
