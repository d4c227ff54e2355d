import itertools
import json
import random
import shutil
import warnings

import numpy as np
import pytest

import demoreel
from demoreel.dataset.format import log
from demoreel.dataset.upkeep.repair.bits import unflipped
from faults import SEED, effort
from faults.promises import Shown, assert_tidy, new_rewards, sound_contents, whole
from machine import run_process
from minio import objects
from stores import assert_same, files_of, flip, play, record, recorder


def entry(path, version):
    return path / log.entry_name(version)


def blank(file):
    file.write_bytes(bytes(file.stat().st_size))


def repaired(path):
    assert demoreel.repair(path).problems == []
    assert demoreel.repair(path).done == []
    return sound_contents(path)


def long_history(path, gc):
    """Fourteen versions, and with `gc`, a fifteenth that deletes the old shards."""
    record(path, [0, 1, 2])
    curator = demoreel.Curator(path)
    curator.trim(curator.store[0], 1)
    curator.drop(curator.store[1])
    demoreel.compact(path)
    record(path, [3, 4])
    demoreel.relabel(demoreel.open(path)[2], reward=new_rewards)
    curator.undo(demoreel.relabel(demoreel.open(path)[3], reward=new_rewards).version)
    curator.note(demoreel.open(path)[2], "says again that it is relabelled")
    record(path, [5])
    if gc:
        demoreel.find_garbage(path, keep_days=0).delete()
    record(path, [6])
    return demoreel.open(path)


@pytest.mark.parametrize("harm", [blank, lambda file: file.unlink()], ids=["blank", "missing"])
@pytest.mark.parametrize("version", [1, 3, 4])
def test_episodes_come_back_in_their_places_and_edits_work_again(stamped, version, harm):
    before = list(demoreel.open(stamped))
    harm(entry(stamped, version))
    assert f"demoreel repair {stamped}" in demoreel.check(stamped).problems[0].message
    result = demoreel.repair(stamped)
    assert result.episodes == [episode.id for episode in before[version - 2 :][: version > 1]]
    assert_same(demoreel.open(stamped), before)
    demoreel.Curator(stamped).drop(before[0])
    assert repaired(stamped) == whole(1, 2)


@pytest.mark.parametrize("gc", [False, True], ids=["", "after gc"])
def test_whichever_entries_are_lost_the_episodes_are_kept(path, gc, fresh, count):
    store, dice = long_history(path, gc), random.Random(SEED)
    versions = range(1, store.version + 1)
    pairs = dice.sample(list(itertools.combinations(versions, 2)), effort(3, 100))
    many = [dice.sample(versions, dice.randint(3, 12)) for _ in range(effort(2, 100))]
    for lost in [*zip(versions[effort(gc, 0) :: effort(2, 1)]), *pairs, *many, versions]:
        copy = shutil.copytree(path, fresh())
        for version in lost:
            entry(copy, version).unlink()
        for problem in demoreel.repair(copy).problems:  # Both the drop and its gc are lost.
            assert {6, 15} <= {*lost}, problem
            demoreel.Curator(copy).drop(problem.split()[1])
        assert demoreel.check(copy).problems == [], lost
        found = demoreel.open(copy)
        assert len({episode.id for episode in found}) == len(found)
        for episode in store:
            now = found[episode.id].untrimmed
            np.testing.assert_array_equal(now["obs_rgb"], episode.untrimmed["obs_rgb"])
            # Which labels it has may be lost, but new ones never pass for the recorded ones.
            is_recorded = (now["rewards"] == now["executed_controls"][:, 1]).all()
            assert is_recorded or now.relabelled or len(lost) > 1, lost
        assert_tidy(copy)
        assert demoreel.check(copy).ok, lost
        count("logs repaired")


def test_a_checkpoint_gives_back_the_edits_too(path, fresh, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 16)
    store = long_history(path, gc=True)
    for lost in [(5,), (6, 10), (12, 15, 16), range(1, 17)]:
        copy = shutil.copytree(path, fresh())
        for version in lost:
            entry(copy, version).unlink()
        assert demoreel.repair(copy).problems == demoreel.check(copy).problems == []
        for checkpoint in copy.glob("log/*.parquet"):
            checkpoint.unlink()
        found = demoreel.open(copy)
        assert len(found) == len(store)
        assert_same([found[episode.id] for episode in store], store)


def test_a_lost_edit_is_reported_and_its_bytes_are_kept(stamped):
    curator = demoreel.Curator(stamped)
    curator.tag(curator.store[0], "lost")
    curator.tag(curator.store[1], "kept")
    entry(stamped, 5).write_bytes(remains := entry(stamped, 5).read_bytes()[:-30])
    with (
        pytest.raises(demoreel.DamageError, match="demoreel repair"),
        warnings.catch_warnings(action="ignore"),
    ):
        demoreel.compact(stamped)
    (line,) = demoreel.repair(stamped).done
    assert "000000000005.json" in line
    assert "edits are lost" in line
    assert list(files_of(stamped / "damaged").values()) == [remains]
    assert repaired(stamped) == whole(0, 2) | {1: Shown(0, 6, ("kept",))}


def test_a_lost_relabelling_is_known_by_its_shard(stamped):
    demoreel.compact(stamped)
    version = demoreel.relabel(demoreel.open(stamped)[1], reward=new_rewards).version
    entry(stamped, version).unlink()
    assert repaired(stamped) == whole(0, 2) | {1: Shown(0, 6, relabelled=True)}
    assert list(demoreel.open(stamped)[1].relabelled) == ["rewards"]


def test_any_one_bit_is_put_right_and_two_never_are():
    sound = log.enveloped(b'{"format":1,"version":7,"summary":"+keep"}')
    number, bits = int.from_bytes(sound), range(8 * len(sound))
    for bit in bits:
        assert unflipped((number ^ 1 << bit).to_bytes(len(sound))) == sound
        other = 1 << (bit * 7 + 3) % len(bits)
        assert unflipped((number ^ 1 << bit ^ other).to_bytes(len(sound))) is None


def test_a_sound_store_and_a_live_writer_are_left_alone(stamped):
    with recorder(stamped) as env:
        play(env, 3, steps=2)
        before = files_of(stamped)
        assert demoreel.repair(stamped).done == []
        assert files_of(stamped) == before
        blank(entry(stamped, 3))
        assert len(demoreel.repair(stamped).episodes) == 1
    assert sound_contents(stamped) == whole(0, 1, 2) | {3: Shown(0, 2)}


def test_a_shard_that_cannot_be_listed_is_named_and_left_alone(stamped, tmp_path):
    lost, other = demoreel.open(stamped)[1], record(tmp_path / "other", [7], shape=(8, 8, 3))[0]
    entry(stamped, 3).unlink()
    (stamped / "shards" / lost.id / "episodes.parquet").unlink()
    shutil.copytree(tmp_path / "other/shards", stamped / "shards", dirs_exist_ok=True)
    before = files_of(stamped / "shards")
    problems = " ".join(demoreel.repair(stamped).problems)
    assert f"{lost.id} was left alone (episodes.parquet: missing)" in problems
    assert f"{other.id} was left alone (it has another store's" in problems
    demoreel.find_garbage(stamped, keep_days=0).delete()
    assert files_of(stamped / "shards") == before


def test_a_damaged_frame_is_not_blessed_and_a_damaged_copy_is_not_used(stamped):
    lost = demoreel.open(stamped)[1]
    demoreel.compact(stamped)
    entry(stamped, 5).unlink()
    (packed,) = (s for s in stamped.glob("shards/*") if s.name not in demoreel.open(stamped))
    flip(packed / "arrays.zarr/obs_rgb/c.0.0.0.0", 30)
    assert len(demoreel.repair(stamped).problems) == 1
    assert sound_contents(stamped) == whole(0, 1, 2)
    entry(stamped, 3).unlink()
    flip(stamped / "shards" / lost.id / "arrays.zarr/obs_rgb/c.0.0.0.0", 30)
    assert "the frame of step 0" in demoreel.repair(stamped).problems[0]
    assert [problem.episode_id for problem in demoreel.check(stamped).problems] == [lost.id]


def test_what_is_no_store_or_has_too_long_a_gap_is_refused_untouched(stamped, tmp_path):
    (tmp_path / "photos/shards/summer").mkdir(parents=True)
    for folder in ("photos", "nowhere"):
        with pytest.raises(demoreel.StoreError, match="not a demoreel store"):
            demoreel.repair(tmp_path / folder)
    assert not (tmp_path / "photos/log").exists()
    entry(stamped, 10**11).touch()
    with pytest.raises(demoreel.DamageError, match="at most 10,000"):
        demoreel.repair(stamped)


def test_a_bucket_is_repaired_too(bucket):
    before = list(record(bucket, [0, 1, 2]))
    objects(bucket).put(log.entry_name(2), b"rubbish")
    objects(bucket).delete(log.entry_name(3))
    assert len(demoreel.repair(bucket).episodes) == 2
    assert_same(demoreel.open(bucket), before)
    assert demoreel.check(bucket).ok


def test_the_command(stamped):
    shutil.rmtree(stamped / "log")
    assert "Brought back 3 episodes" in run_process("repair", stamped).stdout
    (stamped / "shards" / ("f" * 16)).mkdir()
    report = json.loads(run_process("repair", stamped, "--json", status=1).stdout)
    assert (report["done"], len(report["problems"])) == ([], 1)
    assert [episode.seed for episode in demoreel.open(stamped)] == [0, 1, 2]
