"""Imports our own exports, which the real LeRobot reads. tests/lerobot imports LeRobot's own."""

import io
import json
import shutil

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import demoreel
from exports import labelled_stretches, zoo
from machine import public_data
from recordings import (
    LFS_POINTER,
    assert_same,
    assert_same_columns,
    cut,
    imported,
    mp4,
    numbered,
    numbers_in,
    refusals,
)

LENGTHS = [5, 9, 3]
DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
FEATURES = {
    "observation.images.top": {"dtype": "video", "shape": [3, 36, 64], "names": None},
    "observation.state": {"dtype": "float32", "shape": [7], "names": {"motors": ["a"]}},
    "action": {"dtype": "float32", "shape": [2], "names": [["x", "y"]]},
    "next.success": {"dtype": "bool", "shape": [1]},
    "grip": {"dtype": "int32", "shape": [1]},
}


def write_lines(file, rows):
    file.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")


def data_of(root, index):
    return root / DATA.format(episode_chunk=0, episode_index=index)


def video_of(root, index):
    return root / VIDEO.format(episode_chunk=0, episode_index=index, video_key=next(iter(FEATURES)))


@pytest.fixture
def wild(source):
    """Write v2.1 with shapes and names that disagree with the data. Row n holds the value n."""
    (source / "meta").mkdir(parents=True)
    info = {"codebase_version": "v2.1", "fps": 30, "data_path": DATA, "video_path": VIDEO}
    (source / "meta/info.json").write_text(json.dumps(info | {"features": FEATURES}, indent=1))
    listed = [{"episode_index": index, "length": n} for index, n in enumerate(LENGTHS)]
    write_lines(source / "meta/episodes.jsonl", listed)
    tasks = [{"task_index": at, "task": task} for at, task in enumerate(["café", "thé"])]
    write_lines(source / "meta/tasks.jsonl", tasks)
    for index, length in enumerate(LENGTHS):
        steps = np.arange(length)
        numbers = (steps + sum(LENGTHS[:index])).tolist()
        rows = {"frame_index": steps, "episode_index": steps * 0 + index, "timestamp": steps / 30}
        rows |= {"task_index": (steps > 5) * 1, "next.success": steps == 8, "grip": -steps}
        for name, size in {"observation.state": 3, "action": 2}.items():
            rows[name] = pa.array([[n, 0.1, 0][:size] for n in numbers], pa.list_(pa.float32()))
        for file in (data_of(source, index), video_of(source, index)):
            file.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(rows), data_of(source, index))
        video_of(source, index).write_bytes(mp4(map(numbered, numbers), 30))
    return source


def test_rows_frames_tasks_and_the_rest_arrive(wild, path):
    report = demoreel.import_episodes(wild.parent, path)
    assert "does not say who played" in report.notes[0]
    episode, numbers = demoreel.open(path)[1], list(range(5, 14))
    assert numbers_in(episode["obs_top"]) == episode["obs_state"][:, 0].tolist() == numbers
    assert episode["label_controls"].tolist() == [[n, np.float32(0.1)] for n in numbers]
    decoded = episode.spec.action_codecs[0].decode(episode["label_actions"])
    np.testing.assert_allclose(decoded, episode["label_controls"], rtol=0.006)
    assert (episode.task, episode["caption"].tolist()) == ("café", ["café"] * 6 + ["thé"] * 3)
    assert [info["grip"] for info in episode["info"]] == list(range(0, -9, -1))
    assert [episode.success for episode in demoreel.open(path)] == [False, True, False]
    assert set(episode["control_source"]) == {None}
    assert episode.lacks_final_observation


def test_its_card_never_claims_a_player_that_nobody_named(wild, path, tmp_path):
    for player, words in {None: "Played by: not recorded.", "human": "Played by: human."}.items():
        store, out = tmp_path / f"by {player}", tmp_path / f"out {player}"
        demoreel.export_episodes(imported(wild, store, played_by=player), out, "hf")
        assert words in (out / "README.md").read_text()


def test_files_as_people_leave_them_give_the_same(wild, path, tmp_path):
    clean = imported(wild, tmp_path / "clean")
    encodings = {"info.json": "utf-8-sig", "tasks.jsonl": "cp1252", "episodes.jsonl": "utf-16"}
    for name, encoding in encodings.items():
        file = wild / "meta" / name
        file.write_text(file.read_text("utf-8").replace("\n", "\n\n"), encoding, newline="\r\n")
    tasks = wild / "meta/tasks.jsonl"
    tasks.write_bytes(tasks.read_bytes().replace(b"th\xe9", rb"the\u0301"))
    for file in (data_of(wild, 0), video_of(wild, 1)):
        file.rename(file.with_suffix(file.suffix.upper()))
        file.with_name(f"._{file.name}").write_bytes(b"\0\5")
    assert_same(imported(wild / "meta/info.json", path), clean)


def rewrite(file, change):
    pq.write_table(change(pq.read_table(file)), file)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda root: cut(data_of(root, 1)), "episode_000001.parquet is cut short"),
        (lambda root: data_of(root, 1).unlink(), "episode_000001.parquet is missing"),
        (lambda root: data_of(root, 1).write_text(LFS_POINTER), "git lfs pull"),
        (lambda root: video_of(root, 1).unlink(), "--no-video"),
        (lambda root: shutil.copy(video_of(root, 0), video_of(root, 1)), "5 frames where 9"),
        (lambda root: rewrite(data_of(root, 1), lambda t: t[1:]), "8 of its rows, not 9"),
        (lambda root: rewrite(data_of(root, 1), lambda t: t[::-1]), "frame_index"),
        (lambda root: rewrite(data_of(root, 1), lambda t: t.drop("action")), "no column 'action'"),
    ],
)
def test_a_bad_episode_is_named_and_the_rest_imports(wild, path, harm, message):
    harm(wild)
    (skipped,) = demoreel.import_episodes(wild, path).skipped
    assert "episode 1: " in skipped
    assert message in skipped
    assert demoreel.open(path).lengths.tolist() == [5, 3]


def test_a_download_that_stopped_before_its_metadata_is_named_among_whole_ones(wild, path):
    shutil.copytree(wild / "data", wild.with_name("unfinished") / "data")
    report = demoreel.import_episodes(wild.parent, path)
    assert report.skipped == ["unfinished: unfinished/meta/info.json is missing."]
    assert len(report.imported) == 3


@pytest.mark.parametrize(
    ("names", "fit"),
    [(["x", "y"], 1), ([["x", "y"]], 1), ({"motors": ["x", "y"]}, 1), (["x"], 0), (None, 0)],
)
def test_the_actions_names_are_kept_in_any_form_that_fits(wild, path, names, fit):
    info = json.loads((file := wild / "meta/info.json").read_text())
    info["features"]["action"]["names"] = names
    file.write_text(json.dumps(info))
    assert imported(wild, path, video=False).spec.action_names == ("x", "y") * fit


def test_the_line_of_a_mistake_in_the_metadata_is_named(wild, path):
    file = wild / "meta/info.json"
    file.write_text(file.read_text().replace('"fps": 30,', '"fps": 30,,'))
    assert "on line 3)" in refusals(wild, path)[0]


def test_times_that_disagree_with_the_frames_are_named(wild, path):
    rewrite(data_of(wild, 0), lambda t: t.set_column(2, "timestamp", [np.arange(5) / 20]))
    assert "4 timestamps are nearer to another" in demoreel.import_episodes(wild, path).notes[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_path": "../{episode_index}.parquet"}, "leads out of the folder"),
        ({"data_path": "OUTSIDE/{episode_index}.parquet"}, "leads out of the folder"),
        ({"data_path": "{episode_index.__class__}"}, "cannot be filled in"),
        ({"data_path": "{episode_index:9999999999d}"}, "cannot be filled in"),
        ({"codebase_version": "v1.6"}, "only v2.0, v2.1 and v3.0"),
        ({"features": {}}, "no feature named action"),
        ({"fps": 0}, "$.fps"),
    ],
)
def test_metadata_that_cannot_be_followed_is_refused(wild, path, tmp_path, change, message):
    shutil.copy(data_of(wild, 0), tmp_path / "0.parquet")
    file = wild / "meta/info.json"
    text = json.dumps(json.loads(file.read_text()) | change)
    file.write_text(text.replace("OUTSIDE", str(tmp_path)))
    assert message in refusals(wild, path)[0]
    assert not path.exists()


@pytest.mark.parametrize("version", ["v3.0", "v2.1"])
def test_our_exports_come_back(source, path, tmp_path, version):
    store = zoo(tmp_path / "zoo")
    demoreel.export_episodes(store, source, "lerobot", lerobot_version=version)
    assert "Only an `hf` export comes back" in demoreel.import_episodes(source, path).notes[0]
    stretches = labelled_stretches(store)
    for found, (episode, steps) in zip(demoreel.open(path), stretches, strict=True):
        np.testing.assert_array_equal(found["obs_odd"], episode["obs_odd"][steps])
        assert abs(found["obs_front"].astype(int) - episode["obs_front"][steps]).mean() < 7
        np.testing.assert_allclose(found["rewards"], episode["rewards"][steps], 1e-6)
        assert (found.task, found.end_reason) == ("tidy up", "terminated")
    small = imported(source, tmp_path / "small", size=(8, 4))[0]
    assert small["obs_odd"].shape == small["obs_front"].shape == (len(small), 4, 8, 3)
    shutil.rmtree(source / "videos")
    blind = imported(source, tmp_path / "blind", video=False)
    assert [leaf.name for leaf in blind.spec.observation_leaves] == ["state"]


def test_a_real_partial_download(path):
    report = demoreel.import_episodes(public_data("lerobot-v21-partial"), path, size=64)
    assert (len(report.imported), len(report.skipped)) == (1, 99)
    (episode,) = demoreel.open(path)
    table = pq.read_table(data_of(public_data("lerobot-v21-partial"), 1))
    assert episode["label_controls"].tolist() == table["action"].to_pylist()
    assert episode["obs_cam_high"].shape == (393, 64, 64, 3)
    assert episode.task == "Pick up the yellow bottle on the table."


def test_a_real_clone_without_git_lfs(path):
    (skipped,) = refusals(public_data("lerobot-v21-lfs-pointers"), path)
    assert "git lfs pull" in skipped


def test_actions_are_not_clipped_to_levels_that_were_chosen_for_other_data(wild, path, tmp_path):
    wide = imported(wild, tmp_path / "wide")
    narrow = demoreel.action_codec("uniform", space=wide.spec.action_space, reach=4.0)
    demoreel.convert(wide[:1], path, action_codec=narrow)
    report = demoreel.import_episodes(wild, path)
    assert len(demoreel.open(path)) == 1
    assert ["--action-codec log" in str(skipped) for skipped in report.skipped] == [True, True]


@pytest.mark.parametrize(
    ("splits", "tags"),
    [
        ({"train": "0:3"}, [(), (), ()]),
        ({"train": "0:3", "val": "1:2", "test": "2:"}, [("train",), ("validation",), ("test",)]),
    ],
)
def test_its_splits_are_kept(wild, path, splits, tags):
    info = json.loads((wild / "meta/info.json").read_text())
    (wild / "meta/info.json").write_text(json.dumps(info | {"splits": splits}))
    assert [episode.tags for episode in imported(wild, path)] == tags


def describe(root, features=(), **changes):
    info = json.loads((root / "meta/info.json").read_text())
    info["features"] |= dict(features)
    (root / "meta/info.json").write_text(json.dumps(info | changes))


def add_column(root, name, rows_for):
    for index, length in enumerate(LENGTHS):
        rewrite(
            data_of(root, index), lambda t, n=length: t.append_column(name, pa.array(rows_for(n)))
        )


def test_metadata_that_is_slightly_off_loses_nothing(wild, path, tmp_path):
    clean = imported(wild, tmp_path / "clean")
    absent = {"observation.images.side": {"dtype": "video"}}
    describe(wild, absent, data_path=DATA.replace("episode_chunk", "chunk_index"))
    report = demoreel.import_episodes(wild, path)
    assert "side is listed as a camera but has no files" in report.notes[0]
    assert_same_columns(demoreel.open(path), clean)


def test_a_task_that_only_the_episode_list_has_and_another_task_is_another_episode(wild, path):
    (wild / "meta/tasks.jsonl").unlink()
    for task in ("stack", "unstack"):
        write_lines(wild / "meta/episodes.jsonl", [{"episode_index": 0, "tasks": [task]}])
        demoreel.import_episodes(wild, path)
    assert [episode.task for episode in demoreel.open(path)] == ["stack", "unstack"]


def test_splits_are_tags_subtasks_are_captions_and_extras_are_served(wild, path):
    describe(wild, splits={"train": "0:2", "val": "2:3"})
    lines = [
        {"style": "subtask", "content": c, "timestamp": t} for c, t in [("go", 0), ("grip", 0.1)]
    ]
    add_column(wild, "language_persistent", lambda length: [lines] * length)
    store = imported(wild, path)
    assert [episode.tags for episode in store] == [("train",), ("train",), ("validation",)]
    assert store[0]["caption"].tolist() == ["go"] * 3 + ["grip"] * 2
    assert demoreel.WindowDataset(store, 3, ["grip"])[1]["grip"].tolist() == [-1, -2, -3]


def test_depth_in_tiff_files_is_exact_and_comes_back(wild, path, tmp_path):
    depth = np.arange(32 * 48, dtype=np.uint16).reshape(32, 48) * 40
    Image.fromarray(depth).save(file := io.BytesIO(), "TIFF")
    feature = {
        "dtype": "image",
        "shape": [32, 48, 1],
        "info": {"is_depth_map": True, "depth_unit": "mm"},
    }
    describe(wild, {"observation.images.depth": feature})
    add_column(wild, "observation.images.depth", lambda n: [{"bytes": file.getvalue()}] * n)
    demoreel.export_episodes(imported(wild, path), tmp_path / "out", "lerobot")
    for store in (demoreel.open(path), imported(tmp_path / "out", tmp_path / "back")):
        np.testing.assert_array_equal(store[1]["obs_depth"][8], depth, strict=True)
        assert store.spec.column("obs_depth").holds == "depth"
        assert store[0].metadata["depth_units"] == {"observation.images.depth": "mm"}


def test_depth_in_12_bit_video_is_in_metres(wild, path):
    said = {
        "video.is_depth_map": True,
        "video.depth_min": 1,
        "video.depth_max": 5,
        "video.use_log": False,
    }
    describe(wild, {next(iter(FEATURES)): {"dtype": "video", "video_info": said}})
    codes = np.tile(np.linspace(0, 4095, 64).astype(np.uint16), (32, 1))
    for index, length in enumerate(LENGTHS):
        with av.open(video_of(wild, index), "w") as out:
            options = {"x265-params": "lossless=1:log-level=none"}
            stream = out.add_stream(
                "libx265", 30, options=options, width=64, height=32, pix_fmt="gray12le"
            )
            for _ in range(length):
                (frame := av.VideoFrame(64, 32, "gray12le")).planes[0].update(codes)
                out.mux(stream.encode(frame))
            out.mux(stream.encode())
    np.testing.assert_allclose(imported(wild, path)[0]["obs_top"][2], 1 + codes / 4095 * 4, 1e-6)


def test_vectors_are_matched_by_their_names_wherever_datasets_meet(wild, path, tmp_path):
    first = imported(wild, path, video=False)
    wanted = np.concatenate([episode["label_controls"] for episode in first])
    describe(wild, {"action": {"dtype": "float32", "shape": [2], "names": ["y", "x"]}})
    other = imported(wild, tmp_path / "other", video=False)
    write_lines(wild / "meta/tasks.jsonl", [{"task_index": 0, "task": "again"}])
    apart = imported(wild, tmp_path / "apart", video=False)
    demoreel.merge([first, apart], tmp_path / "merged")
    for store in (imported(wild, path, video=False), demoreel.open(tmp_path / "merged")):
        added = np.concatenate([episode["label_controls"] for episode in store[3:]])
        np.testing.assert_array_equal(added, wanted[:, ::-1])
    data = demoreel.WindowDataset([first, other], 1, ["label_controls"])
    assert data[len(wanted) + 3]["label_controls"][0].tolist() == wanted[3, ::-1].tolist()


def test_a_lance_dataset_is_named(wild, path):
    describe(wild, storage_format="lance")
    assert "kept as Lance" in refusals(wild, path)[0]


@pytest.mark.parametrize("name", ["lerobot-v30-g1", "lerobot-v20-groot"])
def test_a_real_dataset_comes_back_from_a_round_trip(name, path, tmp_path):
    store = imported(source := public_data(name), path, first=2)
    demoreel.export_episodes(store, tmp_path / "out", "lerobot")
    was, now = (
        json.loads((root / "meta/info.json").read_text()) for root in (source, tmp_path / "out")
    )
    was["features"].pop("observation.images.egoview", None)  # It has no files.
    assert (now["robot_type"], now["fps"]) == (was["robot_type"], was["fps"])
    assert now["features"].keys() == {*was["features"], "frame_index"}
    for key in ("action", "observation.state"):
        for part in ("dtype", "shape", "names"):
            assert now["features"][key][part] == was["features"][key][part]
    for ours, theirs in zip(imported(tmp_path / "out", tmp_path / "back"), store, strict=True):
        assert ours.task == theirs.task
        for column in store.spec.with_role("observation"):
            np.testing.assert_array_equal(*(e.array(column.name, 90, 99) for e in (ours, theirs)))
