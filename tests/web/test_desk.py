import time

import pytest

from demoreel.web import desk as desks
from demoreel.web.desk import Desk
from demoreel.web.messages import Drawn, End, HandBack, Hold, Motion, Run


class Clock:
    """Waiting only moves it on. It gives up once the desk has waited for a minute."""

    now = 100.0

    def wait(self, seconds):
        self.now += seconds
        if self.now > 160:
            raise TimeoutError


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(desks, "time", type(time)("time"))
    desks.time.monotonic = lambda: clock.now
    return clock


def playing(clock, stepwise=False):
    desk = Desk()
    desk._changed.wait = clock.wait
    desk.begin(0.05, stepwise)
    say(desk, Drawn(1, 0), Run(True))
    return desk


def alone(press, earlier):
    return False


def say(desk, *messages):
    for message in messages:
        desk.receive(message)


def test_steps_keep_the_beat_and_a_late_one_is_counted_but_not_made_up_for(clock):
    desk, times, late = playing(clock), [], []
    for step, work in enumerate([0.01, 0.01, 0.2, 0.0, 0.0]):
        late.append(desk.wait(step, False, alone).late)
        times.append(clock.now - 100)
        clock.now += work
    assert times == pytest.approx([0, 0.05, 0.1, 0.3, 0.325])
    assert late == [False, False, False, True, False]


def test_the_seen_step_is_the_one_on_screen_at_the_input(clock):
    desk = playing(clock)
    say(desk, Drawn(1, 2), Hold("jump", 1), Drawn(1, 3))
    assert [desk.wait(step, False, alone).seen_step for step in (4, 5)] == [2, 3]


def test_the_game_does_not_run_far_ahead_of_the_picture(clock):
    desk = playing(clock)
    assert desk.wait(10, False, alone).seen_step == 0
    with pytest.raises(TimeoutError):
        desk.wait(11, False, alone)


def test_a_pause_lets_go_of_keys_but_loses_no_motion(clock):
    desk = playing(clock)
    say(desk, Hold("left", 1))
    desk.wait(0, False, alone)
    say(desk, Motion(3, 0), Run(False), Motion(50, 0), Hold("jump", 1), Run(True))
    gathered = desk.wait(1, False, alone).gathered
    assert (gathered.amounts, gathered.x) == ({}, 3)


def test_handing_back_lets_go_of_keys(clock):
    desk = playing(clock)
    say(desk, Hold("left", 1))
    desk.wait(0, False, alone)
    say(desk, HandBack())
    turn = desk.wait(1, True, alone)
    assert turn.hands_back
    assert not turn.gathered


def test_what_was_meant_for_one_attempt_never_reaches_the_next(clock):
    desk = playing(clock)
    say(desk, Hold("attack", 1))
    desk.end()
    desk.begin(0.05, False)
    say(desk, Drawn(1, 9), End(True, True), Run(True), Hold("jump", 1), Drawn(2, 0), Run(True))
    assert not desk.wait(0, False, alone).gathered


def test_where_a_key_is_a_step_it_repeats_only_after_a_moment(clock):
    desk, times = playing(clock, stepwise=True), []
    say(desk, Hold("left", 1))
    for step in range(3):
        assert not desk.wait(step, True, alone).late
        times.append(clock.now - 100)
    assert times == pytest.approx([0, 0.25, 0.3])


def test_keys_that_were_pressed_before_an_ending_are_played_first(clock):
    desk = playing(clock, stepwise=True)
    say(desk, Hold("left", 1), Hold("right", 1), End(True), Hold("up", 1))
    assert [desk.wait(step, True, alone).gathered.presses for step in (0, 1)] == [
        ("left",),
        ("right",),
    ]
    assert (desk.wait(2, True, alone), clock.now) == (End(True), 100)


def test_patience_runs_out_only_in_play(clock):
    desk = playing(clock, stepwise=True)
    assert desk.wait(0, True, alone, patience=0.8).is_overdue
    assert clock.now == pytest.approx(100.8)
    say(desk, Run(False))
    with pytest.raises(TimeoutError):
        desk.wait(1, True, alone, patience=0.8)
