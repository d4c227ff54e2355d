"""What stays open while its store is packed, collected, repaired or put back from a backup."""

import shutil
import time

import pytest

import demoreel
from demoreel import Curator
from demoreel.dataset.format import log
from envs import stamped_action
from stores import assert_sound, assert_stamped, flip, play, record, recorder


def put_back(backup, path):
    shutil.rmtree(path)
    shutil.copytree(backup, path)


def test_episodes_and_a_curator_follow_a_compaction_and_gc(stamped, tmp_path):
    store, curator = demoreel.open(stamped), Curator(stamped)
    first = store[0]
    curator.trim(first, 1, 3)
    demoreel.compact(stamped)
    demoreel.find_garbage(stamped, keep_days=0).delete()
    assert_stamped(first)
    assert curator.untrim(first.id)
    assert demoreel.merge(store, tmp_path / "copy").imported == [episode.id for episode in store]


@pytest.mark.parametrize("later_commits", [0, 3, 6])
def test_a_curator_goes_on_from_a_backup(stamped, tmp_path, later_commits):
    backup, curator = shutil.copytree(stamped, tmp_path / "backup"), Curator(stamped)
    first, second, _ = curator.store
    lost = record(stamped, [3])[-1]
    curator.tag(first, "lost")
    curator.drop(second)
    put_back(backup, stamped)
    record(stamped, range(10, 10 + later_commits))
    assert curator.undo() is None
    with pytest.raises(KeyError, match=lost.id):
        curator.drop(lost)
    curator.tag(first, "new")
    store = assert_sound(stamped)
    assert (len(store), store[0].tags, list(store)) == (
        3 + later_commits,
        ("new",),
        list(curator.store),
    )


def test_a_curator_works_again_once_the_log_is_repaired(stamped):
    curator = Curator(stamped)
    record(stamped, [3])
    flip(stamped / log.entry_name(5), 80)
    with pytest.raises(demoreel.DamageError):
        curator.drop(curator.store[0])
    demoreel.repair(stamped)
    assert curator.drop(curator.store[0].id)
    assert len(curator.store) == 3


@pytest.mark.parametrize("steps_before", [0, 3])
def test_a_writer_goes_on_in_a_store_that_was_put_back(stamped, tmp_path, steps_before):
    backup = shutil.copytree(stamped, tmp_path / "backup")
    with recorder(stamped) as env:
        play(env, 3)
        demoreel.open(stamped)
        play(env, 5, steps_before)
        put_back(backup, stamped)
        for step in range(steps_before, 7):
            env.step(stamped_action(5, step))
        play(env, 6)
    assert [(e.seed, len(e)) for e in assert_sound(stamped)][3:] == [(5, 7), (6, 5)]


def test_a_store_of_another_kind_in_its_place_is_named(stamped, tmp_path):
    curator = Curator(stamped)
    put_back(record(tmp_path / "other", [0], shape=(4, 4, 3)).path, stamped)
    with pytest.raises(demoreel.StoreError, match="replaced by another kind of store"):
        curator.refresh()


def test_a_checkpoint_that_contradicts_the_log_is_damage(stamped, tmp_path, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 6)
    one, two = Curator(stamped), Curator(shutil.copytree(stamped, tmp_path / "copy"))
    first, second, third = one.store
    one.drop(first)
    one.tag(third, "kept")
    two.drop(second)
    shutil.copytree(tmp_path / "copy", stamped, dirs_exist_ok=True)
    (problem,) = demoreel.check(stamped).problems
    assert "contradicts the log" in problem.message
    demoreel.repair(stamped)
    assert [episode.id for episode in assert_sound(stamped)] == [first.id, third.id]


@pytest.mark.parametrize("days", [-8, 400])
@pytest.mark.parametrize("drops", [False, True])
def test_a_wrong_clock_does_not_shorten_the_days_that_gc_keeps(stamped, monkeypatch, days, drops):
    now, curator = time.time, Curator(stamped)
    first, second, _ = curator.store
    curator.drop(first)
    with monkeypatch.context() as wrong:
        wrong.setattr(time, "time", lambda: now() + days * 86_400)
        curator.drop(second) if drops else record(stamped, [3])
    assert not demoreel.find_garbage(stamped).shards
    record(stamped, [4])
    monkeypatch.setattr(time, "time", lambda: now() + 8 * 86_400)
    assert len(demoreel.find_garbage(stamped).episodes) == 1 + drops
