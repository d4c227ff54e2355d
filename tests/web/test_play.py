"""Playing, in real Chromium."""

import signal

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from playwright.sync_api import expect

import demoreel
from browsers import in_both_browsers
from demoreel.schemas.clicks import MASK_MODEL
from demoreel.sim.minecraft.controls import split_controls
from envs import SampleEnv, StampEnv, TapEnv
from machine import command, link_of, running
from models import downloaded

# Chromium cannot be given a gamepad, so this stands in for what it would report.
GAMEPAD = """
window.pad = {
  connected: true,
  axes: [0.1, 0, -0.1, 0],
  buttons: Array.from({ length: 16 }, () => ({ pressed: false })),
};
navigator.getGamepads = () => [null, pad];
"""


def did(episode):
    return split_controls(episode["human_controls"])


def pixels(tab):
    return tab.evaluate(
        """() => {
          const { width, height } = picture;
          const { data } = picture.getContext("2d").getImageData(0, 0, width, height);
          return [[height, width, 4], [...data]];
        }"""
    )


def test_keys_and_mouse_become_the_humans_controls_and_replay(path, player):
    words = ["--env", "demoreel/Survival-v0", "--mode", "human", "--player", "test script"]
    with running(command("collect", path, *words, "--seed", 0, "--port", 0)) as process:
        player.tab.goto(link_of(process))
        player.sees(headline="Click to play", task="Survive.", light="Not recording", step="0")
        player.mouse.click(300, 200)
        player.sees(light="Recording", source="you")
        player.keys.down("w")
        player.wait_steps()
        player.keys.up("w")
        for key in ("Space", "4", "q"):
            player.keys.press(key)
        player.mouse.move(341, 180, steps=7)
        player.mouse.down()
        player.mouse.up()
        player.mouse.wheel(0, 100)
        player.wait_steps()
        player.keys.press("e")
        player.wait_steps()
        player.mouse.move(421, 180)
        player.mouse.down(button="right")
        player.wait_steps()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    player.sees(headline="Finished")
    (episode,) = demoreel.open(path)
    assert (episode.mode, episode.human, episode.ticks_per_step) == ("human", "test script", 1)
    assert set(episode["control_source"]) == {"human"}
    sums = {name: values.sum() for name, values in did(episode).items()}
    assert sums["move_z"] >= 2
    assert min(sums["jump"], sums["attack"]) >= 1
    assert [sums[name] for name in ("drop", "inventory", "secondary_click")] == [1, 1, 1]
    turned = [sums[name] for name in ("yaw_delta", "pitch_delta", "cursor_x_delta")]
    assert turned == pytest.approx([41 * 0.15, -20 * 0.15, 0.1])
    assert episode["obs_equipped_slot"][-1] == 4
    lag = np.arange(len(episode)) - episode["seen_step"]
    assert 0 <= lag.min() <= lag.max() <= len(episode) / 2
    assert demoreel.replay_episodes(path)[0].exact


@in_both_browsers
def test_the_picture_is_large_or_exactly_as_recorded(start, tab):
    session = start()
    tab.wait_for_function("() => picture.width > 600 && picture.width < 700")
    tab.select_option("#quality", "recorded")
    expect(tab.locator("#picture")).to_have_attribute("width", "64")
    shape, values = pixels(tab)
    session.play()
    session.wait_steps(1)
    first = session.finish()["obs_rgb"][0]
    np.testing.assert_array_equal(np.reshape(values, shape)[..., :3], first)


@pytest.mark.parametrize("name", ["Wood", "Diamond"])
def test_commands_are_recorded_and_a_bad_one_changes_nothing(start, path, name):
    session = start(gym.make(f"demoreel/{name}-v0"))
    session.play()
    session.press("t", "command")
    session.keys.type("/give @s <b>diamnd</b>\n")
    expect(session.tab.locator("#toast")).to_contain_text("<b>diamnd</b>")
    session.tab.fill("#command", "/give @s diamond 5")
    session.press("Enter", "playing")
    session.wait_steps()
    episode = session.finish()
    assert list(filter(None, episode["commands"])) == [["/give @s diamond 5"]]
    assert episode["obs_inventory_counts" if name == "Wood" else "obs_inventory"][-1].max() == 5
    assert (episode["human_controls"] == demoreel.Controls().to_array()).all()
    assert demoreel.replay_episodes(path)[0].exact


@pytest.mark.parametrize("modifiers", [[], ["Shift"]])
def test_a_goal_is_stored_with_the_step_whose_picture_was_clicked(start, tab, modifiers):
    session = start(gym.make("demoreel/Wood-v0", segmentation=True))
    session.press("g", "goal")
    side = tab.locator("#picture").bounding_box()["width"]
    tab.click("#picture", position={"x": side / 4, "y": side * 0.75}, modifiers=modifiers)
    session.sees(headline="Goal: this point" if modifiers else "Goal: grass block")
    session.press("Enter", "playing")
    session.wait_steps(2)
    episode = session.finish()
    goal, *later = episode["goal"]
    assert set(later) == {None}
    assert (goal["x"], goal["y"]) == pytest.approx((0.25, 0.75), abs=0.01)
    if modifiers:
        assert (goal["object"], goal["mask"]) == (None, None)
    else:
        assert goal["mask"][48, 16]
        assert len(set(episode["obs_segmentation"][0][goal["mask"]])) == 1


def test_a_gamepad_starts_the_game_and_plays_it(start, tab):
    tab.add_init_script(GAMEPAD)
    session = start()
    tab.evaluate("pad.buttons[9].pressed = true")
    session.is_in("playing")
    session.wait_steps(2)
    tab.evaluate("pad.axes = [0.1, -0.6, 1, 0]")
    session.wait_steps()  # Inputs that come together may still fall on both sides of a step.
    tab.evaluate("pad.buttons[7].pressed = true")
    session.wait_steps()
    tab.evaluate("pad.connected = false")
    session.is_in("paused")
    controls = did(session.finish())
    held = controls["attack"]
    assert not controls["move_x"].any()
    assert (set(controls["move_z"][held]), set(controls["yaw_delta"][held])) == ({0.5}, {7.5})


def test_a_human_takes_over_and_hands_back(start):
    session = start(
        mode="dagger",
        policy=lambda _: demoreel.Controls(yaw_delta=9),
        options={"hand_back": float("inf")},
    )
    session.play()
    session.wait_steps()
    session.sees(source="policy")
    session.keys.down("s")
    session.sees(source="you")
    session.keys.press("h")
    session.sees(source="policy")
    session.wait_steps()
    episode = session.finish()
    by_human = episode["control_source"] == "human"
    assert np.count_nonzero(np.diff(by_human)) == 2
    assert (episode["label_mask"] == by_human).all()
    assert (episode["label_controls"][by_human, 1] == -1).all()
    assert (episode["policy_controls"][:, 9] == 9).all()


@pytest.mark.parametrize("hand_back", [0.5, float("inf")])
def test_the_quiet_steps_before_control_goes_back_are_no_labels(start, hand_back):
    session = start(
        mode="dagger",
        policy=lambda _: demoreel.Controls(yaw_delta=9),
        options={"hand_back": hand_back},
    )
    session.play()
    session.keys.down("s")
    session.sees(source="you")
    session.keys.up("s")
    if hand_back > 1:
        session.wait_steps()
        session.keys.press("h")
    session.sees(source="policy")
    episode = session.finish()
    pressed = episode["human_controls"][:, 1] == -1
    assert (episode["control_source"] == "human").sum() > pressed.sum() > 0
    assert (episode["label_mask"] == pressed).all()


def test_a_nudge_of_the_mouse_takes_nothing_over(start):
    session = start(mode="dagger", policy=lambda _: demoreel.Controls(yaw_delta=9))
    session.mouse.move(500, 350)
    session.play()
    session.wait_steps()
    session.mouse.move(501, 351)
    session.wait_steps()
    nudged = session.step
    with session.glimpses(source="you"):
        session.mouse.move(600, 351)
    by_human = session.finish()["control_source"] == "human"
    assert by_human.argmax() >= nudged


def test_the_game_waits_for_a_human_when_the_policy_asks(start):
    session = start(
        StampEnv(8),
        mode="dagger",
        policy="random",
        ask=lambda observation: observation["state"][1] in (2, 5),
        options={"hand_back": 0},
    )
    session.play()
    session.sees(headline="The policy asks for help", step="2", light="Not recording")
    session.keys.press("h")
    session.sees(step="5", source="nobody")
    session.keys.press("ArrowLeft")
    (episode,) = session.go_on()
    assert np.flatnonzero(episode["help_asked"]).tolist() == [2, 5]
    assert np.flatnonzero(episode["label_mask"])[0] == episode["seen_step"][5] == 5
    assert episode["label_controls"][5].tolist() == [-1, 0]


def test_an_env_with_no_picture_is_played_by_render_a_key_at_a_time(start, tab):
    env = SampleEnv(action_space=spaces.Discrete(3))
    env.render_mode, env.render = "rgb_array", lambda: np.full((300, 400, 3), 90, np.uint8)
    session = start(env)
    expect(tab.locator("#picture")).to_have_attribute("width", "400")
    session.play()
    session.sees(headline="Your move")
    for step, key in enumerate("313", 1):
        session.keys.press(key)
        session.sees(step=str(step))
    assert session.go_on()[0]["label_actions"].tolist() == [2, 0, 2]


def test_one_page_serves_call_after_call_and_says_what_it_waits_for(start):
    session = start(StampEnv(3), round=1)
    session.keys.press("Enter")
    session.go_on()
    session.sees(headline="Waiting for the next episode", episode="1", round="1")
    session.page.announce("Training <i>now</i>")
    session.sees(headline="Training <i>now</i>", outcome="Last episode kept: a success, 3 steps.")
    session.collect(StampEnv(3), round=2)
    session.sees(headline="Click to play", episode="2", round="2", step="0")
    session.keys.press("Enter")
    assert session.go_on()[0].round == 2


@in_both_browsers
@pytest.mark.parametrize("keys", [None, {"left": 0, "right": 1, "idle": 0}])
def test_taps_that_are_quicker_than_the_steps_all_count_in_order(start, keys):
    session = start(TapEnv(), {"rate": 4, "keys": keys})
    session.play()
    for key in ["ArrowRight", "ArrowLeft"] * 4:
        session.keys.press(key)
    episode = session.finish()
    assert episode["actions"][episode["human_touched"] == 1].tolist() == [1, 0] * 4


@pytest.mark.parametrize("hand_back", [0.5, float("inf")])
def test_a_game_that_waits_says_whose_move_it_is_and_goes_back_to_the_policy(start, hand_back):
    options = {"hand_back": hand_back, "rate": 5}
    session = start(TapEnv(), options, mode="dagger", policy=lambda _: 1)
    quiet = ", or after 0.5 s with no input" if hand_back < 1 else ""
    expect(session.tab.locator("#advice")).to_contain_text(f"goes on when you press H{quiet}.")
    session.play()
    with session.glimpses(headline="Your move"):
        session.keys.press("ArrowLeft")
    if not quiet:
        session.keys.press("h")
    session.sees(source="policy")
    session.wait_steps(2)
    episode = session.finish()
    assert episode["label_controls"][episode["label_mask"]].tolist() == [0]
    assert episode["control_source"].tolist().count("human") == 1


def test_play_goes_on_while_sam_outlines_a_goal_and_the_points_are_stored(start, tab):
    session = start(options={"mask_model": downloaded(MASK_MODEL)})
    side = tab.locator("#picture").bounding_box()["width"]

    def click_with_a_point_against():
        session.press("g", "goal")
        tab.click("#picture", position={"x": side / 4, "y": side * 0.75})
        session.sees(headline="Goal: grass block")
        tab.click("#picture", position={"x": side / 2, "y": side / 10}, button="right")
        expect(tab.locator(".marker.against")).to_be_visible()

    click_with_a_point_against()
    session.sees(advice="Outlining it. You need not wait.")
    session.press("Enter", "playing")
    session.wait_steps(2)
    click_with_a_point_against()
    expect(tab.locator("#mask")).to_be_visible(timeout=180_000)
    first, _ = filter(None, session.finish()["goal"])
    assert first["mask"] is None
    assert np.round(first["points"], 1).tolist()[1] == [0.5, 0.1, False]
