"""Ending an attempt on the play page, and changing one's mind."""

import signal

import gymnasium as gym
import pytest
from playwright.sync_api import expect

import demoreel
from browsers import in_both_browsers
from demoreel.web import play
from envs import StampEnv, TapEnv
from machine import command, link_of, running


def tap(session, count):
    target = session.step + count
    for _ in range(count):
        session.keys.press("ArrowLeft")
    session.sees(step=str(target))


@in_both_browsers
def test_keys_judge_discard_and_go_on(start, path):
    session = start(episodes=3)
    session.play()
    for episode, keys, headline in [
        ("1 of 3", ["Backspace", "Backspace"], "Discarded"),
        ("1 of 3", ["y"], "Kept: a success"),
        ("2 of 3", ["Backspace", "Escape", "n"], "Kept: a failure"),
        ("3 of 3", ["m"], "Kept: no outcome"),
    ]:
        session.is_in("playing")
        session.sees(episode=episode)
        session.wait_steps(2)
        for key in keys:
            session.keys.press(key)
        expect(session.tab.locator("#headline")).to_contain_text(headline)
        session.keys.press("Enter")
    assert [(e.seed, e.success) for e in session.episodes()] == [(0, True), (1, False), (2, None)]
    assert [result.exact for result in demoreel.replay_episodes(path)] == [True] * 3


def test_y_and_n_answer_the_question_and_mark_nothing(start):
    session = start(TapEnv())
    session.play()
    tap(session, 2)
    session.press("Backspace", "discard")
    session.press("m", "discard")
    session.press("n", "playing")
    tap(session, 1)
    for key in ("Backspace", "y", "y", "n"):
        session.keys.press(key)
    session.sees(headline="Discarded")
    session.press("Enter", "playing")
    tap(session, 1)
    assert len(session.finish()) == 1


@pytest.mark.parametrize("keys", [["y"], ["n", "m"], ["Backspace", "y"]])
def test_an_ending_is_taken_back_and_the_attempt_goes_on(start, keys):
    calls = []
    session = start(
        TapEnv(),
        {"hand_back": float("inf"), "rate": 0.1},
        mode="dagger",
        policy=lambda _: calls.append(1) or 1,
    )
    session.play()
    tap(session, 2)
    for key in keys:
        session.keys.press(key)
    session.is_in("ended")
    session.press("u", "paused")
    session.play()
    tap(session, 3)
    episode = session.finish()
    assert (len(episode), episode.success, len(calls)) == (5, None, 6)


def test_the_limit_is_seen_coming_and_the_attempt_can_then_be_marked_or_discarded(start):
    session = start(TapEnv(), max_steps=8, episodes=2)
    session.sees(limit="of 8")
    session.play()
    tap(session, 5)
    session.sees(headline="3 steps left")
    tap(session, 3)
    expect(session.tab.locator("#advice")).to_contain_text("The step limit is reached.")
    session.keys.press("y")
    session.sees(headline="Kept: a success, 8 steps")
    session.press("Enter", "playing")
    tap(session, 8)
    session.is_in("ended")
    session.press("Backspace", "discard")
    session.press("y", "ended")
    session.sees(headline="Discarded")
    session.press("Enter", "playing")
    session.sees(episode="2 of 2")
    tap(session, 1)
    session.finish()
    assert [(len(e), e.success) for e in session.episodes()] == [(8, True), (1, None)]


def test_the_envs_outcome_can_be_changed_and_put_back(start):
    session = start(StampEnv(3), episodes=2)
    session.keys.press("Enter")
    for keys, outcome in ((["n"], "a failure"), (["n", "u"], "a success")):
        session.sees(headline="Kept: a success, 3 steps")
        session.keys.press(keys[0])
        session.sees(headline="Kept: a failure, 3 steps")
        for key in keys[1:]:
            session.keys.press(key)
        session.sees(headline=f"Kept: {outcome}, 3 steps")
        session.keys.press("Enter")
    endings = [(e.end_reason, e.success) for e in session.episodes()]
    assert endings == [("terminated", False), ("terminated", True)]


def test_the_last_ending_stands_by_itself(start, monkeypatch):
    monkeypatch.setattr(play, "SECONDS_TO_RECONSIDER", 0.3)
    session = start(StampEnv(3))
    session.keys.press("Enter")
    assert session.episodes()[0].success


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize(
    ("keys", "headline", "stored"),
    [
        (["y"], "a success", [("truncated", True)]),
        (["Backspace", "y"], "Discarded", []),
        (["n", "u"], "Paused", [("interrupted", None)]),
    ],
)
def test_a_kill_keeps_to_what_the_card_said(path, player, stop, keys, headline, stored):
    words = ["--env", "envs:tests/Tap-v0", "--mode", "human", "--player", "test script"]
    with running(command("collect", path, *words, "--episodes", 2, "--port", 0)) as process:
        player.tab.goto(link_of(process))
        player.play()
        tap(player, 2)
        for key in keys:
            if key == "u":
                player.is_in("ended")
            player.keys.press(key)
        expect(player.tab.locator("#headline")).to_contain_text(headline)
        process.send_signal(stop)
        process.wait(60)
    assert not demoreel.recover(path).problems
    assert [(e.end_reason, e.success) for e in demoreel.open(path)] == stored
    assert not list(path.glob("journal/*/*/entries"))


def test_a_goal_that_is_clicked_last_is_kept(start, tab):
    session = start(gym.make("demoreel/Wood-v0"))
    session.play()
    session.wait_steps(2)
    session.press("g", "goal")
    tab.wait_for_timeout(500)  # For the step that was under way.
    tab.click("#picture", position={"x": 100, "y": 400})
    expect(tab.locator("#headline")).to_contain_text("Goal: ")
    seen = session.step
    session.press("y", "ended")
    (episode,) = session.go_on()
    assert episode.success
    assert (
        [step for step, goal in enumerate(episode["goal"]) if goal] == [seen] == [len(episode) - 1]
    )


def test_no_action_is_invented_to_keep_a_goal(start, tab):
    session = start(TapEnv())
    session.play()
    tap(session, 1)
    session.press("g", "goal")
    tab.click("#picture", position={"x": 20, "y": 100})
    session.sees(headline="Goal: this point")
    session.keys.press("y")
    expect(tab.locator("#toast")).to_contain_text("stored with your next move")
    session.press("Enter", "playing")
    tap(session, 1)
    assert [bool(goal) for goal in session.finish()["goal"]] == [False, True]
