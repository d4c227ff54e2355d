import json
import shutil

import gymnasium as gym
import msgspec
import pytest

import demoreel
from demoreel.dataset.formats.hf import writer as hf
from exports import curated, wood, zoo
from recordings import (
    LFS_POINTER,
    assert_same,
    assert_same_columns,
    cut,
    imported,
    refusals,
    turning,
    vpt_lines,
    write_vpt,
)
from stores import flip


def exported(store, source, **options):
    demoreel.export_episodes(store, source, "hf", **options)
    return source


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video"])
def test_a_curated_store_comes_back_whole(source, path, tmp_path, frames):
    store = curated(tmp_path / "curated", frames)
    back = imported(exported(store, source, notes=True), path)
    assert_same_columns(back, store)
    assert back.spec.frames.name == ("lossless" if frames == "video" else frames)
    alone = {"offset": 0, "trimmed_end": 0, "imported_from": "hf"}
    expected = [msgspec.structs.replace(e.record, **alone if e.offset else {}) for e in store]
    stamp = expected[1].relabelled["rewards"] | {"steps": [0, len(store[1])]}
    expected[1] = msgspec.structs.replace(expected[1], relabelled={"rewards": stamp})
    assert [episode.record for episode in back] == expected
    assert (back[1].note, back[1].tags, back[1]["caption"][1]) == (
        "a good one",
        ("clean",),
        "pick it up",
    )
    assert demoreel.check(path).ok
    assert len(demoreel.import_episodes(source, store.path).already_there) == 3


@pytest.mark.parametrize("frames", ["lossless", "none"])
def test_only_an_episode_that_was_not_trimmed_replays(source, path, tmp_path, frames):
    store = wood(tmp_path / "wood", frames)
    demoreel.Curator(store.path).trim(store[1].id, 2, 9)
    report = demoreel.import_episodes(exported(store.path, source), path)
    statuses = [result.status for result in demoreel.replay_episodes(path)]
    if frames == "none":
        assert "could never be drawn again" in report.skipped[0]
        assert "--frames none" in refusals(source, tmp_path / "b", frames="jpeg")[0]
    else:
        assert "cannot replay" in report.notes[0]
        assert statuses.pop() == "not replayable"
    assert statuses == ["exact"]


def test_actions_that_the_controls_cannot_tell_come_back(source, path, tmp_path):
    env = gym.make("demoreel/Diamond-v0")
    demoreel.collect_episodes(env, tmp_path / "diamond", policy="random", max_steps=12, seed=0)
    store = demoreel.open(tmp_path / "diamond")
    assert_same(imported(exported(store, source), path), store)


@pytest.mark.parametrize("frames", ["lossless", "jpeg"])
def test_a_lacking_final_observation_stays_lacking(source, path, tmp_path, frames):
    for seed in range(2):
        write_vpt(tmp_path / "vpt", vpt_lines(turning(6, seed)), f"{seed}")
    store = imported(tmp_path / "vpt", tmp_path / "first", frames=frames)
    demoreel.Curator(store.path).trim(store[1].id, 0, 4)
    store = demoreel.open(store.path)
    back = imported(exported(store, source), path)
    assert_same_columns(back, store)
    assert [(len(e["obs_rgb"]), e.lacks_final_observation) for e in back] == [(6, True), (5, False)]
    assert demoreel.check(path).ok


def test_jpeg_frames_go_into_another_codec_as_they_were_served(source, path, tmp_path):
    store = wood(tmp_path / "wood")
    assert_same_columns(imported(exported(store, source), path, frames="lossless"), store)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (cut, "train-00001.parquet: it is cut short"),
        (lambda file: flip(file, 10), "has changed since it was exported"),
        (lambda file: file.write_text(LFS_POINTER), "git lfs pull"),
        (lambda file: file.unlink(), "data/ has 0 of its 5 steps"),
        (lambda file: file.parents[1].joinpath("episodes", file.name).unlink(), "1 of its 3"),
        (lambda file: shutil.copy(file, file.with_stem("copy")), "data/ has 10 of its 5 steps"),
    ],
)
def test_a_bad_file_costs_only_its_own_episodes(source, path, tmp_path, monkeypatch, harm, message):
    monkeypatch.setattr(hf, "FILE_BYTES", 0)
    store = zoo(tmp_path / "zoo")
    harm(exported(store, source) / "data/train-00001.parquet")
    assert message in demoreel.import_episodes(source, path).skipped[0]
    assert_same(demoreel.open(path), store.select([0, 2]))


def test_an_export_without_its_manifest_is_named(source, path, tmp_path):
    (exported(zoo(tmp_path / "zoo"), source) / "demoreel.json").unlink()
    (skipped,) = refusals(source, path)
    assert "demoreel.json is missing" in skipped


def test_every_split_comes_back_and_a_newer_export_is_refused(source, path, tmp_path):
    store = zoo(tmp_path / "zoo", episodes=5)
    demoreel.Curator(store.path).tag([store[0].id], "validation")
    back = imported(exported(demoreel.open(store.path), source), path)
    demoreel.Curator(store.path).tag(store[1:], "train")
    assert_same(back, [demoreel.open(store.path)[at] for at in (1, 2, 3, 4, 0)])
    manifest = source / "demoreel.json"
    manifest.write_text(manifest.read_text().replace("255", "NaN"))
    assert "got `null`" in refusals(source, tmp_path / "other")[0]
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    assert "Upgrade demoreel" in refusals(source, path)[0]
