"""Tests of what holds for every export format, and of the `mp4` format."""

import json
import os
import resource
import signal
import tracemalloc

import av
import gymnasium as gym
import numpy as np
import pytest
import simplejpeg

import demoreel
from demoreel.dataset.formats.exporting import parquet
from demoreel.dataset.frames.lossless import Lossless
from envs import PictureEnv
from exports import FORMATS, die_midway, manifest, wood, zoo
from machine import command, processes, run, running, wait_for
from stores import flip, record

every_format = pytest.mark.parametrize("format", FORMATS)


def filmed(path, episodes=3, length=4):
    env = PictureEnv(length, rgb=(32, 32, 3))
    demoreel.collect_episodes(env, path, policy="random", episodes=episodes, seed=0)
    return demoreel.open(path)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@every_format
@pytest.mark.parametrize("file", ["arrays.zarr/obs_rgb/c.0.0.0.0", "steps.parquet"])
def test_a_damaged_episode_is_named_and_the_rest_are_exported(path, tmp_path, format, file):
    first, damaged, last = filmed(path)
    flip(path / "shards" / damaged.id / file, 100)
    report = demoreel.export_episodes(path, tmp_path / "out", format)
    assert (report.exported, report.steps) == ([first.id, last.id], 8)
    assert [damaged.id in line for line in report.skipped] == [True]
    assert manifest(tmp_path / "out")["splits"] == {"train": {"episodes": 2, "steps": 8}}
    for written in filter(os.path.isfile, tmp_path.glob("out/**/*")):
        assert damaged.id.encode() not in bytes(written) + written.read_bytes()


def test_the_command_selects_and_gives_each_exit_status(stamped, tmp_path):
    first, second, third = demoreel.open(stamped)

    def export(name, *words, **options):
        return run("export", stamped, tmp_path / name, "--format", "mp4", *words, **options)

    assert "Exported 1 episode, 5 steps" in export("a", first.id).stdout
    assert "already exists" in export("a", status=2).stderr
    flip(stamped / "shards" / third.id / "steps.parquet", 100)
    report = json.loads(export("b", "--where", "length > 5", "--json", status=1).stdout)
    assert report["splits"] == {"train": [second.id]}
    assert f"Skipped: Episode {third.id} is damaged" in export("c", status=1).stdout
    assert f"Episode {third.id} is damaged" in export("d", third.id, status=2).stderr
    assert names_in(tmp_path) == ["a", "b", "c", "store"]


@every_format
def test_a_kill_leaves_no_export_and_the_next_clears_up(path, tmp_path, format):
    filmed(path)
    victim = processes.Process(target=die_midway, args=(path, tmp_path / "out", format))
    victim.start()
    victim.join()
    assert victim.exitcode == -signal.SIGKILL
    assert not (tmp_path / "out").exists()
    assert any(map(os.path.isfile, tmp_path.glob(".out.*/**/*")))
    assert len(demoreel.export_episodes(path, tmp_path / "out", format).exported) == 3
    assert names_in(tmp_path) == ["out", "store"]


def test_a_rival_is_refused_and_a_stop_leaves_nothing(path, tmp_path):
    filmed(path, episodes=1, length=2000)
    with running(command("export", path, tmp_path / "out", "--format", "mp4")) as process:
        wait_for(lambda: any(tmp_path.glob(".out.parts/*/*")))
        with pytest.raises(demoreel.InputError, match="Another export"):
            demoreel.export_episodes(path, tmp_path / "out", "mp4")
        process.terminate()
        assert process.wait(60) == 130
    assert names_in(tmp_path) == ["store"]


@every_format
@pytest.mark.parametrize("limit", [500, 9000])
def test_running_out_of_room_is_one_clear_error(path, tmp_path, format, limit):
    store = filmed(path, length=40)
    demoreel.export_episodes(store, tmp_path / "whole", format)
    was = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, was[1]))
    try:
        with pytest.raises(demoreel.StoreError, match=r"Cannot write .*out: File too large"):
            demoreel.export_episodes(store, tmp_path / "out", format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, was)
    assert names_in(tmp_path) == ["store", "whole"]


@pytest.mark.parametrize(
    ("format", "options"), [("hf", {}), ("webdataset", {}), ("webdataset", {"window": 4})]
)
def test_a_jpeg_store_is_exported_without_decoding_a_frame(
    path, tmp_path, monkeypatch, format, options
):
    store = wood(path)
    monkeypatch.delattr(simplejpeg, "decode_jpeg")
    monkeypatch.delattr(simplejpeg, "encode_jpeg")
    monkeypatch.delattr("PIL.Image.open")
    monkeypatch.delattr(Lossless, "decode")
    assert demoreel.export_episodes(store, tmp_path / "out", format, **options).steps == 24
    with pytest.raises(AttributeError, match="decode_jpeg"):
        store[0]["obs_rgb"]


@pytest.mark.parametrize("format", ["hf", "webdataset", "lerobot", "minari"])
def test_an_episode_is_never_in_memory_whole(path, tmp_path, monkeypatch, format):
    short, long = (record(path / f"{n}", [0], length=n, shape=(64, 64, 3)) for n in (1, 600))
    demoreel.export_episodes(short, tmp_path / "imports", format)
    monkeypatch.setattr("demoreel.dataset.cursor._BLOCK_BYTES", 2**17)
    monkeypatch.setattr(parquet, "_GROUP_BYTES", 2**17)
    tracemalloc.start()
    try:
        demoreel.export_episodes(long, tmp_path / "out", format)
        assert tracemalloc.get_traced_memory()[1] < long[0]["obs_rgb"].size / 2
    finally:
        tracemalloc.stop()


def test_a_share_splits_as_the_store_does_and_progress_counts_every_episode(path, tmp_path):
    store, shown = record(path, range(20), length=1), []

    def progress(work):
        for item in work:
            yield item
            shown.append(item)

    report = demoreel.export_episodes(
        store, tmp_path / "a", "hf", validation=0.5, progress=progress
    )
    assert list(report.splits.values()) == [[e.id for e in side] for side in store.split(0.5)]
    assert shown == list(range(20))
    report = demoreel.export_episodes(store[0], tmp_path / "b", "hf", validation=1e-12)
    assert list(report.splits) == ["train"]
    assert report.notes == [
        "No episode fell to the validation split, so there is none. Change the share."
    ]


@every_format
def test_tags_make_the_splits(path, tmp_path, format):
    a, b, c, d = (episode.id for episode in filmed(path, episodes=4, length=2))
    curator = demoreel.Curator(path)
    curator.tag(a, "train", "test")
    curator.tag(b, "validation")
    curator.tag(d, "train")
    report = demoreel.export_episodes(path, tmp_path / "out", format)
    assert report.splits == {"train": [c, d], "validation": [b], "test": [a]}
    if format != "hf":
        lines = map(json.loads, (tmp_path / "out/episodes.jsonl").read_text().splitlines())
        assert [(line["id"], line["split"]) for line in lines][1:3] == [
            (d, "train"),
            (b, "validation"),
        ]
    with pytest.raises(demoreel.InputError, match="have their splits already"):
        demoreel.export_episodes(path, tmp_path / "again", format, validation=0.5)


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("lerobt", {}, "Did you mean 'lerobot'"),
        ("hf", {"window": 4}, "hf format has no option 'window'"),
        ("hf", {"validation": 10}, "from 0 to 1"),
        ("hf", {"license": "a\nb"}, "one line"),
        ("webdataset", {"window": 0}, "window must be"),
        ("webdataset", {"stride": 2}, "Give a window"),
        ("webdataset", {"window": 2, "stride": 3}, "stride must be from 1 to 2"),
        ("webdataset", {"readers": 10**9}, "readers must be"),
        ("lerobot", {"lerobot_version": "v2.0"}, "v3.0, v2.1"),
        ("lerobot", {"fps": float("nan")}, "fps must be"),
        ("mp4", {"fps": "5"}, "fps must be"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(stamped, tmp_path, format, options, message):
    with pytest.raises(demoreel.InputError, match=message):
        demoreel.export_episodes(stamped, tmp_path / "out", format, **options)
    assert names_in(tmp_path) == ["store"]


def test_only_a_new_or_empty_folder_is_taken(stamped, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    refused = {"../file": "exists", "..": "exists", "/": "exists", "../file/a": "Cannot write"}
    for dest, message in (refused | {"../store/a": "inside the store", ".": "in use"}).items():
        with pytest.raises(demoreel.DemoreelError, match=message):
            demoreel.export_episodes(stamped, dest, "hf")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(demoreel.InputError, match="kept none"):
        demoreel.export_episodes(demoreel.open(stamped).where("length > 99"), "empty", "hf")
    assert demoreel.export_episodes(stamped, "empty", "hf").steps == 18


def test_mp4_has_a_video_for_each_camera_and_a_line_for_each_step(path, tmp_path):
    (episode,) = zoo(path, "video", episodes=1)
    demoreel.export_episodes(path, tmp_path / "out", "mp4", fps=10)
    videos = manifest(tmp_path / "out")["videos"]
    assert {"obs_front", "obs_Wrist/Cam", "obs_stack"} <= videos.keys()
    for end in videos.values():
        with av.open(str(tmp_path / f"out/{episode.id}{end}")) as video:
            assert [frame.time for frame in video.decode()] == [0, 0.1, 0.2, 0.3, 0.4]
    lines = [*map(json.loads, (tmp_path / f"out/{episode.id}.jsonl").read_text().splitlines())]
    for name in ("executed_controls_arm", "label_actions_arm", "label_mask", "rewards"):
        np.testing.assert_array_equal([line[name] for line in lines], episode[name])


def test_mp4_needs_pictures(path, tmp_path):
    demoreel.collect_episodes(gym.make("CartPole-v1"), path, policy="random")
    with pytest.raises(demoreel.InputError, match="no images"):
        demoreel.export_episodes(path, tmp_path / "out", "mp4")
    with pytest.raises(demoreel.InputError, match="demoreel render"):
        demoreel.export_episodes(zoo(tmp_path / "zoo", "none"), tmp_path / "out", "mp4")
