"""Each edit, its refusals, and curators at work at the same time."""

import gymnasium as gym
import numpy as np
import pytest

import demoreel
import victims
from demoreel import Curator, InputError
from demoreel.dataset.format import log
from demoreel.dataset.store import open_despite_damage
from machine import processes
from stores import assert_same, assert_sound, assert_stamped, files_of, flip, forge, record


@pytest.fixture
def curator(path):
    record(path, [0, 1, 2], length=20)
    return Curator(path)


def spans(episode):
    return [(c.start, c.stop, c.text) for c in episode.captions]


def test_no_edit_touches_a_shard_or_changes_an_id(curator, path):
    shards, (first, second, third) = files_of(path / "shards"), curator.store
    curator.tag([first, second.id], "good")
    curator.trim(first, 3, 9)
    curator.note(third, "slow")
    curator.caption(third, 2, 4, "turns")
    curator.split(0.3)
    curator.drop(second)
    assert files_of(path / "shards") == shards
    assert [episode.id for episode in assert_sound(path)] == [first.id, third.id]


def test_a_trim_shows_the_same_rows_of_every_column(curator):
    whole = curator.store[1]
    curator.trim(whole, 4, 15)
    curator.trim(whole.id, 1, 10)
    cut = curator.store[1]
    assert (len(cut), cut.offset, cut.trimmed_end, cut.success) == (9, 5, 6, True)
    for name, column in whole.spec.columns.items():
        np.testing.assert_array_equal(cut[name], whole[name][5 : 14 + column.per_observation])
        np.testing.assert_array_equal(cut.untrimmed[name], whole[name])


def test_only_an_episode_that_keeps_its_last_step_stays_terminated(curator):
    first, second, _ = curator.store
    curator.trim(first, 5)
    curator.trim(second, 0, 19)
    assert [e.end_reason for e in curator.store] == ["terminated", "truncated", "terminated"]
    curator.undo()
    assert curator.store[1] == second


def test_the_loader_serves_what_is_left(curator):
    first, second, _ = curator.store
    curator.trim(first, 15)
    curator.caption(first.id, 1, 3, "leaps")
    curator.drop(second)
    data = demoreel.WindowDataset(curator.store, window=5, keys=["obs_rgb", "caption"])
    assert len(data) == 25
    np.testing.assert_array_equal(data[0]["obs_rgb"], first["obs_rgb"][15:20])
    assert data[0]["caption"] == ["", "leaps", "leaps", "", ""]
    assert data[5]["obs_rgb"][0].flatten()[:2].tolist() == [2, 0]


def test_a_trim_moves_the_step_that_the_player_saw(path):
    with demoreel.Recorder(gym.make("tests/Stamp-v0"), path, mode="human") as env:
        env.reset(seed=0)
        for step in range(5):
            env.step(demoreel.Decision("human", human=[0, 0], seen_step=max(step - 1, 0)))
    (curator := Curator(path)).trim(env.episode_id, 2)
    assert curator.store[0]["seen_step"].tolist() == [-1, 0, 1]


def test_captions_follow_a_trim_and_the_shortest_is_served(curator):
    key = curator.store[0].id
    curator.caption(key, 0, 12, "walks")
    curator.caption(key, 8, 10, "hops")
    curator.caption(key, 17, None, "stops")
    curator.trim(key, 7, 13)
    assert spans(curator.store[0]) == [(0, 5, "walks"), (1, 3, "hops")]
    assert curator.store[0]["caption"].tolist() == ["walks", "hops", "hops", "walks", "walks", None]
    assert curator.store[0].array("caption", 2, 4).tolist() == ["hops", "walks"]
    curator.undo()
    curator.uncaption(key, 0, 12, "walks")
    assert spans(curator.store[0]) == [(8, 10, "hops"), (17, 20, "stops")]


def test_filters_find_what_curators_wrote(curator):
    first, second, third = curator.store
    curator.tag(first, " cafe\u0301 ")
    curator.note(second, "fell in\r\nthe lake")
    curator.caption(third, 0, 2, "chops a birch")
    filters = "'caf\u00e9' in tags", "'in\\nthe' in note", "'birch' in captions"
    assert [[e.id for e in curator.store.where(text)] for text in filters] == [
        [first.id],
        [second.id],
        [third.id],
    ]


def test_a_dropped_episode_is_named_as_such_and_comes_back_in_its_place(curator, path):
    before = list(curator.store)
    curator.drop(curator.store.where("seed == 1"))
    with pytest.raises(KeyError, match=r"has been dropped.*--undo"):
        demoreel.open(path)[before[1].id]
    assert_stamped(curator.dropped[0])
    curator.undrop(curator.dropped)
    assert list(demoreel.open(path)) == before


def test_copying_again_does_not_bring_back_what_was_dropped(curator, path, tmp_path):
    demoreel.convert(path, tmp_path / "copy")
    Curator(tmp_path / "copy").drop(curator.store[0].id)
    assert not demoreel.convert(path, tmp_path / "copy").imported
    assert not demoreel.merge(path, tmp_path / "copy").imported
    assert len(demoreel.open(tmp_path / "copy")) == 2


def test_an_edit_that_changes_nothing_commits_nothing(curator, path):
    curator.tag(curator.store, "good")
    version, key = curator.store.version, curator.store[0].id
    done = [curator.tag(key, "good"), curator.tag(key, remove="bad"), curator.trim(key, 0, 20)]
    assert [*done, curator.drop([]), curator.restore(version)] == [None] * 5
    assert demoreel.open(path).version == version


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda c, key: c.drop([key, "feedfacefeedface"]), "no episode 'feedfacefeedface'"),
        (lambda c, key: c.drop("\udcff"), "no episode"),
        (lambda c, key: c.drop(0), r"named by its id, as in store\[0\].id"),
        (lambda c, key: c.drop(c.store.where("lenght < 5")), "Did you mean 'length'"),
        (lambda c, key: c.trim(key, 5, 5), "has 20 steps, must be from 6 to 20, not 5"),
        (lambda c, key: c.trim(key, -1), "from 0 to 19, not -1"),
        (lambda c, key: c.trim(key, 0, 21), "from 1 to 20, not 21"),
        (lambda c, key: c.trim(key, 0.5), "whole number"),
        (lambda c, key: c.trim([key], 1), "one episode"),
        (lambda c, key: c.tag(key), "one tag or more"),
        (lambda c, key: c.tag(key, "good", " "), "cannot be blank"),
        (lambda c, key: c.tag(key, ["good"]), "A tag is text"),
        (lambda c, key: c.tag(key, "a\x1b[2J"), "printable"),
        (lambda c, key: c.note(key, "x" * 10_001), "up to 10,000 characters"),
        (lambda c, key: c.caption(key, 0, 1, "\udcff"), "not valid Unicode"),
        (lambda c, key: c.split(0.7, 0.3), "between 0 and 1"),
        (lambda c, key: c.restore(99), "from 1 to 4, not 99"),
        (lambda c, key: c.undo(1), "from 2 to 4"),
    ],
)
def test_what_is_wrong_is_named_and_commits_nothing(curator, path, edit, words):
    with pytest.raises(demoreel.DemoreelError, match=words):
        edit(curator, curator.store[0].id)
    assert demoreel.open(path).version == 4


def test_every_version_opens_as_it_was_and_can_be_restored(curator, path):
    first, second, _ = curator.store
    seen = {4: list(curator.store)}
    for edit in (
        lambda: curator.trim(first, 2, 8),
        lambda: curator.drop(second),
        lambda: record(path, [3]) and curator.refresh(),
        lambda: curator.tag(curator.store, "late"),
    ):
        edit()
        seen[curator.store.version] = list(curator.store)
    operations = [version.operation for version in demoreel.history(path, last=5)]
    assert operations == ["record", "trim", "drop", "record", "tag"]
    for version, episodes in seen.items():
        assert list(demoreel.open(path, version)) == episodes
        curator.restore(version)
        assert list(demoreel.open(path)) == episodes


def test_episodes_stand_for_the_version_that_they_came_from(curator):
    episodes = list(curator.store)
    curator.trim(episodes[0], 10)
    curator.drop(episodes[1])
    assert len(demoreel.WindowDataset(episodes, window=1)) == 60


def test_restoring_some_episodes_leaves_the_others(curator):
    first, second, _ = curator.store
    curator.trim(first, 5)
    curator.trim(second, 5)
    curator.restore(4, first.id)
    assert curator.store.lengths.tolist() == [20, 15, 20]


def test_undo_spares_what_others_have_done_since(curator, path):
    key, other = curator.store[0].id, Curator(path)
    curator.tag(key, "mine")
    curator.trim(key, 4)
    other.refresh()
    other.tag(key, "theirs")
    other.trim(key, 0, 10)
    other.caption(key, 0, 2, "theirs")
    assert [curator.undo().operation, curator.undo().operation, curator.undo()] == [
        "undo",
        "undo",
        None,
    ]
    episode = curator.store[0]
    assert (episode.tags, len(episode), spans(episode)) == (("theirs",), 14, [(4, 6, "theirs")])


def test_any_commit_can_be_undone_by_its_number_even_an_undo(curator, path):
    undone = Curator(path).undo(3)
    assert [episode.seed for episode in demoreel.open(path)] == [0, 2]
    Curator(path).undo(undone.number)
    assert [episode.seed for episode in demoreel.open(path)] == [0, 1, 2]


def test_edits_from_stale_screens_all_land_on_the_frames_that_were_meant(curator, path):
    other, key = Curator(path), curator.store[0].id
    stale = other.store[0]
    curator.trim(key, 5)
    curator.note(key, "first")
    other.trim(key, 0, 12)
    other.caption(stale, 3, 8, "jumps")
    other.note(stale, "second")
    episode = demoreel.open(path)[0]
    assert (episode.offset, len(episode), episode.note) == (5, 7, "first\nsecond")
    assert spans(episode) == [(0, 3, "jumps")]
    for edit in (lambda: other.trim(stale, 0, 5), lambda: other.caption(stale, 12, 20, "late")):
        with pytest.raises(InputError, match="Another trim"):
            edit()


def test_curators_and_a_recorder_in_several_processes_lose_nothing(curator, path):
    go, key = processes.Barrier(4), curator.store[0].id
    jobs = [(victims.tag_often, (path, key, name, go)) for name in "abc"]
    jobs.append((victims.record_seeds, (path, range(3, 15), go)))
    workers = [processes.Process(target=target, args=args) for target, args in jobs]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    store = assert_sound(path)
    assert set(store[key].tags) == {f"{name}{number}" for name in "abc" for number in range(15)}
    assert len(store) == 15


def test_a_checkpoint_holds_the_edits(curator, path, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 1)
    first, second, _ = curator.store
    curator.caption(first, 1, 9, "walks")
    curator.trim(first, 2, 8)
    curator.drop(second)
    assert len(list(path.glob("log/000000000007.*.parquet"))) == 1
    assert list(demoreel.open(path)) == list(curator.store)
    assert list(Curator(path).dropped) == [second]


def test_a_damaged_entry_costs_only_its_edit(curator, path):
    first, second, _ = curator.store
    curator.drop(first)
    curator.trim(second, 5)
    flip(path / "log/000000000005.json", 50)
    assert open_despite_damage(path).lengths.tolist() == [20, 15, 20]
    assert [version.operation for version in demoreel.history(path, last=2)] == ["damaged", "trim"]


def test_a_split_has_the_shares_asked_for_and_keeps_a_seed_on_one_side(path):
    record(path, [*range(16), 0, 1, 2, 3], length=1)
    curator = Curator(path)
    assert curator.split(0.2, 0.1).summary == "14 train, 4 validation, 2 test"
    sides = {episode.id: episode.tags for episode in curator.store}
    assert len({(episode.seed, episode.tags) for episode in curator.store}) == 16
    training, validation = curator.store.split()
    assert {e.tags for e in training} == {("train",)}
    assert {e.tags for e in validation} == {("validation",)}
    assert not [found for found in demoreel.audit(path) if found.kind == "shared_seed"]

    record(path, [validation[0].seed, *range(16, 25)], length=1)
    assert len(curator.split(0.2, 0.1, seed=5).episodes) == 10
    assert {e.id: e.tags for e in curator.store[:20]} == sides
    assert curator.store[20].tags == ("validation",)
    assert curator.split(0.5) is None
    curator.split(0.5, again=True)
    assert [len(side) for side in curator.store.split()] == [15, 15]


def test_an_episode_joins_the_side_of_its_seed_and_a_branch_its_parents(path):
    record(path, range(12))
    (curator := Curator(path)).split(0.5)
    late = record(path, [curator.store.split()[1][0].seed])[-1]
    assert late in demoreel.open(path).split()[1]
    for parent in curator.store[:6]:
        demoreel.collect_episodes(demoreel.branch(parent, 2), path, policy="random")
    for side in demoreel.open(path).split(0.5):
        assert all(episode.parent_id in side for episode in side if episode.parent_id)


def test_nothing_is_edited_or_packed_while_the_log_is_damaged(curator, path):
    curator.drop(curator.store[0])
    flip(entry := path / "log/000000000005.json", 50)
    for attempt in (
        lambda: Curator(path).split(),
        lambda: demoreel.compact(path),
        lambda: demoreel.relabel(path, reward=lambda episode: episode["rewards"]),
    ):
        with pytest.raises(demoreel.DamageError):
            attempt()
    flip(entry, 50)
    assert (demoreel.open(path).version, len(assert_sound(path))) == (5, 2)


def test_damage_behind_a_checkpoint_stops_a_restore(curator, path, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 6)
    for tag in "ab":
        curator.tag(curator.store, tag)
    flip(path / "log/000000000002.json", 50)
    for attempt in (lambda: Curator(path).restore(5), lambda: Curator(path).undo(5)):
        with pytest.raises(demoreel.DamageError, match="nothing was changed"):
            attempt()


def test_a_trim_can_be_lifted_even_in_a_copy(curator, path, tmp_path):
    whole = curator.store[0]
    curator.trim(whole, 3, 9)
    assert len(demoreel.WindowDataset(curator.store[0].untrimmed)) == 20
    (child,) = demoreel.collect_episodes(demoreel.branch(whole, 4), path, policy="random")
    curator.trim(child, 2, 6)
    demoreel.merge(path, tmp_path / "copy")
    for episode in (whole, child):
        (copy := Curator(tmp_path / "copy")).untrim(episode.id)
        assert copy.store[episode.id] == episode


def test_undo_finds_a_caption_that_a_trim_has_clipped(curator):
    key = curator.store[0].id
    written = curator.caption(key, 2, 10, "walks")
    curator.trim(key, 5)
    curator.undo(written)
    assert (len(curator.store[0]), spans(curator.store[0])) == (15, [])


def test_what_cannot_be_undone_says_why(curator, path):
    key = curator.store[0].id
    trim = curator.trim(key, 5)
    first = demoreel.relabel(path, reward=lambda episode: episode["rewards"] + 1).version
    second = demoreel.relabel(path, expert=lambda observation: [0, 0]).version
    demoreel.compact(path)
    for version, words in (
        (trim, "would show old ones. Undo the relabelling"),
        (first, "relabelled again since"),
        (second + 1, "is a compact"),
    ):
        with pytest.raises(InputError, match=words):
            curator.undo(version)
    for version in (second, np.int64(first), trim):
        curator.undo(version)
    assert_same(curator.store, demoreel.open(path, 4))


@pytest.mark.parametrize("fact", ["length", "offset", "trimmed_end"])
def test_an_edit_with_an_absurd_count_is_damage(curator, path, fact):
    curator.trim(curator.store[0], 5)
    forge(path, 5, lambda commit: commit["edits"][0].update({fact: 2**63 - 1}))
    assert "The log is damaged" in demoreel.check(path).problems[0].message
