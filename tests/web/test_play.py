"""In real Chromium, against the real command. The input is scripted, and is recorded as such."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

import demoreel
from demoreel.schemas.controls import split_controls
from machine import command, running

expect.set_options(timeout=30_000)


@contextmanager
def game(path, tab, *words):
    """Yields with the page open and paused, and stops the command as Ctrl-C does."""
    words = ("--env", "demoreel/Wood-v0", "--seed", 0, "--player", "test script", *words)
    with running(command("collect", path, "--no-browser", *words)) as process:
        tab.goto(process.stderr.readline().split()[-1])
        expect(tab.locator("#step")).to_have_text("0")
        yield process
        process.send_signal(signal.SIGINT)
        assert process.wait(30) in (0, 130)
        assert "Traceback" not in process.stderr.read()


def play(tab):
    expect(tab.locator("#headline")).to_have_text("Click to play")
    tab.mouse.click(500, 350)
    expect(tab.locator("body")).to_have_attribute("data-state", "playing")


def step_of(tab):
    return int(tab.inner_text("#step"))


def wait_steps(tab, steps=3):
    target = step_of(tab) + steps
    while step_of(tab) < target:
        tab.wait_for_timeout(20)


def test_keys_and_mouse_become_the_humans_controls_and_replay(path, tab):
    with game(path, tab, "--mode", "human"):
        play(tab)
        tab.keyboard.down("w")
        wait_steps(tab, 5)
        tab.keyboard.up("w")
        for key in ("Space", "4", "q"):
            tab.keyboard.press(key)
        tab.mouse.move(541, 330, steps=7)
        tab.mouse.down()
        tab.mouse.up()
        wait_steps(tab)
        tab.mouse.wheel(0, 100)
        wait_steps(tab)
        tab.keyboard.press("e")
        wait_steps(tab)
        tab.mouse.move(605, 330)
        tab.mouse.down(button="right")
        wait_steps(tab)
    expect(tab.locator("#headline")).to_have_text("Finished")
    (episode,) = demoreel.open(path)
    did = split_controls(episode["human_controls"])
    assert (episode.mode, episode.human, episode.end_reason) == (
        "human",
        "test script",
        "interrupted",
    )
    assert set(episode["control_source"]) == {"human"}
    assert did["move_z"].sum() >= 4
    assert all(did[name].any() for name in ("jump", "attack"))
    assert [did[name].sum() for name in ("drop", "inventory", "secondary_click")] == [1, 1, 1]
    assert did["yaw_delta"].sum() == pytest.approx(41 * 0.15)
    assert did["pitch_delta"].sum() == pytest.approx(-20 * 0.15)
    assert did["cursor_x_delta"].sum() == pytest.approx(0.1)
    assert episode["obs_equipped_slot"][-1] == 4
    assert np.median(np.diff(episode["wall_time"])) > 0.03
    assert demoreel.replay_episodes(path)[0].exact


def test_the_page_shows_the_recorded_frame_and_the_task_as_text(path, tab):
    task = "<img src=x onerror=alert(1)> Cut & run"
    with game(path, tab, "--mode", "human", "--task", task, "--max-steps", 1) as process:
        expect(tab.locator("#task")).to_have_text(task)
        expect(tab.locator("#picture")).to_have_attribute("width", "64")
        pixels = tab.evaluate("[...picture.getContext('2d').getImageData(0, 0, 64, 64).data]")
        tab.mouse.click(500, 350)
        expect(tab.locator("#headline")).to_have_text("Finished")
        assert process.wait(30) == 0
    shown = np.reshape(pixels, (64, 64, 4))[..., :3]
    np.testing.assert_array_equal(shown, demoreel.open(path)[0]["obs_rgb"][0])


@pytest.mark.parametrize("leave", ["document.exitPointerLock()", "location.reload()"])
def test_leaving_pauses_and_releases_the_keys_and_coming_back_goes_on(path, tab, leave):
    with game(path, tab, "--mode", "human"):
        play(tab)
        tab.keyboard.down("d")
        wait_steps(tab)
        tab.evaluate(leave)
        expect(tab.locator("#headline")).to_have_text("Click to play")
        tab.wait_for_timeout(500)
        paused_at = step_of(tab)
        tab.wait_for_timeout(300)
        assert step_of(tab) == paused_at
        play(tab)
        wait_steps(tab)
    strafing = demoreel.open(path)[0]["human_controls"][:, 0]
    assert strafing[:paused_at].any()
    assert not strafing[paused_at:].any()


def test_a_human_takes_over_from_a_policy(path, tab):
    with game(path, tab, "--mode", "dagger", "--policy", "expert", "--expert", "human"):
        play(tab)
        expect(tab.locator("#source")).to_have_text("policy")
        tab.keyboard.press("s")
        expect(tab.locator("#source")).to_have_text("you")
        expect(tab.locator("#source")).to_have_text("policy")
    (episode,) = demoreel.open(path)
    assert (episode["label_mask"] == (episode["control_source"] == "human")).all()
    assert episode["label_controls"][episode["label_mask"]][0, 1] == -1


def test_a_second_tab_is_turned_away(path, tab):
    with game(path, tab, "--mode", "human"):
        other = tab.context.new_page()
        other.goto(tab.url)
        expect(other.locator("#headline")).to_have_text("Open in another tab")
