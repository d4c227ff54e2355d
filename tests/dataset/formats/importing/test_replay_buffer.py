import json
import shutil
import sys

import imagecodecs
import numpy as np
import pytest
import zarr

import demoreel
from films import scene
from machine import public_data
from recordings import assert_same, cut, imported, refusals

FRAMES = np.stack([scene(step) for step in range(7)])


def write(root, **arrays):
    group = zarr.open_group(root, zarr_format=2)
    every = {"meta/episode_ends": np.array([3, 7])} | {f"data/{k}": v for k, v in arrays.items()}
    for name, rows in every.items():
        group.create_array(name, data=rows, chunks=(2, *(min(side, 40) for side in rows.shape[1:])))
    return root


@pytest.fixture
def buffer(source):
    action, times = np.arange(1, 15, dtype="f4").reshape(7, 2), 5 + np.arange(7) / 10
    return write(source / "replay.zarr", img=np.float32(FRAMES), action=action, timestamp=times)


def test_floats_that_are_bytes_become_pictures_from_a_folder_or_a_zip(buffer, path, tmp_path):
    store = imported(buffer, path)
    np.testing.assert_array_equal(store[1]["obs_img"], FRAMES[3:], strict=True)
    assert (store[1]["label_controls"][0].tolist(), store[1].fps) == ([7, 8], 10)
    zipped = shutil.make_archive(tmp_path / "cups.zarr", "zip", buffer)
    assert_same(imported(zipped, tmp_path / "zipped"), store)


def test_other_floats_stay_floats(source, path):
    store = imported(write(source, img=np.float32(FRAMES / 255), action=np.ones((7, 2))), path)
    np.testing.assert_array_equal(store[0]["obs_img"], np.float32(FRAMES[:3] / 255), strict=True)


def recode(folder, **changes):
    said = json.loads((folder / ".zarray").read_text())
    (folder / ".zarray").write_text(json.dumps(said | changes))


def test_umi_has_jpeg_xl_pictures_and_no_action(source, path, monkeypatch):
    poses = {"robot0_eef_pos": np.ones((7, 3)), "robot0_gripper_width": np.full((7, 1), 2.0)}
    camera = write(source, camera0_rgb=FRAMES, **poses) / "data/camera0_rgb"
    recode(camera, chunks=[1, 64, 96, 3], compressor={"id": "imagecodecs_jpegxl", "lossless": True})
    for step, frame in enumerate(FRAMES):
        (camera / f"{step}.0.0.0").write_bytes(imagecodecs.jpegxl_encode(frame, lossless=True))
    episode = imported(source, path)[1]
    np.testing.assert_array_equal(episode["obs_camera0_rgb"], FRAMES[3:])
    assert episode["label_controls"][0].tolist() == [1, 1, 1, 2]
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    assert "pip install 'demoreel[umi]'" in refusals(source, path)[0]


@pytest.mark.parametrize(
    ("harm", "message"), [(cut, "cut short"), (lambda f: f.unlink(), "missing")]
)
def test_a_bad_chunk_is_named_and_never_read_as_zeros(buffer, path, harm, message):
    harm(buffer / "data/action/3.0")
    report = demoreel.import_episodes(buffer, path)
    assert (len(report.imported), f"3.0 is {message}" in report.skipped[0]) == (1, True)


def test_a_pickle_codec_is_not_run(buffer, path):
    recode(buffer / "data/action", filters=[{"id": "pickle"}])
    assert "'pickle', which is not read" in refusals(buffer, path)[0]


def test_real_pusht(path):
    source = zarr.open_group(public_data("pusht.zarr"), mode="r")
    store = imported(public_data("pusht.zarr"), path, first=12)
    assert np.cumsum(store.lengths).tolist() == source["meta/episode_ends"][:12].tolist()
    for ours, theirs in {
        "obs_img": "img",
        "obs_state": "state",
        "label_controls": "action",
    }.items():
        joined = np.concatenate([episode[ours] for episode in store])
        np.testing.assert_array_equal(joined, source[f"data/{theirs}"][: len(joined)])
    assert store[0]["obs_img"].dtype == np.uint8
    assert demoreel.audit(store) == []
