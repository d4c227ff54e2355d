import os
import shutil

import numpy as np
import pytest

import demoreel
from demoreel.dataset.format import log
from demoreel.dataset.store import open_despite_damage
from machine import run_process
from stores import assert_sound, assert_stamped, flip, forge, play, record, recorder


def columns(episode):
    return {key: repr(episode[key].tolist()) for key in episode.keys()}  # noqa: SIM118


def test_a_flipped_byte_in_any_file_of_a_shard_is_named_and_never_misread(stamped):
    victim = demoreel.open(stamped)[1]
    truth = columns(victim)
    files = [file for file in (stamped / "shards" / victim.id).rglob("*") if file.is_file()]
    assert len(files) == 5
    for file in files:
        size = file.stat().st_size
        for at in [0, size - 1, *np.random.default_rng(0).integers(size, size=6)]:
            flip(file, at)
            assert [p.episode_id for p in demoreel.check(stamped).problems] == [victim.id]
            store = demoreel.open(stamped)
            try:
                read = columns(store[1])
            except demoreel.DamageError as error:
                read = truth if victim.id in str(error) else None
            assert read == truth
            assert_stamped(store[2])
            flip(file, at)
    assert_sound(stamped)


@pytest.mark.parametrize("name", ["steps.parquet", "arrays.zarr/obs_rgb/c.0.0.0.0"])
@pytest.mark.parametrize("harm", ["cut", "missing", "swapped", "pipe", "link elsewhere"])
def test_a_harmed_file_names_its_episode(path, tmp_path, name, harm):
    victim, other = record(path, [0, 3])  # Of one length.
    file = path / "shards" / victim.id / name
    outside = shutil.move(file, tmp_path / "outside")
    {
        "cut": lambda: file.write_bytes(outside.read_bytes()[:-9]),
        "missing": lambda: None,
        "swapped": lambda: shutil.copy(path / "shards" / other.id / name, file),
        "pipe": lambda: os.mkfifo(file),
        "link elsewhere": lambda: file.symlink_to(path / "shards" / other.id / name),
    }[harm]()
    with pytest.raises(demoreel.DamageError, match=victim.id):
        assert_stamped(demoreel.open(path)[0])
    assert_stamped(demoreel.open(path)[1])
    assert [problem.episode_id for problem in demoreel.check(path).problems] == [victim.id]


def test_a_damaged_frame_names_its_step_and_the_other_frames_read(stamped):
    episode = demoreel.open(stamped)[0]
    flip(stamped / "shards" / episode.id / "arrays.zarr/obs_rgb/c.0.0.0.0", 30)
    with pytest.raises(demoreel.DamageError, match="the frame of step 0"):
        episode["obs_rgb"]
    assert episode.array("obs_rgb", 1)[:, 0, 0, 1].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("harm", [lambda file: flip(file, 80), os.unlink])
def test_a_damaged_log_entry_costs_its_own_episode_and_recording_goes_on(stamped, harm):
    lost = demoreel.open(stamped)[1].id
    harm(stamped / "log/000000000003.json")
    with recorder(stamped) as env:
        play(env, 3)
    assert [episode.seed for episode in open_despite_damage(stamped)] == [0, 2, 3]
    assert lost in [problem.episode_id for problem in demoreel.check(stamped).problems]


@pytest.mark.parametrize(
    "read",
    [
        demoreel.open,
        demoreel.WindowDataset,
        demoreel.replay_episodes,
        demoreel.audit,
        lambda path: demoreel.export_episodes(path, path.with_name("out"), "hf"),
        lambda path: demoreel.convert(path, path.with_name("out")),
        lambda path: demoreel.merge([path], path.with_name("out")),
    ],
)
def test_whatever_reads_a_store_for_its_data_refuses_a_damaged_log(stamped, read):
    demoreel.Curator(stamped).drop(demoreel.open(stamped)[0])
    flip(stamped / "log/000000000005.json", 80)
    with pytest.raises(demoreel.DamageError, match="demoreel repair"):
        read(stamped)
    assert len(demoreel.open(stamped, version=4)) == 3


@pytest.mark.parametrize(("command", "words"), [("ls", "terminated"), ("info", "2 episodes")])
def test_a_store_with_a_damaged_log_can_still_be_listed(stamped, command, words):
    flip(stamped / "log/000000000003.json", 80)
    shown = run_process(command, stamped)
    assert words in shown.stdout
    assert "demoreel repair" in shown.stderr


def test_a_lost_last_entry_is_noticed(stamped):
    lost = demoreel.open(stamped)[2].id
    (stamped / "log/000000000004.json").unlink()
    assert [problem.episode_id for problem in demoreel.check(stamped).problems] == [lost]


def test_a_damaged_first_entry_costs_no_episode(stamped):
    flip(stamped / "log/000000000001.json", 100)
    store = open_despite_damage(stamped)
    assert len(store) == 3
    assert_stamped(store[0])


def test_a_damaged_checkpoint_costs_nothing(path, monkeypatch):
    monkeypatch.setattr(log, "CHECKPOINT_EVERY", 3)
    record(path, range(3))
    flip(next(path.glob("log/*.parquet")), 50)
    assert [episode.seed for episode in demoreel.open(path)] == [0, 1, 2]
    assert "Delete it" in demoreel.check(path).problems[0].message


@pytest.mark.parametrize(
    "change",
    [
        lambda shard: shard.update(id="../../elsewhere"),
        lambda shard: shard["files"].update({"../../../secret": shard["files"]["steps.parquet"]}),
        lambda shard: shard["episodes"][0].update(length=2**40),
        lambda shard: shard["episodes"][0].update(seed=2**70),
        lambda shard: shard["files"].pop("steps.parquet"),
    ],
)
def test_a_forged_entry_is_damage_and_the_rest_reads(stamped, tmp_path, change):
    shutil.copy(
        stamped / "shards" / demoreel.open(stamped)[0].id / "steps.parquet", tmp_path / "secret"
    )
    forge(stamped, 2, lambda commit: change(commit["add"][0]))
    assert not demoreel.check(stamped).ok
    assert_stamped(open_despite_damage(stamped)[-1])
