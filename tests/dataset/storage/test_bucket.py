"""Everything that takes a store, on a real MinIO."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Curator
from demoreel.dataset.format import log
from demoreel.dataset.storage import pending
from demoreel.dataset.store import open_despite_damage
from envs import stamped_action
from hub import standing_in
from lessons import CatchEnv, stay_still
from machine import python, run_process
from minio import PASSWORD, USER, names_in, objects, set_environment
from stores import assert_same, assert_sound, play, record, recorder


def shards(url):
    return {name.split("/")[1] for name in names_in(url, "shards")}


def flip_object(url, name, at):
    data = bytearray(objects(url).get(name).bytes())
    data[at] ^= 0x10
    objects(url).put(name, bytes(data))


def test_what_is_recorded_reads_back_and_leaves_nothing_behind(bucket, tmp_path):
    store = record(bucket + "/", [0, 1, 2])
    assert store.path == bucket
    assert [len(episode) for episode in assert_sound(bucket)] == [5, 6, 7]
    assert_same(pickle.loads(pickle.dumps(store)), store)
    assert names_in(bucket, "journal") == ["journal/.identity"]
    assert not [file for file in (tmp_path / "machine/journals").rglob("*") if file.is_file()]


def test_a_bucket_and_a_folder_hold_the_same_files(bucket, stamped, tmp_path):
    for file in filter(Path.is_file, stamped.rglob("*")):
        objects(bucket).put(str(file.relative_to(stamped)), file)
    assert_same(demoreel.open(bucket), demoreel.open(stamped))
    record(bucket, [3])
    for name in names_in(bucket):
        (file := tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(objects(bucket).get(name).bytes())
    assert_same(assert_sound(tmp_path / "copy"), demoreel.open(bucket))


class Noise(gym.Env):
    """Frames that outgrow one part of an upload, under a key that a URL must escape."""

    observation_space = gym.spaces.Dict({"a/b %2F é?": gym.spaces.Box(0, 255, (512, 512, 3), "u1")})
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def test_large_files_and_awkward_names_arrive_whole(bucket, path):
    url, options = f"{bucket}/a b%20+é#?", {"policy": "random", "max_steps": 12, "seed": 0}
    (there,), (here,) = (demoreel.collect_episodes(Noise(), s, **options) for s in (url, path))
    (key,) = [column.name for column in here.spec.framed]
    np.testing.assert_array_equal(there[key], here[key])
    demoreel.relabel(url, reward=lambda episode: episode["rewards"] + 1)
    assert len(demoreel.find_garbage(url, keep_days=0).delete()) == 1
    np.testing.assert_array_equal(demoreel.open(url)[0].array(key, 11, 13), here[key][11:])
    assert demoreel.check(url).ok


def test_edits_compaction_and_gc(bucket):
    before = record(bucket, range(4))
    curator = Curator(bucket)
    curator.tag(before[0], "keep")
    curator.trim(before[1], 2)
    curator.drop(before[2])
    assert demoreel.compact(bucket).shards_after == 1
    assert_same(demoreel.open(bucket, before.version), before)
    assert not demoreel.find_garbage(bucket).shards
    garbage = demoreel.find_garbage(bucket, keep_days=0)
    assert (garbage.episodes, garbage.bytes) == (
        [before[2].id],
        before._catalog.total_bytes(before._rows),
    )
    assert garbage.delete() == sorted(episode.id for episode in before)
    assert len(shards(bucket)) == 1
    assert names_in(bucket, "journal") == ["journal/.identity"]
    assert [(e.seed, e.tags, len(e)) for e in assert_sound(bucket)] == [
        (0, ("keep",), 5),
        (1, (), 4),
        (3, (), len(before[3])),
    ]
    operations = [version.operation for version in demoreel.history(bucket, last=5)]
    assert operations == ["tag", "trim", "drop", "compact", "gc"]


def test_relabelling_moves_no_frame_through_this_machine(bucket, proxy):
    record(bucket, [0], length=200)
    proxy.requests.clear()
    demoreel.relabel(bucket, reward=lambda episode: episode["rewards"] * 0 + 7)
    frames = [request for request in proxy.requests if "/c.0" in request.path]
    assert [request.method for request in frames] == ["GET", "PUT"]  # Its index, and a copy.
    assert set(assert_sound(bucket)[0]["rewards"]) == {7}


def test_stores_merge_and_convert_in_both_directions(bucket, stamped, tmp_path):
    assert len(demoreel.merge(stamped, bucket).imported) == 3
    assert len(demoreel.merge(stamped, bucket).already_there) == 3
    demoreel.merge(bucket, bucket + "-2")
    demoreel.merge(bucket + "-2", tmp_path / "back")
    assert_same(demoreel.open(tmp_path / "back"), demoreel.open(stamped))
    for source, target in ((bucket, bucket + "-video"), (stamped, tmp_path / "video")):
        demoreel.convert(source, target, frames="video")
    assert_same(demoreel.open(bucket + "-video"), demoreel.open(tmp_path / "video"))


@pytest.mark.parametrize("file", ["steps.parquet", "arrays.zarr/obs_rgb/c.0.0.0.0"])
@pytest.mark.parametrize("harm", ["flip", "cut", "empty", "delete"])
def test_check_sees_damage_past_the_cache_and_a_restored_file_reads_again(bucket, file, harm):
    episode = record(bucket, [0, 1])[1]
    assert_sound(bucket)
    name, files = f"shards/{episode.id}/{file}", objects(bucket)
    sound = bytes(files.get(name).bytes())
    {
        "flip": lambda: flip_object(bucket, name, 40),
        "cut": lambda: files.put(name, sound[:-1]),
        "empty": lambda: files.put(name, b""),
        "delete": lambda: files.delete(name),
    }[harm]()
    (problem,) = demoreel.check(bucket).problems
    assert problem.episode_id == episode.id
    assert name in problem.message
    with pytest.raises(demoreel.DamageError, match=episode.id):
        demoreel.WindowDataset(bucket, 4)[5:8]
    files.put(name, sound)
    assert demoreel.WindowDataset(bucket, 4)[5:8]["obs_rgb"].shape[:2] == (3, 4)


def test_a_lost_entry_costs_only_its_episode_and_gc_spares_the_shard(bucket):
    store = record(bucket, [0, 1, 2])
    objects(bucket).delete(log.entry_name(3))
    assert [episode.seed for episode in open_despite_damage(bucket)] == [0, 2]
    assert [problem.episode_id for problem in demoreel.check(bucket).problems][1:] == [store[1].id]
    with pytest.raises(demoreel.DamageError, match="nothing was changed"):
        demoreel.find_garbage(bucket, keep_days=0)


def test_opening_lists_and_reads_only_what_follows_the_checkpoint(bucket, proxy, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 4)
    ids = [episode.id for episode in record(bucket, range(9))]
    (checkpoint,) = [name for name in names_in(bucket, "log") if name.endswith(".parquet")]
    proxy.requests.clear()
    assert [episode.id for episode in demoreel.open(bucket)] == ids
    (listing,) = [request.path for request in proxy.requests if "list-type" in request.path]
    assert "log/000000000008" in listing
    read = [r.path[-7:-5] for r in proxy.requests if r.method == "GET" and r.path.endswith("json")]
    assert sorted(read) == ["09", "10"]
    assert len(demoreel.open(bucket, version=3)) == 2
    objects(bucket).delete(checkpoint)
    for bookmark in (b"8", b"999999", b"\xff rubbish"):
        objects(bucket).put("log/.bookmark", bookmark)
        assert [episode.id for episode in demoreel.open(bucket)] == ids


def test_a_commit_takes_the_same_requests_however_long_the_log(bucket, proxy):
    counts = []
    with recorder(bucket) as env:
        for seed in range(4):
            proxy.requests.clear()
            play(env, seed)
            pending.settle(bucket)
            counts.append(len(proxy.requests))
    assert counts[1:] == [12, 12, 12]


def test_a_program_that_never_closes_commits_as_it_exits(bucket):
    code = "import sys, stores; env = stores.recorder(sys.argv[1]); stores.play(env, 0, 2)"
    assert not python(code, bucket).stderr
    assert [(len(e), e.end_reason) for e in assert_sound(bucket)] == [(2, "interrupted")]


def test_a_killed_writers_steps_come_back_on_its_own_machine(bucket, tmp_path, monkeypatch):
    code = "import os, sys, stores; e = stores.recorder(sys.argv[1]); stores.play(e, 0, 3)"
    python(f"{code}; os._exit(0)", bucket)
    with monkeypatch.context() as elsewhere:
        set_environment(elsewhere, DEMOREEL_JOURNAL=tmp_path / "elsewhere")
        assert demoreel.recover(bucket).episodes == []
    assert len(demoreel.check(bucket).recoverable) == 1
    with recorder(bucket) as live:
        live.reset(seed=1)
        live.step(stamped_action(1, 0))
        assert demoreel.recover(bucket).running == [live.episode_id]
    assert [(e.seed, len(e)) for e in assert_sound(bucket)] == [(0, 3), (1, 1)]


def test_a_new_store_under_an_old_name_takes_none_of_the_old_ones_journals(bucket):
    code = "import os, sys, stores; e = stores.recorder(sys.argv[1]); stores.play(e, 0, 3)"
    record(bucket, [5])
    python(f"{code}; os._exit(0)", bucket)
    objects(bucket).delete(names_in(bucket))
    assert [episode.seed for episode in record(bucket, [1])] == [1]


def test_what_is_no_store_is_named_and_left_alone(bucket):
    record(bucket, [0])
    objects(f"{bucket}-notes").put("thesis.tex", b"mine")
    for wrong, words in {
        f"{bucket}-absent": "no such folder",
        f"{bucket}/shards": f"did you mean {bucket}",
        bucket.rpartition("/")[0]: f"did you mean {bucket}",
        "s3://nobodys/store": "no such bucket. Check the bucket's name",
    }.items():
        for use in (demoreel.open, demoreel.recover, demoreel.find_garbage):
            with pytest.raises(demoreel.StoreError, match=words):
                use(wrong)
    with pytest.raises(demoreel.StoreError, match=r"holds thesis\.tex"):
        recorder(f"{bucket}-notes")
    assert names_in(f"{bucket}-notes") == ["thesis.tex"]
    assert names_in(f"{bucket}-absent") == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("s3://", "BUCKET/PREFIX"),
        ("s3://me:secret@127.0.0.1:9000/store", "AWS_ENDPOINT_URL"),
        ("s3://stores/a/../b", "no part that is"),
        ("s3://stores/a//b", "no part that is"),
        ("s3://stores/a\nb", "printable"),
        ("s3://stores/" + "a" * 600, "up to 512 bytes"),
        (Path("s3://stores/a"), "Give it as a str"),
        ("gs://stores/a", "s3://BUCKET/PREFIX"),
    ],
)
def test_a_bad_url_is_refused_before_any_request(proxy, name, words):
    with pytest.raises(demoreel.InputError, match=words) as refusal:
        demoreel.open(name)
    assert "secret" not in str(refusal.value)
    assert not proxy.requests


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong", "Check the credentials"),
        ("AWS_ACCESS_KEY_ID", "", "There are no credentials"),
        ("AWS_SKIP_SIGNATURE", "true", "Check the credentials"),
        ("AWS_ENDPOINT_URL", "127.0.0.1", "must begin with"),
        ("DEMOREEL_CACHE_MB", "lots", "DEMOREEL_CACHE_MB is a number from 8"),
        ("DEMOREEL_RETRY_SECONDS", "nan", "DEMOREEL_RETRY_SECONDS is a number from 0"),
    ],
)
def test_a_bad_setting_gives_its_remedy(bucket, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    with pytest.raises(demoreel.DemoreelError, match=words):
        demoreel.open(bucket)


def test_keys_can_come_from_a_profile(bucket, tmp_path, monkeypatch):
    record(bucket, [0])
    keys = f"[lab]\naws_access_key_id = {USER}\naws_secret_access_key = {PASSWORD}\n"
    (tmp_path / "machine/credentials").write_text(keys)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert len(record(bucket, [1])) == 2
    monkeypatch.setenv("AWS_PROFILE", "other")
    with pytest.raises(demoreel.InputError, match="'other' has no keys"):
        demoreel.open(bucket)


def test_without_obstore_the_extra_is_named(bucket, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    with pytest.raises(demoreel.InputError, match=r"demoreel\[s3\]"):
        demoreel.open(bucket)


def test_a_journal_that_cannot_be_written_names_its_variable(bucket, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DEMOREEL_JOURNAL", str(tmp_path / "file"))
    with pytest.raises(demoreel.StoreError, match="another folder in DEMOREEL_JOURNAL"):
        record(bucket, [0])


def test_the_commands_take_a_url(bucket, tmp_path):
    env = ["--env", "envs:tests/Stamp-v0", "--policy", "envs:stamp_policy"]
    run_process("collect", bucket, *env, "--episodes", 2, "--seed", 0, cwd=tmp_path)
    assert json.loads(run_process("info", bucket, "--json").stdout)["path"] == bucket
    run_process("replay", bucket, "--import", "envs", cwd=tmp_path)
    run_process("export", bucket, "out", "--format", "hf", cwd=tmp_path)
    run_process("import", "out", bucket + "-2", cwd=tmp_path)
    assert json.loads(run_process("gc", bucket, "--yes", "--json").stdout)["deleted"] == []
    assert [e.id for e in assert_sound(bucket + "-2")] == [e.id for e in demoreel.open(bucket)]
    assert {file.name for file in tmp_path.iterdir()} == {"machine", "out"}
    shutil.rmtree(tmp_path / "machine")
    assert_sound(bucket)


def test_dagger_runs_and_resumes_with_its_own_folder_on_disk(bucket, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rounds in (1, 2):
        options = {"rounds": rounds, "episodes": 2, "eval_episodes": 1, "train": stay_still}
        result = demoreel.run_dagger(CatchEnv(), bucket, **options)
    assert result.folder == tmp_path / "store-dagger"
    assert [episode.round for episode in demoreel.open(bucket)] == [0, 0, 1, 1]


def test_only_a_store_can_be_a_url(bucket, stamped):
    for attempt in (
        lambda: demoreel.export_episodes(stamped, bucket, "hf"),
        lambda: demoreel.import_episodes(bucket, stamped),
    ):
        with pytest.raises(demoreel.InputError, match="only a store can be one"):
            attempt()


def test_it_can_be_pushed_to_the_hub(bucket, monkeypatch, tmp_path):
    store = record(bucket, [0, 1])
    with standing_in(monkeypatch, tmp_path):
        demoreel.push(bucket, "me/wood")
        assert_same(demoreel.open("hf://datasets/me/wood"), store)
