"""A scripted person at the window of a game that gathers its input."""

import math

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from bridges import serving, socket_env, with_window
from demoreel import Controls, InputError
from demoreel.collect.players.window import GameWindow

WALK, TURN, JUMP = Controls(move_z=1), Controls(yaw_delta=2.25), Controls(jump=True)


def policy(observation):
    return WALK


def collect(path, hands, hand_back=1.0, **options):
    window = GameWindow("script", hand_back=hand_back, countdown=0)
    with with_window(hands) as port, socket_env(port) as env:
        episodes = demoreel.collect_episodes(env, path, human=window, **options)
        assert env.unwrapped.control_mode == "agent"  # So that a policy can be evaluated next.
    return episodes


def rows(episode, column):
    return [None if np.isnan(row).any() else Controls.from_array(row) for row in episode[column]]


def test_every_step_of_a_person_alone_is_a_label(path):
    (episode,) = collect(path, {0: TURN, 2: JUMP}, mode="human", max_steps=3)
    assert rows(episode, "label_controls") == [TURN, Controls(), JUMP]
    assert rows(episode, "executed_controls") == [TURN, Controls(), JUMP]
    assert episode["label_actions"][:, 2].tolist() == [0, 0, 1]
    assert rows(episode, "policy_controls") == [None] * 3
    assert (episode.human, episode.mode) == ("script", "human")
    assert demoreel.replay_episodes(path)[0].exact  # The labels are all that moved the world.


@pytest.mark.parametrize(
    ("hand_back", "sources"), [(0, "ahahaaaa"), (0.2, "ahhhhaaa"), (0.6, "ahhhhhha")]
)
def test_in_dagger_a_person_keeps_control_until_they_are_quiet(hand_back, sources, path):
    """A pause between two inputs is a label, but the quiet before the hand-back is none."""
    options = {"mode": "dagger", "policy": policy, "max_steps": 8, "episodes": 2}
    for episode in collect(path, {1: TURN, 3: JUMP}, hand_back, **options):
        assert "".join(source[0] for source in episode["control_source"]) == sources
        executed = [
            {1: TURN, 3: JUMP}.get(step, Controls()) if source == "h" else WALK
            for step, source in enumerate(sources)
        ]
        labels = [None if step > 3 or did == WALK else did for step, did in enumerate(executed)]
        assert rows(episode, "label_controls") == labels
        assert rows(episode, "executed_controls") == executed
        assert rows(episode, "policy_controls") == [WALK] * 8


def test_a_nudge_of_the_mouse_is_no_takeover(path):
    nudge = Controls(yaw_delta=0.15)
    (episode,) = collect(path, {1: nudge}, mode="dagger", policy=policy, max_steps=5)
    assert not episode["label_mask"].any()
    assert rows(episode, "executed_controls")[2:] == [WALK] * 3


def test_a_recorder_alone_records_a_person_as_minecraft_gyms_does(path):
    with with_window({1: TURN}) as port:
        env = socket_env(port, control_mode="dagger")
        with demoreel.Recorder(env, path, mode="dagger") as recorder:
            recorder.reset()
            for _ in range(3):
                recorder.step(WALK)
    assert rows(demoreel.open(path)[0], "label_controls") == [None, TURN, None]


def test_daggers_rounds_are_taught_at_the_window_and_evaluated_without_it(path, caplog):
    window = GameWindow(hand_back=0, countdown=0)
    with with_window({1: TURN}) as port, socket_env(port, max_episode_steps=4) as env:
        options = {"rounds": 2, "episodes": 1, "eval_episodes": 1, "train": lambda *_: policy}
        run = demoreel.run_dagger(env, path, human=window, **options)
    assert [finished.intervention_rate for finished in run.rounds] == [1, 0.25]
    assert "Training after round 1 of 2" in caplog.text


def test_the_window_is_the_default_human_and_gives_time_to_switch(path, monkeypatch):
    waits = []
    monkeypatch.setattr("demoreel.collect.players.window.sleep", waits.append)
    with with_window({0: TURN}) as port, socket_env(port) as env:
        played = demoreel.collect_episodes(env, path, mode="human", max_steps=1, episodes=2)
    assert [rows(episode, "label_controls") for episode in played] == [[TURN]] * 2
    assert waits == [3]


def test_what_a_window_cannot_do_is_refused(path):
    with pytest.raises(InputError, match="cannot show a call for help"):
        collect(path, {}, mode="dagger", policy=policy, ask=0.5)
    with pytest.raises(InputError, match="finite"):
        GameWindow(hand_back=math.inf)
    with serving() as port, socket_env(port) as served:
        for env in (served, gym.make("CartPole-v1")):
            with pytest.raises(InputError, match="no window of its own"):
                demoreel.collect_episodes(env, path, mode="human", human=GameWindow())
