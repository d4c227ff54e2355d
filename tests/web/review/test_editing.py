import gymnasium as gym
import numpy as np
import pytest
from playwright.sync_api import expect

import demoreel
from envs import SampleEnv
from machine import command, link_of, run, running, wait_for
from stores import record


def test_quick_keys_each_land_on_their_own_episode_and_undo_in_turn(path, review):
    first, second, third, fourth = record(path, range(4))
    reviewer = review()
    reviewer.shows(first)
    reviewer.press("k", "d")
    reviewer.enter("t", "dark, kind of odd")  # Each of whose letters is a command.
    reviewer.sees(toast="Tagged")
    reviewer.enter("n", "stuck at a tree")
    reviewer.sees(note="stuck at a tree")
    store = demoreel.open(path)
    assert [(e.id, e.tags, e.note) for e in store] == [
        (first.id, ("keep",), None),
        (third.id, ("dark", "kind of odd"), "stuck at a tree"),
        (fourth.id, (), None),
    ]
    expect(reviewer.tab.locator(".row.dropped")).to_contain_text(second.id[:8])
    reviewer.enter("t", "-dark")
    wait_for(lambda: demoreel.open(path)[third.id].tags == ("kind of odd",))
    reviewer.press("t", "ArrowUp", "ArrowUp")
    expect(reviewer.tab.locator("#prompt-text")).to_have_value("dark, kind of odd")
    reviewer.press("Escape", "u", "u", "u", "Control+z")
    reviewer.shows(second)
    assert [(e.tags, e.note) for e in demoreel.open(path)] == [(("keep",), None), *[((), None)] * 3]
    reviewer.press("Shift+U")
    reviewer.sees(toast="Redone: Dropped")
    assert second not in demoreel.open(path)
    reviewer.press("k")
    reviewer.shows(third)
    assert demoreel.open(path)[second.id].tags == ("keep",)


@pytest.mark.parametrize("address", ["#where=not tags", "#sort=tags"])
def test_keeping_goes_on_to_the_next_though_the_row_moves_or_leaves(address, path, review):
    store = record(path, range(4))
    reviewer = review(f"{address}&episode={store[1].id}")
    reviewer.shows(store[1])
    reviewer.press("k", "k")
    reviewer.shows(store[3])
    assert [episode.tags for episode in demoreel.open(path)] == [(), ("keep",), ("keep",), ()]


def test_a_held_key_drops_one_episode(stamped, review):
    reviewer, store = review(), demoreel.open(stamped)
    reviewer.shows(store[0])
    for _ in range(3):
        reviewer.tab.keyboard.down("d")
    reviewer.press("ArrowRight")
    reviewer.shows(store[1], 1)
    assert len(demoreel.open(stamped)) == 2


def test_a_stretch_is_captioned_and_trimmed_to_the_frames_that_were_marked(path, review):
    episode = record(path, [0], length=40)[0]
    reviewer = review()
    reviewer.shows(episode)
    reviewer.press("x")
    reviewer.sees(toast="First mark the stretch")
    reviewer.press("Shift+ArrowRight", "i", "Shift+ArrowRight", "o")
    reviewer.enter("l", "walk")
    reviewer.sees(toast="Captioned steps 10 to 20")
    reviewer.press("ArrowLeft")
    reviewer.enter("l", " on")
    reviewer.sees(notes="walk on")
    reviewer.mouse.move(*reviewer.over(30.5 / 40))
    reviewer.tab.keyboard.down("Shift")
    reviewer.mouse.down()
    reviewer.mouse.move(*reviewer.over(15.5 / 40), steps=3)
    reviewer.mouse.up()
    reviewer.tab.keyboard.up("Shift")
    reviewer.press("ArrowRight", "x")
    reviewer.shows(episode, 1)  # The same frame as before.
    reviewer.sees(trimmed="15 before, 10 after")
    trimmed = demoreel.open(path)[0]
    np.testing.assert_array_equal(trimmed["obs_state"][:, 1], range(15, 31))
    assert [(c.start, c.stop, c.text) for c in trimmed.captions] == [(0, 5, "walk on")]
    reviewer.press("l")
    reviewer.sees(prompt_title="steps 0 to 5")
    reviewer.press("Control+a", "Delete", "Enter")
    reviewer.sees(toast="Removed the caption")
    reviewer.press("u", "u")
    reviewer.shows(episode, 16)
    restored = demoreel.open(path)[0]
    assert (len(restored), restored["caption"].tolist().count("walk on")) == (40, 10)


def test_a_trim_from_before_the_page_was_opened_is_undone_from_the_history(path, review):
    episode = record(path, [0], length=40)[0]
    demoreel.Curator(path).trim(episode, 15, 30)
    reviewer = review("#view=overview")
    reviewer.tab.locator("#history").get_by_role("button", name="Undo").click()
    reviewer.sees(toast="Undid trim")
    reviewer.press("v")
    reviewer.shows(episode, 15)  # The same frame as before.
    reviewer.press("End")
    reviewer.shows(episode, 40)
    assert demoreel.open(path)[0] == episode


def test_a_refused_edit_keeps_what_was_typed(stamped, review):
    reviewer, store = review(), demoreel.open(stamped)
    reviewer.shows(store[0])
    reviewer.tab.get_by_role("button", name="Tag").click()
    reviewer.tab.keyboard.insert_text("x" * 101)
    reviewer.press("Enter")
    reviewer.sees(prompt_error="up to 100 characters")
    assert demoreel.open(stamped).version == store.version
    reviewer.press("Backspace", "Enter")
    reviewer.sees(tags="x" * 100)
    reviewer.press("Space")  # Which the button that was clicked must not take.
    reviewer.shows(store[0], 5)


def test_all_that_a_filter_lists_are_dropped_at_once_after_a_question(stamped, review):
    store = demoreel.open(stamped)
    reviewer = review("#where=length > 5")
    reviewer.shows(store[1])
    reviewer.press("Shift+D")
    reviewer.sees(prompt_title="Drop the 2 episodes where length > 5?")
    reviewer.press("Escape", "Shift+D", "Enter")
    reviewer.sees(count="2 dropped")
    assert demoreel.open(stamped).version == store.version + 1
    assert list(demoreel.open(stamped)) == [store[0]]
    reviewer.press("Shift+K")
    reviewer.sees(prompt_title="Keep the 0 episodes")
    reviewer.tab.reload()
    reviewer.shows(store[1])
    reviewer.press("v")
    reviewer.tab.locator("#history").get_by_role("button", name="Undo").click()
    reviewer.sees(episodes="3")


def test_two_people_lose_no_edit_and_see_each_others(stamped, review, serve):
    one, episode = review(), demoreel.open(stamped)[0]
    other = one.second_tab(serve().page)
    for reviewer, text in ((one, "mine"), (other, "theirs")):
        reviewer.shows(episode)
        reviewer.press("n")
        reviewer.sees(prompt_title="A note")
        reviewer.tab.keyboard.type(text)
    one.press("Enter")
    other.sees(toast="From elsewhere: note", note="mine")
    other.press("Enter")
    other.sees(toast="Noted")
    one.enter("t", "a")
    other.enter("t", "b")
    for reviewer in (one, other):
        reviewer.sees(note="mine\ntheirs", tags="a×b×")  # noqa: RUF001
    other.press("ArrowRight", "ArrowRight", "i", "ArrowRight", "o")
    other.sees(stretch_text="2 to 3")
    one.press("ArrowRight", "i", "x")
    other.sees(stretch_text="1 to 2")  # The same frames.
    one.press("u", "u")
    expect(other.tab.locator("#tags .chip")).to_have_count(1)
    assert demoreel.open(stamped)[0].tags == ("b",)


def test_a_read_only_page_says_so_and_changes_nothing(stamped, review):
    reviewer, store = review(read_only=True), demoreel.open(stamped)
    reviewer.shows(store[0])
    expect(reviewer.tab.get_by_role("button", name="Keep")).to_be_disabled()
    reviewer.press("d", "ArrowDown")
    reviewer.shows(store[1])
    reviewer.sees(toast="the page was opened read-only")
    assert demoreel.open(stamped).version == store.version


def test_taking_over_records_a_branch_that_replays(path, review, player):
    env = gym.make("demoreel/Wood-v0", width=32, height=32, max_episode_steps=500)
    (parent,) = demoreel.collect_episodes(env, path, policy="expert", seed=0, max_steps=200)
    demoreel.Curator(path).trim(parent, 5)
    reviewer = review()
    reviewer.shows(parent)
    with reviewer.tab.context.expect_page() as opened:
        reviewer.press("Shift+ArrowRight", "p")
    reviewer.sees(takeover="Playing on from step 10")
    reviewer.press("p")
    reviewer.sees(toast="is being played on")
    player = type(player)(opened.value)
    player.play()
    player.wait_steps(3)
    player.keys.press("y")
    reviewer.sees(parent=f"from {parent.id[:8]}, step 15")
    played = demoreel.open(path)[1]
    assert (played.parent_id, played.human, played.success) == (parent.id, "test script", True)
    np.testing.assert_array_equal(played["obs_rgb"][0], parent["obs_rgb"][15])
    assert played["state_hash"][0] == parent["state_hash"][15]
    reviewer.tab.locator("#parent").click()
    reviewer.shows(parent, 10)


def test_a_takeover_can_be_stopped_and_says_why_it_cannot_start(path, serve):
    sound = record(path, [0], shape=(16, 16, 3))[0]
    env = gym.make("tests/Stamp-v0", shape=(16, 16, 3))
    env = gym.wrappers.TransformReward(env, lambda reward: reward + 1)
    (changed,) = demoreel.collect_episodes(env, path, policy="random")
    server = serve()
    assert f"{changed.id} does not" in server.refusal("TakeOver", episode=changed, step=2)
    assert server.ask("News")["takeover"] is None
    for _ in range(2):
        assert server.ask("TakeOver", episode=sound, step=2)["state"] == "playing"
        server.ask("StopPlaying")
        assert server.ask("News")["takeover"]["state"] == "stopped"
    assert len(demoreel.open(path)) == 2


class DrawnEnv(SampleEnv):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def render(self):
        return np.zeros((16, 16, 3), np.uint8)


@pytest.mark.parametrize(
    ("kind", "status", "words"), [(DrawnEnv, 200, "playing"), (SampleEnv, 400, "nothing to play")]
)
def test_an_env_is_asked_to_render_only_if_it_can(kind, status, words, path, serve, monkeypatch):
    monkeypatch.setitem(gym.registry, "Blind-v0", gym.envs.registration.EnvSpec("Blind-v0", kind))
    (episode,) = demoreel.collect_episodes(gym.make("Blind-v0"), path, policy="random", seed=0)
    assert words in str(serve().ask("TakeOver", status, episode=episode, step=1))


def test_the_command_serves_until_it_is_stopped(stamped, tab):
    last = demoreel.open(stamped)[-1]
    assert "no episode 'nobody'" in run("view", stamped, "nobody", status=2).stderr
    assert "no fact 'colour'" in run("view", stamped, "--where", "colour", status=2).stderr
    words = command("view", stamped, last.id, "--where", "length > 5", "--port", 0, "--no-browser")
    with running(words) as process:
        tab.goto(link_of(process))
        expect(tab.locator("#id")).to_have_text(last.id)
        expect(tab.locator("#count")).to_have_text("2 episodes")
        process.terminate()
        assert process.wait(60) == 0
