"""A browser with a window, on a virtual screen, with the X server's own keys and pointer."""

import os
import subprocess

import pytest

import browsers
import demoreel
from demoreel.sim.minecraft.controls import split_controls
from machine import program


@pytest.fixture(scope="module")
def display():
    """The environment of a program on that screen."""
    words = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1200x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        finally:
            server.terminate()


@pytest.fixture(params=[browsers.chromium, browsers.firefox], ids=["chromium", "firefox"])
def tab(request, playwright, display):
    browser = request.param(playwright, headless=False, env=display)
    with browser, browsers.tab_of(browser, no_viewport=True) as page:
        yield page


def test_a_locked_pointer_turns_past_the_screens_edge_and_esc_frees_it(start, tab, display, path):
    def xdotool(*words):
        subprocess.run([program("xdotool"), *map(str, words)], env=display, check=True)

    session = start()
    # With no window manager, nothing else gives the window the keyboard.
    xdotool("search", "--sync", "--onlyvisible", "--name", "Your turn", "windowfocus", "--sync")
    xdotool("mousemove", 250, 300, "sleep", 0.2, "click", 1)
    session.is_in("playing")
    assert tab.evaluate("document.pointerLockElement.id") == "picture"
    session.wait_steps()
    xdotool(*["mousemove_relative", 20, 0, "sleep", 0.02] * 100)
    xdotool("keydown", "w", "sleep", 0.3, "keyup", "w", "click", 3)
    session.wait_steps()
    xdotool("key", "Escape")
    session.is_in("paused")
    assert tab.evaluate("document.pointerLockElement") is None
    xdotool("key", "y")
    session.is_in("ended")
    xdotool("key", "Return")
    (episode,) = session.episodes()
    did = split_controls(episode["human_controls"])
    # The screen's edge is 950 pixels away. On a busy machine, Firefox reports fewer than all 2,000.
    assert 1400 < did["yaw_delta"].sum() / 0.15 < 2200
    assert abs(did["pitch_delta"]).sum() < 1
    assert (did["move_z"].any(), did["use"].any(), did["attack"].any()) == (True, True, False)
    assert episode.success
    assert demoreel.replay_episodes(path)[0].exact
