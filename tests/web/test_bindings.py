"""Changing the keys on the play page."""

import json

import gymnasium as gym
import pytest
from playwright.sync_api import expect

from browsers import in_both_browsers
from demoreel.sim.minecraft.controls import split_controls
from demoreel.web.keymaps.base import Control
from demoreel.web.messages import Preferences
from demoreel.web.preferences import PreferencesFile
from envs import TapEnv
from machine import wait_for


def key_of(tab, label):
    return tab.get_by_title(f"Change the key for {label}", exact=True)


def test_keys_and_sensitivity_belong_to_the_env_on_any_port(start, tab, tmp_path):
    first = start()
    key_of(tab, "Jump").click()
    first.keys.press("q")
    first.sees(toast="Q was the key for “Drop”, which now has none.")
    expect(tab.locator("#advice")).to_contain_text("No key for: Drop.")
    tab.fill("#sensitivity", "2")
    wait_for(lambda: any("2.0" in f.read_text() for f in tmp_path.glob("settings/*/keys/*.json")))
    first.page.close()

    other = start(gym.make("demoreel/Survival-v0"), store=tmp_path / "other")
    expect(key_of(tab, "Jump")).to_have_text("Space")
    other.page.close()

    session = start()
    assert session.page.url.split("/")[2] != first.page.url.split("/")[2]
    session.mouse.click(300, 200)
    session.is_in("playing")
    session.keys.down("q")
    session.mouse.move(310, 200)
    session.wait_steps()
    controls = split_controls(session.finish()["human_controls"])
    assert (controls["jump"][-1], controls["drop"].any()) == (True, False)
    assert controls["yaw_delta"].sum() == pytest.approx(3)


@in_both_browsers
def test_a_click_elsewhere_backs_out_and_one_on_the_key_binds_the_button(start, tab):
    session = start()
    jump, mining = key_of(tab, "Jump"), key_of(tab, "Mine, attack")
    jump.dblclick()
    expect(jump).to_have_text("Press…")
    session.mouse.click(300, 100)
    expect(jump).to_have_text("Space")
    expect(mining).to_have_text("Left button")
    session.is_in("paused")
    jump.click()
    tab.wait_for_timeout(600)
    jump.click()
    expect(jump).to_have_text("Left button")
    session.sees(toast="Left button was the key for “Mine, attack”, which now has none.")


def test_a_new_key_replaces_only_the_one_that_is_shown(start, tab):
    session = start()
    key_of(tab, "Game command").click()
    session.keys.press("c")
    session.press("/", "command")


@in_both_browsers
def test_enter_starts_the_game_after_the_keys_are_restored(start, tab):
    session = start(TapEnv())
    key_of(tab, "Action 0").click()
    session.keys.press("a")
    tab.get_by_role("button", name="Restore the usual keys").click()
    expect(key_of(tab, "Action 0")).to_have_text("←")
    session.press("Enter", "playing")


def test_a_file_of_keys_is_read_as_editors_save_it_and_a_broken_one_is_named(caplog):
    file = PreferencesFile("../a/Game-v0", [Control("jump", "Jump", ("Space",))])
    assert (file.path.parent.name, file.read()) == ("keys", Preferences())
    file.write(chosen := Preferences({"jump": ["KeyJ"]}, 2))
    text = file.path.read_text()
    file.path.write_text(text, "utf-8-sig", newline="\r\n")
    assert file.read() == chosen
    file.path.write_text(json.dumps({"sensitivity": 99}))
    assert file.read() == Preferences()
    assert str(file.path) in caplog.text
