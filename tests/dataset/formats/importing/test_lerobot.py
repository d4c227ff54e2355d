"""On our own exports, which the real LeRobot reads. tests/lerobot has it write some too."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import demoreel
from exports import labelled_stretches, zoo
from machine import public_data
from recordings import LFS_POINTER, assert_same, cut, imported, mp4, numbered, numbers_in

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
    """In v2.1, with shapes and names that disagree with the data. Row n of all holds n."""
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
    assert "on line 3)" in demoreel.import_episodes(wild, path).skipped[0]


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
    assert message in demoreel.import_episodes(wild, path).skipped[0]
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
    (skipped,) = demoreel.import_episodes(public_data("lerobot-v21-lfs-pointers"), path).skipped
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
