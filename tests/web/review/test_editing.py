import numpy as np
import pytest
from playwright.sync_api import expect

import demoreel
from browsers import in_both_browsers, slow_down
from machine import command, link_of, run, running, wait_for
from stores import record


@in_both_browsers
def test_quick_keys_each_land_on_their_own_episode_and_undo_in_turn(path, review):
    first, second, third, fourth = record(path, range(4))
    reviewer = review()
    reviewer.shows(first)
    reviewer.press("k", "d")
    reviewer.enter("t", "dark, kind of odd")  # Each of these letters is also a command.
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


@in_both_browsers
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
    reviewer.tab.locator("[name=tag]").click()
    reviewer.tab.keyboard.insert_text("x" * 101)
    reviewer.press("Enter")
    reviewer.sees(prompt_error="up to 100 characters")
    assert demoreel.open(stamped).version == store.version
    reviewer.press("Backspace", "Enter")
    reviewer.sees(tags="x" * 100)
    reviewer.press("Space")  # The button that was clicked must not take this key.
    reviewer.shows(store[0], 5)


def test_all_that_a_filter_lists_are_dropped_at_once_after_a_question(stamped, review):
    store = demoreel.open(stamped)
    reviewer = review("#where=length > 5")
    reviewer.shows(store[1])
    reviewer.press("Shift+D")
    reviewer.sees(prompt_title="Drop the 2 episodes where length > 5?")
    reviewer.press("Escape", "Shift+D", "Enter")
    reviewer.sees(count="0 episodes")
    assert demoreel.open(stamped).version == store.version + 1
    assert list(demoreel.open(stamped)) == [store[0]]
    reviewer.press("Shift+K")
    reviewer.sees(prompt_title="lists no episode")
    reviewer.tab.reload()
    reviewer.sees(no_rows="No episode passes")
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


def test_a_verdict_is_no_toggle_and_the_end_of_the_list_is_said(stamped, review):
    reviewer, (first, second, third) = review(), demoreel.open(stamped)
    reviewer.shows(first)
    demoreel.Curator(stamped).drop(first)
    reviewer.press("d")
    reviewer.sees(toast=f"{first.id[:8]} was dropped already")
    reviewer.press("k", "d", "d")
    reviewer.sees(toast="was dropped already. That was the last one: the list is done.")
    assert [episode.id for episode in demoreel.open(stamped)] == [second.id]
    reviewer.press("j")
    reviewer.sees(toast="is not yet judged")
    assert [(e.id, e.tags) for e in demoreel.open(stamped)] == [
        (second.id, ("keep",)),
        (third.id, ()),
    ]


def test_what_is_not_yet_judged_can_be_worked_through_after_a_split(stamped, review):
    first, second, third = demoreel.open(stamped)
    demoreel.Curator(stamped).split(0.3)
    reviewer = review()
    reviewer.shows(first)
    reviewer.press("d")
    reviewer.shows(second)
    reviewer.tab.select_option("#show", label="Not yet judged")
    reviewer.lists(second, third)
    reviewer.press("k", "d")
    reviewer.sees(no_rows="the list is done")
    expect(reviewer.tab.locator("#player")).to_be_hidden()
    version = demoreel.open(stamped).version
    reviewer.press("k")
    reviewer.sees(toast="No episode is left")
    assert demoreel.open(stamped).version == version
    reviewer.press("u")
    reviewer.shows(third)


def test_a_filter_lists_no_dropped_episode_and_no_key_edits_an_unseen_one(stamped, review):
    reviewer, store = review(), demoreel.open(stamped)
    reviewer.shows(store[0])
    reviewer.press("v", "d")
    reviewer.sees(toast="No episode is shown")
    reviewer.press("v", "d", "k", "d")
    reviewer.sees(toast="the list is done")
    reviewer.enter("/", "not tags")
    reviewer.press("k")
    reviewer.sees(toast="No episode is left", count="0 episodes")
    assert [e.id for e in demoreel.open(stamped)] == [store[1].id]
    assert demoreel.open(stamped).version == store.version + 3


def test_undoing_a_drop_in_the_history_brings_the_verdict_back(stamped, review):
    reviewer, first = review(), demoreel.open(stamped)[0]
    reviewer.shows(first)
    reviewer.press("k", "ArrowUp", "d", "v")
    drop = reviewer.tab.locator("#history li", has_text=f"drop {first.id[:8]}")
    drop.get_by_role("button", name="Undo").click()
    reviewer.sees(toast="Undid drop")
    assert demoreel.open(stamped)[first.id].tags == ("keep",)


def test_a_rows_number_and_id_are_those_of_the_commands(stamped, review):
    reviewer, store = review(), demoreel.open(stamped)
    reviewer.shows(store[0])
    reviewer.press("d")
    expect(reviewer.tab.locator("#rows b")).to_have_text(["\N{EN DASH}", "0", "1"])
    shown = reviewer.tab.locator("#rows code").all_inner_texts()[2]
    (line,) = run("ls", stamped, "--where", f"id == {shown}").stdout.splitlines()[1:]
    assert line.split()[:2] == ["1", store[2].id]
    reviewer.enter("/", shown)
    reviewer.lists(store[2])


@in_both_browsers
def test_keys_typed_ahead_of_a_slow_server_do_what_they_say(path, review, tab):
    first, second = record(path, [0, 1], length=200)
    slow_down(tab, 120, 120)
    reviewer = review()
    reviewer.shows(first)
    reviewer.enter("/", "seed == 1")
    reviewer.enter("g", "50")
    reviewer.press("i")
    reviewer.enter("g", "150")
    reviewer.press("o", "x", "k")
    reviewer.sees(toast="Kept")
    facts = [(e.id, e.offset, len(e), e.tags) for e in demoreel.open(path)]
    assert facts == [(first.id, 0, 200, ()), (second.id, 50, 100, ("keep",))]


@pytest.mark.parametrize(("key", "text"), [("/", "sede == 1"), ("g", "999")])
def test_keys_that_counted_on_a_refused_one_are_ignored(stamped, review, tab, key, text):
    slow_down(tab, 400, 400)
    reviewer, store = review(), demoreel.open(stamped)
    reviewer.shows(store[0])
    reviewer.press("ArrowDown")
    reviewer.enter(key, text)
    reviewer.press("d")
    reviewer.sees(skipped="were ignored")
    assert demoreel.open(stamped).version == store.version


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
