"""The layout and the statistics, read without LeRobot. tests/lerobot/run has the real one."""

import io
import json

import av
import gymnasium as gym
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from PIL import Image

import demoreel
from demoreel.dataset import cursor
from demoreel.dataset.formats.lerobot import files as writing
from demoreel.dataset.formats.lerobot import layouts, writer
from demoreel.sim import SurvivalEnv
from envs import PictureEnv
from exports import assert_lerobot_rows, labelled_stretches, manifest
from stores import record

both_versions = pytest.mark.parametrize("version", ["v3.0", "v2.1"])


def meta(folder, name):
    text = (folder / "meta" / name).read_text()
    return json.loads(text) if name.endswith("json") else [*map(json.loads, text.splitlines())]


def episodes_in(folder):
    """Yield each episode's facts, statistics, data file, and videos with their start times."""
    info = meta(folder, "info.json")
    keys = [key for key, feature in info["features"].items() if feature["dtype"] == "video"]
    if info["codebase_version"] == "v2.1":
        lines = zip(
            meta(folder, "episodes.jsonl"), meta(folder, "episodes_stats.jsonl"), strict=True
        )
        for facts, stats in lines:
            at = facts["episode_index"]
            place = {"episode_index": at, "episode_chunk": at // info["chunks_size"]}
            videos = {key: (info["video_path"].format(video_key=key, **place), 0) for key in keys}
            yield facts | stats, info["data_path"].format(**place), videos
        return
    for facts in pq.read_table(folder / "meta/episodes/chunk-000/file-000.parquet").to_pylist():
        parts = {}
        for name, value in facts.items():
            *path, last = name.split("/")
            parts.setdefault(tuple(path), {})[last] = value
        videos = {
            key: (info["video_path"].format(video_key=key, **place), place["from_timestamp"])
            for key in keys
            for place in [parts["videos", key]]
        }
        stats = {path[1]: part for path, part in parts.items() if path[:1] == ("stats",)}
        yield facts | {"stats": stats}, info["data_path"].format(**parts["data",]), videos


def rows_in(folder):
    """Read the rows as LeRobot serves them, finding each frame by its time."""
    if (folder / "meta/tasks.jsonl").exists():
        tasks = [line["task"] for line in meta(folder, "tasks.jsonl")]
    else:
        tasks = pd.read_parquet(folder / "meta/tasks.parquet").index
    for facts, data, videos in episodes_in(folder):
        rows = pq.read_table(folder / data).to_pylist()
        rows = [row for row in rows if row["episode_index"] == facts["episode_index"]]
        assert len(rows) == facts["length"]
        if "dataset_from_index" in facts:
            span = range(facts["dataset_from_index"], facts["dataset_to_index"])
            assert [row["index"] for row in rows] == list(span)
        for key, (name, start) in videos.items():
            with av.open(str(folder / name)) as video:
                frames = {round(frame.time, 4): frame for frame in video.decode()}
            assert frames[round(start, 4)].key_frame
            for row in rows:
                row[key] = frames[round(start + row["timestamp"], 4)].to_ndarray(format="rgb24")
        for row in rows:
            images = {k: v["bytes"] for k, v in row.items() if isinstance(v, dict)}
            row |= {key: np.array(Image.open(io.BytesIO(file))) for key, file in images.items()}
            assert tasks[row["task_index"]] in facts["tasks"]
            yield row | {"task": tasks[row["task_index"]]}


@both_versions
@pytest.mark.parametrize("images", [False, True])
def test_every_labelled_step_is_there_with_its_own_frames(store, out, version, images):
    demoreel.export_episodes(store, out, "lerobot", lerobot_version=version, images=images)
    info, rows = meta(out, "info.json"), list(rows_in(out))
    assert_lerobot_rows(rows, store, out)
    stretches = list(labelled_stretches(store))
    assert (info["total_episodes"], info["total_frames"]) == (len(stretches), len(rows))
    assert (out / "videos").exists() == (not images and not store.spec.omitted)
    for key, feature in info["features"].items():
        assert list(np.shape(rows[0][key]) or [1]) == feature["shape"], key


def test_policies_find_only_the_cameras_the_state_and_the_action(stores, out):
    report = demoreel.export_episodes(stores("lossless"), out, "lerobot")
    features = meta(out, "info.json")["features"]
    taken = {k: f["dtype"] for k, f in features.items() if k.startswith(("observation", "action"))}
    assert taken == {
        "observation.images.front": "video",
        "observation.images.Wrist_Cam": "video",
        "observation.images.grey": "video",
        "observation.images.odd": "image",
        "observation.state": "float32",
        "action": "float32",
    }
    assert features["action"]["names"] == ["arm_0", "arm_1", "tools_0", "tools_1_0", "tools_1_1"]
    assert any("no frame rate" in note for note in report.notes)
    assert any("Steps with no label" in note for note in report.notes)


def assert_true(stats, rows):
    assert {"action", "observation.state", "next.reward", "index", "timestamp"} <= stats.keys()
    for key, found in stats.items():
        values = np.array([np.atleast_1d(row[key]) for row in rows], float)
        if "image" in key:
            values = values.reshape(-1, 3, 1, 1) / 255
        expected = {name: getattr(values, name)(axis=0) for name in ("min", "max", "mean", "std")}
        expected |= {f"q{q:02}": np.percentile(values, q, axis=0) for q in (1, 10, 50, 90, 99)}
        expected["count"] = np.array([len(rows)])
        assert found.keys() == expected.keys()
        for name, value in expected.items():
            assert np.shape(found[name]) == value.shape
            np.testing.assert_allclose(found[name], value, atol=1e-9, err_msg=f"{key} {name}")


@both_versions
def test_statistics_are_numpys_for_each_episode_and_for_all(stores, out, version, monkeypatch):
    monkeypatch.setattr(cursor, "_BLOCK_ROWS", 3)
    demoreel.export_episodes(
        stores("lossless"), out, "lerobot", lerobot_version=version, images=True
    )
    rows = list(rows_in(out))
    assert "observation.images.front" in meta(out, "stats.json")
    assert_true(meta(out, "stats.json"), rows)
    for index, (facts, _, _) in enumerate(episodes_in(out)):
        assert_true(facts["stats"], [row for row in rows if row["episode_index"] == index])


@both_versions
def test_files_and_chunks_roll_over_and_held_out_episodes_are_apart(
    path, out, version, monkeypatch
):
    monkeypatch.setattr(writing, "EXACT_SECONDS", 2)
    for module in (layouts, writer):
        monkeypatch.setattr(module, "FILES_IN_A_CHUNK", 2)
    env = PictureEnv(5, rgb=(16, 16, 3))
    demoreel.collect_episodes(env, path, policy="random", episodes=20, seed=0)
    store = demoreel.open(path)
    report = demoreel.export_episodes(
        store, out, "lerobot", lerobot_version=version, fps=20 / 3, validation=0.5
    )
    for split, folder in {"train": out, "validation": out / "validation"}.items():
        ids = report.splits[split]
        assert_lerobot_rows(list(rows_in(folder)), [store[key] for key in ids], out)
        files = {"v3.0": (len(ids) + 1) // 2, "v2.1": len(ids)}[version]
        assert len(list(folder.glob("videos/**/*.mp4"))) == files
        assert len(list(folder.glob("data/chunk-001/*"))) == min(files - 2, 2)
        assert meta(folder, "info.json")["splits"] == {split: f"0:{len(ids)}"}


def test_minecraft_has_named_controls_and_the_games_rate(stores, out):
    store = stores("wood")
    assert demoreel.export_episodes(store, out, "lerobot", lerobot_version="2.1").notes == []
    info = meta(out, "info.json")
    assert info["fps"] == 20 // store[0].ticks_per_step
    assert type(info["fps"]) is int
    assert info["features"]["action"]["names"][9] == "yaw_delta"
    assert manifest(out)["spec"]["action_codecs"] == [{"name": "fine"}]


def test_mixed_rates_are_refused_unless_one_is_given(path, out):
    for ticks in (1, 4):
        env = SurvivalEnv(width=16, height=16, frame_skip=ticks, max_episode_steps=2)
        demoreel.collect_episodes(env, path, policy="random")
    with pytest.raises(demoreel.InputError, match="5 and 20 steps a second"):
        demoreel.export_episodes(path, out, "lerobot")
    assert demoreel.export_episodes(path, out, "lerobot", fps=10).steps == 4


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_statistics_leave_out_values_that_are_not_finite(path, out):
    rewards = iter([np.inf, 1.0, np.nan, 3.0])
    env = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda _: next(rewards))
    demoreel.collect_episodes(env, path, policy="random", seed=0, max_steps=4)
    demoreel.export_episodes(path, out, "lerobot")
    stats = meta(out, "stats.json")["next.reward"]
    assert [stats[name] for name in ("min", "mean", "std", "max")] == [[1], [2], [1], [3]]


def test_a_long_episode_is_cut_where_times_become_too_coarse(path, out):
    report = demoreel.export_episodes(record(path, [0], length=30), out, "lerobot", fps=0.02)
    assert any("Episodes were cut" in note for note in report.notes)
    rows = list(rows_in(out))
    assert [row["observation.state"][1] for row in rows] == list(range(30))
    assert max(row["timestamp"] for row in rows) < writing.EXACT_SECONDS


def test_a_store_with_no_label_is_refused(path, out):
    with demoreel.Recorder(gym.make("CartPole-v1"), path, mode="dagger") as env:
        env.reset(seed=0)
        env.step(0)
    with pytest.raises(demoreel.InputError, match="No step here has a label"):
        demoreel.export_episodes(path, out, "lerobot")


def test_diamonds_action_is_the_choice_since_its_controls_cannot_say_what_to_craft(path, out):
    env = gym.make("demoreel/Diamond-v0", max_episode_steps=4)
    (episode,) = demoreel.collect_episodes(env, path, policy="random", seed=0)
    demoreel.export_episodes(path, out, "lerobot")
    assert np.ravel([row["action"] for row in rows_in(out)]).tolist() == episode["actions"].tolist()


def test_lists_have_the_name_that_the_readers_of_v21_know(path, out):
    demoreel.collect_episodes(gym.make("CartPole-v1"), path, policy="random", seed=0)
    demoreel.export_episodes(path, out, "lerobot", lerobot_version="v2.1")
    described = pq.read_schema(next(out.glob("data/*/*"))).metadata[b"huggingface"]
    assert (b'"Sequence"' in described, b'"List"' in described) == (True, False)
