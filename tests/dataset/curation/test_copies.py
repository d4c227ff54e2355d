"""People copy a store, edit both, and merge them."""

import shutil

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Curator, InputError
from envs import stamped_action
from stores import assert_same, assert_sound, files_of, flip, record, recorder


@pytest.fixture
def copies(path, tmp_path):
    """A curator of each, and the ids of their four episodes of 20 steps."""
    ids = [episode.id for episode in record(path, range(4), length=20)]
    return Curator(path), Curator(shutil.copytree(path, tmp_path / "copy")), ids


def paths(*curators):
    return [curator.store.path for curator in curators]


def plus(amount):
    return lambda episode: np.full(len(episode), amount)


@pytest.fixture(params=["new", "reversed", "into one", "converted"])
def merged(request, copies, tmp_path):
    """Merges the two in some way, and gives the result."""
    one, two = paths(*copies[:2])

    def merge():
        if request.param == "converted":
            demoreel.convert(one, tmp_path / "all", frames="jpeg")
        dest = one if request.param == "into one" else tmp_path / "all"
        sources = {"reversed": [two, one], "into one": [two]}.get(request.param, [one, two])
        demoreel.merge(sources, dest)
        assert demoreel.check(dest).ok
        return demoreel.open(dest)

    return merge


def test_edits_combine_as_between_two_curators(copies, merged):
    one, two, (a, b, c, d) = copies
    one.drop(a)
    two.drop(b)
    for curator, word, (start, stop) in ((one, "one", (2, 15)), (two, "two", (5, 18))):
        curator.caption(c, 6, 9, word)
        curator.trim(c, start, stop)
        curator.tag(d, word)
        curator.note(d, word)
    store = merged()
    assert [episode.id for episode in store] == [c, d]
    assert (store[c].offset, len(store[c]), store[c].end_reason) == (5, 10, "truncated")
    assert [(x.start, x.stop, x.text) for x in store[c].captions] == [(1, 4, "one"), (1, 4, "two")]
    assert (store[d].tags, sorted(store[d].note.split())) == (("one", "two"), ["one", "two"])
    assert merged().version == store.version


def test_later_edits_and_undos_are_carried_and_the_results_own_stand(copies, merged):
    _, two, (a, b, c, d) = copies
    two.drop(a)
    two.tag([b, c], "bad")
    two.trim(d, 5)
    Curator(merged().path).tag(b, "checked", remove="bad")
    two.undrop(a)
    two.tag(c, remove="bad")
    two.untrim(d)
    store = merged()
    assert (a in store, store[b].tags, store[c].tags, len(store[d])) == (True, ("checked",), (), 20)


def test_a_drop_outlasts_any_number_of_merges(copies, tmp_path):
    one, two, (a, *rest) = copies
    one.drop(a)
    demoreel.merge(one.store.where("length > 1"), tmp_path / "first")
    demoreel.merge(tmp_path / "first", tmp_path / "second")
    for sources in ([tmp_path / "second", two.store], [two.store, tmp_path / "second"]):
        shutil.rmtree(tmp_path / "third", ignore_errors=True)
        demoreel.merge(sources, tmp_path / "third")
        assert [episode.id for episode in demoreel.open(tmp_path / "third")] == rest
    assert "dropped them: 1" in demoreel.merge(two.store, tmp_path / "second").notes[0]


def test_dropped_episodes_can_still_be_copied_on_purpose(copies, tmp_path):
    one, _, (a, *_) = copies
    one.drop(a)
    assert demoreel.merge(one.dropped, tmp_path / "bin").imported == [a]


def test_new_labels_come_with_their_steps(copies, merged):
    one, two, (a, b, *_) = copies
    merged()
    one.tag(a, "kept")
    demoreel.relabel(demoreel.open(two.store.path)[a], reward=plus(7))
    demoreel.relabel(demoreel.open(one.store.path)[b], reward=plus(8))
    store = merged()
    assert [set(store[key]["rewards"]) for key in (a, b)] == [{7}, {8}]
    assert (store[a].tags, store[0].id) == (("kept",), a)


def test_labels_that_were_given_before_a_drop_come_back_with_the_episode(copies):
    one, two, (a, *_) = copies
    demoreel.relabel(two.store[a], reward=plus(7))
    first, second = paths(one, two)
    for edit in (two.drop, two.undrop):
        edit(a)
        demoreel.merge(second, first)
    assert set(demoreel.open(first)[a]["rewards"]) == {7}


@pytest.mark.parametrize("conflict", ["trims", "relabelled", "hidden"])
def test_a_true_conflict_is_refused_by_name_and_nothing_is_merged(copies, conflict):
    one, two, (a, b, *_) = copies
    if conflict == "hidden":
        one.trim(a, 5)
        demoreel.merge(one.store, two.store.path)
        two.refresh()
    for curator, steps in ((one, (0, 5)), (two, (10, 20))):
        if conflict == "trims":
            curator.trim(a, *steps)
        elif conflict == "hidden" and curator is one:
            curator.untrim(a)
        else:
            demoreel.relabel(curator.store[a], reward=plus(steps[0]))
    two.tag(b, "new")
    first, second = paths(one, two)
    before = files_of(first)
    with pytest.raises(InputError, match=f"conflict.*{a} .*{conflict}"):
        demoreel.merge(second, first)
    assert files_of(first) == before
    two.drop(a)
    demoreel.merge(second, first)
    assert (a in (store := demoreel.open(first)), store[b].tags) == (False, ("new",))


@pytest.mark.parametrize("copy", [demoreel.convert, demoreel.render])
def test_copying_again_carries_later_edits_over(copies, tmp_path, copy):
    one, _, (a, b, c, _) = copies
    copy(one.store.path, dest := tmp_path / "dest")
    one.drop(a)
    one.trim(b, 3, 9)
    demoreel.relabel(one.store[c], reward=plus(2))
    assert not copy(one.store.path, dest).imported
    assert_same(demoreel.open(dest), demoreel.open(one.store.path))


def test_an_episode_that_gc_took_comes_back_from_a_copy_that_undrops_it(copies):
    one, two, (a, *_) = copies
    two.drop(a)
    first, second = paths(one, two)
    demoreel.merge(second, first)
    demoreel.find_garbage(first, keep_days=0).delete()
    two.undrop(a)
    demoreel.merge(second, first)
    assert assert_sound(first)[0].id == a


@pytest.fixture
def snapshot(path, tmp_path):
    """A copy of the store from the fifth of its one episode's 20 steps."""
    with recorder(path, length=20) as env:
        env.reset(seed=0)
        for step in range(20):
            if step == 5:
                shutil.copytree(path, tmp_path / "snapshot")
            env.step(stamped_action(0, step))
    return tmp_path / "snapshot"


@pytest.mark.parametrize("order", [1, -1])
def test_the_whole_episode_beats_its_stub_and_takes_its_tags(path, snapshot, order):
    (stub,) = demoreel.recover(snapshot).episodes
    (curator := Curator(snapshot)).tag(stub.id, "seen")
    curator.drop(stub.id)
    source, dest = [path, snapshot][::order]
    demoreel.merge(source, dest)
    (episode,) = assert_sound(dest)
    assert (len(episode), episode.success, episode.tags) == (20, True, ("seen",))
    Curator(dest).restore(2)
    assert len(assert_sound(dest)[0]) == 20


def test_recovery_keeps_a_whole_shard_that_a_slow_copy_reached(path, snapshot):
    shutil.copytree(path / "shards", snapshot / "shards", dirs_exist_ok=True)
    demoreel.recover(snapshot)
    assert_same(assert_sound(snapshot), demoreel.open(path))


def test_recovery_sets_a_longer_shard_aside_if_it_is_damaged(path, snapshot):
    shutil.copytree(path / "shards", snapshot / "shards", dirs_exist_ok=True)
    flip(next(snapshot.glob("shards/*/arrays.zarr/*/c.*")), 3000)
    assert [episode.length for episode in demoreel.recover(snapshot).episodes] == [5]
    assert len(list(snapshot.glob("damaged/*/steps.parquet"))) == 1


def test_a_longer_journal_replaces_the_stub_of_an_earlier_copy(path, tmp_path):
    with demoreel.Recorder(gym.make("tests/Stamp-v0", length=20), path) as env:
        env.reset(seed=0)
        for step in range(12):
            if step in (4, 9):
                shutil.copytree(path, tmp_path / "copy", dirs_exist_ok=True)
                assert demoreel.recover(tmp_path / "copy").episodes[0].length == step
            env.step(stamped_action(0, step))
    assert assert_sound(tmp_path / "copy").lengths.tolist() == [9]
