import pickle
import shutil

import numpy as np
import pytest

import demoreel
from demoreel.dataset.format import log
from demoreel.dataset.store import open_despite_damage
from stores import assert_sound, assert_stamped, forge, play, record, recorder


def test_episodes_come_in_commit_order_by_position_slice_or_id(stamped):
    store = assert_sound(stamped)
    assert [(episode.seed, len(episode)) for episode in store] == [(0, 5), (1, 6), (2, 7)]
    assert store[-1] == store[np.int64(2)] == store[store[2].id] == store[1:][1]
    assert store[0].id in store
    assert (store[0].end_reason, store[0].success) == ("terminated", True)


def test_any_part_of_a_column_equals_that_slice_of_the_whole(path):
    episode = record(path, [0], length=4500, shape=(2, 2, 3))[0]  # Three row groups.
    for key in ("obs_rgb", "obs_state", "label_actions", "control_source", "human_controls"):
        whole = episode[key]
        for start, stop in [(0, 1), (2040, 2060), (100, 4400), (-3, None), (9, 2), (4499, 9999)]:
            np.testing.assert_array_equal(episode.array(key, start, stop), whole[start:stop])
    assert_stamped(episode)


def test_changing_what_was_read_does_not_change_the_next_read(stamped):
    episode = demoreel.open(stamped)[0]
    episode["actions"][:] = episode["obs_rgb"][:] = 0
    episode["info"][0]["tick"] = "changed"
    assert_stamped(episode)
    assert episode["info"][0] == {"tick": 0}


def test_a_reader_keeps_its_version(stamped):
    before = demoreel.open(stamped)
    record(stamped, [3])
    assert (len(before), len(demoreel.open(stamped))) == (3, 4)
    assert [len(demoreel.open(stamped, version=v)) for v in (1, 2, before.version)] == [0, 1, 3]
    with pytest.raises(demoreel.InputError, match="versions 1 to 5"):
        demoreel.open(stamped, version=6)


def test_a_finished_episode_is_there_with_no_close_and_a_running_one_is_not(path):
    with recorder(path) as env:
        play(env, 0)
        play(env, 1, steps=2)
        assert [episode.seed for episode in demoreel.open(path)] == [0]


def test_a_copy_opens_anywhere_without_empty_folders_and_with_litter(stamped, tmp_path):
    copy = shutil.copytree(stamped, tmp_path / "données [1] *")
    shutil.rmtree(stamped)
    (copy / "journal").rmdir()
    for folder in (copy, copy / "log", copy / "shards"):
        for name in (".DS_Store", "._000000000001.json", "Thumbs.db"):
            (folder / name).write_bytes(b"\0\5")
    record(copy, [3])
    assert len(assert_sound(copy)) == 4


def test_stores_and_episodes_can_be_sent_to_other_processes(stamped):
    store = demoreel.open(stamped)
    assert_stamped(pickle.loads(pickle.dumps(store))[1])
    assert_stamped(pickle.loads(pickle.dumps(store[1])))


def test_a_checkpoint_spares_the_entries_before_it(path, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 4)
    ids = [episode.id for episode in record(path, range(9))]
    assert len(list(path.glob("log/*.parquet"))) == 1
    read, real = [], log.Log.parse
    monkeypatch.setattr(log.Log, "parse", lambda s, v, data: read.append(v) or real(s, v, data))
    assert [episode.id for episode in demoreel.open(path)] == ids
    assert read == [9, 10]
    assert len(demoreel.open(path, version=3)) == 2


def test_a_commit_reads_no_earlier_entry(stamped, monkeypatch):
    with recorder(stamped) as env:
        monkeypatch.setattr(log.Log, "parse", None)
        monkeypatch.setattr(log.Log, "_names", None)
        play(env, 3)
    monkeypatch.undo()
    assert len(assert_sound(stamped)) == 4


def test_unknown_names_list_the_known_ones(stamped):
    store = demoreel.open(stamped)
    with pytest.raises(KeyError, match="Did you mean 'obs_rgb'"):
        store[0]["obs_rbg"]
    with pytest.raises(KeyError, match="demoreel ls"):
        store["nobody"]
    with pytest.raises(IndexError, match="the store has 3"):
        store[3]


def test_what_is_no_store_is_named_and_left_alone(stamped, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    (notes / "thesis.tex").write_text("mine")
    for wrong, message in [
        (tmp_path / "absent", "no such folder"),
        (notes / "thesis.tex", "it is a file"),
        (stamped / "shards", f"did you mean {stamped}"),
        (tmp_path, f"did you mean {stamped}"),
    ]:
        with pytest.raises(demoreel.StoreError, match=message):
            demoreel.open(wrong)
    with pytest.raises(demoreel.StoreError, match=r"holds thesis\.tex\. Give a new or empty"):
        recorder(notes)
    assert [file.name for file in notes.iterdir()] == ["thesis.tex"]
    assert not (tmp_path / "absent").exists()


def test_a_newer_format_is_refused_by_name(stamped):
    forge(stamped, 3, lambda commit: commit.update(format=99, add="something new"))
    for use in (demoreel.open, recorder):
        with pytest.raises(demoreel.StoreError, match=r"format 99.*Upgrade demoreel"):
            use(stamped)


def test_opening_lists_the_log_once_and_passes_over_what_is_no_entry(path, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 4)
    record(path, range(5))
    for name in ("notes.json", "999999999999.json.bak", "zzz.parquet"):
        (path / "log" / name).touch()
    listings, real = [], log.Log._names
    monkeypatch.setattr(log.Log, "_names", lambda *given: listings.append(1) or real(*given))
    assert (len(demoreel.open(path)), len(listings)) == (5, 1)


def test_a_gap_after_a_checkpoint_hides_no_later_entry(path, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 4)
    record(path, range(6))
    (path / log.entry_name(5)).unlink()
    assert [episode.seed for episode in open_despite_damage(path)] == [0, 1, 2, 4, 5]
