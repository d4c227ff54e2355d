"""Choosing among named legal actions."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from playwright.sync_api import expect

import demoreel
from browsers import in_both_browsers
from demoreel.schemas.capabilities import Declaration, PlayerView
from demoreel.web.menu import Menu, wants_menu
from machine import lacking

NAMES = ["chop-wood", "craft-wood_pickaxe", "craft-stone_pickaxe", "<b>nap</b>", "mine-diamond"]


class Workshop(gym.Env):
    """Its actions count from 10. The stone pickaxe is legal after the wooden one."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(5, start=10)
    declaration = Declaration(action_names=NAMES, action_notes=[f"Note {n}" for n in range(5)])

    def reset(self, *, seed=None, options=None):
        self._done = []
        return 0, {"action_mask": self.action_masks()}

    def step(self, action):
        self._done.append(NAMES[action - 10])
        return 0, 0.0, False, False, {"action_mask": self.action_masks()}

    def action_masks(self):
        return np.array([1, 1, NAMES[1] in self._done, 1, 0], bool)

    def player_view(self, width, height):
        return PlayerView(words={"Done": self._done.copy()})


def at_step(session, step):
    expect(session.tab.locator("#options")).to_have_attribute("data-step", str(step))


def choose(session, typed, *keys):
    step = session.step
    session.keys.type(typed)
    for key in (*keys, "Enter"):
        session.keys.press(key)
    at_step(session, step + 1)


def listed(session, *names):
    expect(session.tab.locator("#options b")).to_have_text(names)


def finish(session):
    session.press("Escape", "paused")
    return session.finish()


@in_both_browsers
def test_typing_arrows_and_clicks_choose(start):
    session = start(Workshop())
    session.play()
    listed(session, NAMES[0], NAMES[1], NAMES[3])
    session.keys.press("Enter")  # Nothing is chosen yet.
    choose(session, "pick wood")
    choose(session, "csp")
    choose(session, "")
    choose(session, "pickaxe", "ArrowDown", "ArrowDown", "ArrowUp")
    choose(session, "nam", "Backspace")  # N, M and Backspace would end the episode, if paused.
    session.tab.click("#option-0")
    at_step(session, 6)
    expect(session.tab.locator("#words li.new")).to_contain_text([NAMES[0]])
    episode = finish(session)
    assert episode["human_controls"].tolist() == [11, 12, 12, 11, 13, 10]
    assert episode["seen_step"].tolist() == [*range(6)]
    assert set(episode["control_source"]) == {"human"}


def test_an_illegal_action_is_explained_and_cannot_be_chosen(start):
    session = start(Workshop())
    session.play()
    session.keys.type("stone")
    expect(session.tab.locator("#options li")).to_have_text([f"{NAMES[2]}not legal nowNote 2"])
    session.tab.click("#option-2", force=True)
    session.keys.press("Enter")
    session.sees(toast=f"{NAMES[2]} is not legal now.")
    session.press("Escape", "playing")
    session.sees(tally="3 of 5 actions are legal")
    choose(session, "chop")
    assert finish(session)["actions"].tolist() == [10]


def test_the_policy_shows_its_move_and_waits_once_choosing_begins(start):
    session = start(Workshop(), {"rate": 0.1}, mode="dagger", policy=lambda _: 13)
    session.play()
    listed(session, NAMES[3], NAMES[0], NAMES[1])
    session.keys.press("Tab")
    at_step(session, 1)
    session.keys.type("ch")
    session.sees(source="you")
    choose(session, "op")
    choose(session, "")  # The policy's move, as their own.
    session.keys.press("Tab")
    session.sees(source="policy")
    episode = finish(session)
    assert episode["control_source"][:4].tolist() == ["agent", "human", "human", "agent"]
    assert episode["human_actions"][:4].tolist() == [-1, 0, 3, -1]
    assert set(episode["policy_controls"]) == {13}


def test_a_diamond_can_be_had_in_hcraft_by_keyboard_alone(start, path):
    try:
        env = demoreel.make_env("MineHcraft-Diamond-v1")
    except demoreel.InputError as error:
        lacking(str(error))
    session = start(env)
    session.play()
    for typed in (
        *("sfw", "", "", "", "plank", "", "", "", "stick", "", "cct", "pct", "cwp", "cob", "", ""),
        *("csp", "cob stone_pickaxe", "", "", "", "furnace", "place", "under", "iron", "", ""),
        *("forest", "smelt", "cip", "bedrock"),
    ):
        choose(session, typed)
    session.keys.type("diamond\n")
    (episode,) = session.go_on()
    assert episode.success
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"]


@pytest.mark.parametrize("place", [2, 5])
def test_the_server_refuses_what_a_stale_page_chose(place):
    menu = Menu(Workshop())
    menu.offer(0, np.array([1, 1, 0, 1, 0], bool), None)
    with pytest.raises(demoreel.InputError, match="is not legal now"):
        menu.choose(place, 0)
    assert menu.choose(3, 0) == 13


def test_a_choice_from_before_the_policys_move_is_refused():
    menu = Menu(Workshop())
    menu.offer(0, None, 10)
    menu.leave_to_policy()
    menu.offer(1, None, 11)
    with pytest.raises(demoreel.InputError, match="The policy had just moved"):
        menu.choose(0, 0)
    assert menu.choose(0, 1) == 10


@in_both_browsers
def test_a_double_click_is_one_action(start):
    session = start(Workshop())
    session.play()
    session.tab.dblclick("#option-3", delay=100)
    at_step(session, 1)
    assert finish(session)["actions"].tolist() == [13]


def test_the_rows_hold_still_under_a_pointer_and_none_that_slid_there_is_chosen(start, tab):
    moves = itertools.cycle([10, 11, 13])
    session = start(Workshop(), {"rate": 5}, mode="dagger", policy=lambda _: next(moves))
    session.play()
    session.wait_steps(2)
    tab.hover("#search")
    box = tab.locator("#options").bounding_box()
    session.mouse.move(box["x"] + 40, box["y"] + 15)
    session.sees(headline="Your move")
    session.mouse.move(box["x"] + 41, box["y"] + 15)
    pointed, step = tab.inner_text("#options b"), session.step
    tab.wait_for_timeout(600)
    session.mouse.down(), session.mouse.up()
    at_step(session, step + 1)  # The policy's next move now heads the list, under the pointer.
    session.mouse.down(), session.mouse.up()
    expect(tab.locator("#toast")).to_contain_text("The rows had moved")
    episode = finish(session)
    assert episode["label_controls"][episode["label_mask"]].tolist() == [10 + NAMES.index(pointed)]


@pytest.mark.parametrize("leave", ["location.reload()", "dispatchEvent(new Event('blur'))"])
def test_typing_after_coming_back_is_a_search(start, leave):
    session = start(Workshop())
    session.play()
    choose(session, "chop")
    session.press("Escape", "paused")
    session.tab.evaluate(leave)
    expect(session.tab.locator("#advice")).to_contain_text("Type to go on")
    session.keys.type("mine")
    expect(session.tab.locator("#search")).to_have_value("mine")
    session.is_in("playing")


def test_typing_that_runs_past_the_end_marks_nothing(start):
    session = start(Workshop(), max_steps=1, episodes=2)
    session.play()
    session.keys.type("chop\nany nap\n", delay=40)
    session.sees(headline="Kept: no outcome, 1 step", episode="1 of 2")
    session.tab.wait_for_timeout(700)
    session.keys.press("y")
    session.sees(headline="Kept: a success, 1 step")


def test_too_many_actions_for_keys_get_a_menu_too():
    env = gym.make("CartPole-v1")
    for size, expected in {2: False, 64: False, 65: True, 10**6: False}.items():
        env.action_space = gym.spaces.Discrete(size)
        assert wants_menu(env) is expected
