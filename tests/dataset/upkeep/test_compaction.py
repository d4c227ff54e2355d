"""Compaction, merging and gc."""

import shutil
import time

import duckdb
import gymnasium as gym
import numpy as np
import pytest
import zarr

import demoreel
from demoreel import Curator
from demoreel.dataset.writing import packing
from demoreel.dataset.writing.drafts import drafting
from envs import PictureEnv
from stores import assert_same, assert_sound, assert_stamped, files_of, flip, play, record, recorder


def shards(path):
    return sorted(folder.name for folder in (path / "shards").iterdir())


def clear_out(path):
    return demoreel.find_garbage(path, keep_days=0).delete()


def pictures(path, frames, lengths=(5, 3, 8, 1)):
    for length in lengths:
        env = PictureEnv(length, rgb=(16, 16, 3), depth=(16, 16))
        demoreel.collect_episodes(env, path, policy="random", seed=length, frames=frames)
    return demoreel.open(path)


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video", "none"])
def test_every_value_and_edit_survives_compaction_exactly(path, frames):
    pictures(path, frames)
    curator = Curator(path)
    curator.trim(curator.store[2], 3, 7)
    curator.tag(curator.store[1], "short")
    result = demoreel.compact(path)
    assert (result.episodes, result.shards_before, result.shards_after) == (4, 4, 1)
    assert_same(demoreel.open(path), curator.store)
    assert_same([e.untrimmed for e in demoreel.open(path)], [e.untrimmed for e in curator.store])
    assert demoreel.check(path).ok
    assert demoreel.compact(path).episodes == 0


@pytest.mark.parametrize("frames", ["lossless", "video"])
def test_the_loader_and_convert_read_a_packed_shard(path, tmp_path, frames):
    curator = Curator(pictures(path, frames))
    curator.trim(curator.store[2], 3, 7)
    demoreel.compact(path)
    old, new = (demoreel.WindowDataset(store, window=3) for store in (curator.store, path))
    for index in range(len(old)):
        for key in ("obs_rgb", "obs_depth", "label_actions"):
            np.testing.assert_array_equal(new[index][key], old[index][key])
    demoreel.convert(path, tmp_path / "copy")
    assert_same(demoreel.open(tmp_path / "copy"), curator.store)


def test_stock_readers_read_a_packed_shard(path):
    store = pictures(path, "video")
    rgb, depth = ([episode[key] for episode in store] for key in ("obs_rgb", "obs_depth"))
    demoreel.compact(path)
    clear_out(path)
    (folder,) = (path / "shards").iterdir()
    group = zarr.open_group(folder / "arrays.zarr", mode="r")
    np.testing.assert_array_equal(group["obs_depth"][:], np.concatenate(depth))
    for start, frames in zip([0, 8, 12, 24], rgb, strict=True):
        np.testing.assert_array_equal(group["obs_rgb"][start : start + len(frames)], frames)
    query = f"select episode_id, max(step) from '{folder}/steps.parquet' group by 1"
    assert dict(duckdb.sql(query).fetchall()) == {e.id: len(e) for e in store}


def test_shards_are_filled_in_order_and_full_ones_are_left(path):
    record(path, range(7), length=9)
    record(path, [7], length=2500)
    result = demoreel.compact(path, steps=30)
    assert (result.episodes, result.shards_after) == (6, 4)
    result = demoreel.compact(path, steps=6000)
    assert (result.episodes, result.shards_after) == (8, 1)
    assert [episode.seed for episode in assert_sound(path)] == list(range(8))


def test_a_damaged_episode_is_named_and_the_others_are_packed(stamped, tmp_path):
    store = demoreel.open(stamped)
    flip(next(stamped.glob(f"shards/{store[1].id}/arrays.zarr/*/c.*")), 500)
    merged, result = demoreel.merge(stamped, tmp_path / "merged"), demoreel.compact(stamped)
    assert (result.episodes, merged.imported) == (2, [store[0].id, store[2].id])
    for skipped in (result.skipped, merged.skipped):
        assert [f"Episode {store[1].id} is damaged" in line for line in skipped] == [True]
    assert [problem.episode_id for problem in demoreel.check(stamped).problems] == [store[1].id]


def test_edits_and_relabelling_during_a_compaction_are_not_lost(stamped, monkeypatch):
    real, store = packing.pack_sound, demoreel.open(stamped)

    def interrupted(*arguments):
        monkeypatch.setattr(packing, "pack_sound", real)
        shard = real(*arguments)
        meanwhile()
        return shard

    def meanwhile():
        Curator(stamped).trim(store[0], 2)
        demoreel.relabel(store[1], reward=lambda episode: np.full(len(episode), 7))

    monkeypatch.setattr(packing, "pack_sound", interrupted)
    assert demoreel.compact(stamped).episodes == 0

    def meanwhile():  # noqa: F811
        Curator(stamped).drop(store[2])

    monkeypatch.setattr(packing, "pack_sound", interrupted)
    assert demoreel.compact(stamped).episodes == 3
    after = assert_sound(stamped)
    assert (after.lengths.tolist(), set(after[1]["rewards"])) == ([3, 6], {7})


def test_merging_keeps_ids_and_edits_and_adds_nothing_twice(path, tmp_path):
    one, two = pictures(tmp_path / "one", "video"), pictures(tmp_path / "two", "video", [4, 6])
    curator = Curator(one)
    curator.trim(one[2], 1, 6)
    curator.note(one[0], "wobbles")
    curator.drop(one[1])
    assert len(demoreel.merge([one.path, two.where("length > 4")], path).imported) == 4
    report = demoreel.merge([one.path, two], path)
    assert (report.imported, len(report.already_there)) == ([two[0].id], 4)
    expected = [(e.record, e["obs_rgb"].tolist()) for e in [*curator.store, two[1], two[0]]]
    shutil.rmtree(one.path)
    assert [(e.record, e["obs_rgb"].tolist()) for e in demoreel.open(path)] == expected


def test_a_source_with_other_codecs_is_converted(path, tmp_path):
    pictures(path, "lossless", [2])
    curator = Curator(pictures(tmp_path / "jpeg", "jpeg", [6]))
    curator.trim(curator.store[0], 2, 5)
    assert "other codecs" in demoreel.merge(curator.store, path).notes[0]
    assert_same(demoreel.open(path)[1:], curator.store)


@pytest.mark.parametrize("frames", ["lossless", "video"])
def test_stores_merge_on_the_observations_that_they_share(path, tmp_path, frames):
    sources, options = (
        [tmp_path / "deep", tmp_path / "labelled"],
        {"max_steps": 6, "frames": frames},
    )
    for source, extra in zip(sources, ({"depth": True}, {"segmentation": True}), strict=True):
        env = gym.make("demoreel/Wood-v0", width=16, height=16, **extra)
        demoreel.collect_episodes(env, source, policy="expert", **options)
    with pytest.raises(demoreel.StoreError, match=r"With --shared, .* have\.$"):
        demoreel.merge(sources, path)
    assert "left out: obs_depth." in demoreel.merge(sources, path, shared=True).notes[0]
    assert len(demoreel.merge(sources, path, shared=True).already_there) == 2
    merged = demoreel.open(path)
    assert {"obs_depth", "obs_segmentation"}.isdisjoint(merged[0].keys())
    assert_same([demoreel.open(source)[0] for source in sources], merged)
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact", "exact"]
    with pytest.raises(demoreel.StoreError, match="obs_depth is missing"):
        demoreel.merge(sources[1], sources[0], shared=True)


def test_sharing_does_not_hide_frames_of_another_size(path, tmp_path):
    for side in (16, 24):
        env = gym.make("demoreel/Wood-v0", width=side, height=side, max_episode_steps=2)
        demoreel.collect_episodes(env, tmp_path / str(side), policy="random")
    with pytest.raises(demoreel.StoreError, match=r"merged\. `demoreel convert --size`"):
        demoreel.merge([tmp_path / "16", tmp_path / "24"], path, shared=True)


def test_a_merge_that_cannot_be_whole_adds_nothing(stamped, tmp_path):
    pictures(tmp_path / "other", "lossless", [2])
    with pytest.raises(demoreel.StoreError, match=r"other cannot be merged.*Nothing was merged"):
        demoreel.merge([stamped, tmp_path / "other"], tmp_path / "new")
    assert not (tmp_path / "new").exists()
    with pytest.raises(demoreel.InputError, match="other than itself"):
        demoreel.merge(stamped, stamped)


def test_gc_says_what_it_would_delete_and_spares_recent_versions(stamped, monkeypatch):
    first, second, third = store = demoreel.open(stamped)
    Curator(store).drop(first)
    later = time.time() + 8 * 86_400
    assert not demoreel.find_garbage(stamped).shards
    monkeypatch.setattr(time, "time", lambda: later)
    Curator(stamped).drop(second)
    before = files_of(stamped)
    garbage = demoreel.find_garbage(stamped)
    assert (garbage.shards, garbage.episodes, garbage.kept_from) == ([first.id], [first.id], 5)
    assert files_of(stamped) == before
    assert garbage.bytes == sum(map(len, files_of(stamped / "shards" / first.id).values()))
    garbage.delete()
    assert shards(stamped) == sorted([second.id, third.id])
    assert_same(demoreel.open(stamped, 5), [second, third])
    assert_sound(stamped)


def test_what_gc_has_deleted_is_refused_by_name(stamped):
    first = (curator := Curator(stamped)).store[0]
    curator.drop(first)
    clear_out(stamped)
    for attempt in (
        lambda: demoreel.open(stamped, 4),
        lambda: curator.restore(4),
        lambda: curator.undrop(first),
        curator.undo,
    ):
        with pytest.raises(demoreel.StoreError, match=f"gc has deleted.*{first.id}"):
            attempt()
    with pytest.raises(demoreel.DamageError, match="gc may have deleted it"):
        first["obs_rgb"]


def test_versions_from_before_a_compaction_outlive_their_shards(stamped):
    curator = Curator(stamped)
    curator.trim(curator.store[0], 2)
    demoreel.compact(stamped)
    assert len(clear_out(stamped)) == 3
    assert demoreel.open(stamped, 3).lengths.tolist() == [5, 6]
    assert demoreel.open(stamped, 3)[1]["obs_rgb"].shape[0] == 7
    curator.restore(3)
    assert assert_sound(stamped).lengths.tolist() == [5, 6]


def test_old_labels_are_found_wherever_they_were_packed(stamped):
    before = [episode["rewards"].tolist() for episode in demoreel.open(stamped)]
    demoreel.compact(stamped)
    clear_out(stamped)
    demoreel.relabel(stamped, reward=lambda episode: episode["rewards"] + 1)
    assert [episode["rewards"].tolist() for episode in demoreel.open(stamped, 4)] == before
    Curator(stamped).restore(4)
    assert [episode["rewards"].tolist() for episode in assert_sound(stamped)] == before


def test_gc_takes_nothing_from_the_episodes_that_it_spares(stamped):
    first, second, third = demoreel.open(stamped)
    (curator := Curator(stamped)).drop(first)
    demoreel.compact(stamped)
    clear_out(stamped)
    assert demoreel.replay_episodes(second)[0].exact
    curator.drop(third)
    curator.undrop(curator.dropped)
    assert list(assert_sound(stamped)) == [second, third]


def test_a_dropped_episode_leaves_a_packed_shard_by_compaction(stamped):
    demoreel.compact(stamped)
    (curator := Curator(stamped)).drop(gone := curator.store[1])
    assert not demoreel.find_garbage(stamped, keep_days=0).episodes
    demoreel.compact(stamped)
    assert demoreel.find_garbage(stamped, keep_days=0).episodes == [gone.id]
    clear_out(stamped)
    query = f"select distinct episode_id from '{stamped}/shards/*/steps.parquet'"
    assert {key for (key,) in duckdb.sql(query).fetchall()} == {e.id for e in assert_sound(stamped)}


def test_gc_spares_what_was_restored_after_it_had_looked(stamped):
    (curator := Curator(stamped)).drop(curator.store[:2])
    garbage = demoreel.find_garbage(stamped, keep_days=0)
    curator.undrop(curator.dropped[0])
    assert garbage.delete() == [curator.dropped[0].id]
    assert [episode.seed for episode in assert_sound(stamped)] == [0, 2]


def test_gc_spares_live_writers_and_a_shard_whose_entry_is_lost(stamped):
    (stamped / "log/000000000004.json").unlink()
    store = demoreel.open(stamped)
    with recorder(stamped) as env, drafting(stamped, store._catalog) as new_folder:
        play(env, 5, steps=3)
        (new_folder() / "steps.parquet").touch()
        before = files_of(stamped)
        assert clear_out(stamped) == []
        assert files_of(stamped) == before
    assert [len(episode) for episode in demoreel.open(stamped)] == [5, 6, 3]
    assert len(shards(stamped)) == 4


def test_gc_deletes_nothing_while_the_log_is_damaged(stamped):
    (curator := Curator(stamped)).drop(curator.store[0])
    curator.undo()
    flip(stamped / "log/000000000006.json", 50)
    with pytest.raises(demoreel.DamageError, match="nothing was changed"):
        clear_out(stamped)


def test_a_journal_that_outlives_its_commit_neither_revives_nor_deletes(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("demoreel.dataset.writing.committer.remove_journal", lambda folder: None)
        store = record(path, [0, 1, 2])
    Curator(path).drop(store[0])
    demoreel.compact(path)
    assert not demoreel.recover(path).episodes
    assert [episode.seed for episode in assert_sound(path)] == [1, 2]
    for episode in demoreel.open(path, store.version):
        assert_stamped(episode)
