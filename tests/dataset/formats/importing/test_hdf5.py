"""The files are made here, in the layouts that each tool's own code writes."""

import io
import json
import tracemalloc

import h5py
import numpy as np
import pytest
from PIL import Image

import demoreel
from exports import labelled_stretches, zoo
from films import scene
from machine import public_data, python
from recordings import cut, imported, refusals
from stores import files_of

ENV = {"env_name": "Lift", "type": 1, "env_kwargs": {"control_freq": 20, "reward_shaping": False}}


def write(file, arrays, attributes=()):
    file.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(file, "w") as out:
        for name, array in arrays.items():
            out[name] = array
        for name, own in dict(attributes).items():
            out[name].attrs.update(own)
    return file


def demo(number, steps=4, with_next=True):
    seen = {
        "robot0_eef_pos": np.arange((steps + 1) * 3.0).reshape(-1, 3) + number,
        "agentview_image": np.stack([scene(number + at) for at in range(steps + 1)]),
    }
    arrays = {f"obs/{key}": rows[:-1] for key, rows in seen.items()}
    arrays |= {f"next_obs/{key}": rows[1:] for key, rows in seen.items() if with_next}
    last = np.arange(steps) == steps - 1
    arrays |= {"actions": np.full((steps, 7), number / 20), "states": np.ones((steps, 5))}
    arrays |= {"rewards": last * float(number % 2), "dones": last * 1}
    return {f"data/demo_{number}/{key}": rows for key, rows in arrays.items()}


@pytest.fixture
def lift(source):
    masks = {"train": ["demo_0", "demo_10"], "valid": ["demo_3"], "better": ["demo_10"]}
    arrays = {f"mask/{name}": np.array(demos, "S") for name, demos in masks.items()}
    arrays |= demo(0) | demo(10) | demo(3)
    return write(source / "image.hdf5", arrays, {"data": {"env_args": json.dumps(ENV)}})


def test_robomimic_keeps_its_order_splits_outcomes_rate_and_final_observations(lift, path):
    store = imported(lift, path)
    assert [e.tags for e in store] == [("train",), ("validation",), ("better", "train")]
    assert [(e.success, e.fps) for e in store] == [(False, 20), (True, 20), (False, 20)]
    episode = store[1]
    np.testing.assert_array_equal(episode["obs_agentview_image"], [*map(scene, range(3, 8))])
    assert episode["obs_robot0_eef_pos"][-1].tolist() == [15, 16, 17]
    assert (episode["label_controls"] == 0.15).all()
    assert demoreel.WindowDataset(store, 2, ["states"])[0]["states"].shape == (2, 5)
    assert len(demoreel.import_episodes(lift.parent, path).already_there) == 3


def test_liberos_pictures_are_turned_upright_and_its_instruction_is_the_task(source, path):
    said = {"macros_image_convention": "opengl"}
    said["problem_info"] = json.dumps({"language_instruction": '"open the drawer"'})
    (episode,) = imported(write(source / "a.hdf5", demo(1, with_next=False), {"data": said}), path)
    np.testing.assert_array_equal(episode["obs_agentview_image"][0], scene(1)[::-1])
    assert (episode.task, episode.lacks_final_observation) == ("open the drawer", True)


def test_isaac_lab_has_its_own_success_rate_and_nested_states(source, path):
    arrays = {"actions": np.ones((3, 7), "f4"), "obs/joint_pos": np.zeros((3, 9), "f4")}
    arrays |= {
        f"{key}/robot/root_pose": np.ones((n, 7))
        for key, n in [("initial_state", 1), ("states", 3)]
    }
    env = json.dumps({"env_name": "Stack", "type": 2, "sim_args": {"dt": 0.01, "decimation": 5}})
    attributes = {"data": {"env_args": env}, "data/demo_0": {"success": True}}
    file = write(source / "a.hdf5", {f"data/demo_0/{k}": v for k, v in arrays.items()}, attributes)
    (episode,) = imported(file, path)
    assert (episode.success, episode.fps) == (True, 20)
    assert episode["states_robot_root_pose"].shape == (3, 7)


def test_a_robomimic_export_comes_back_the_same(lift, path, tmp_path):
    store = imported(lift, path)
    demoreel.export_episodes(store, tmp_path / "out", "robomimic")
    with h5py.File(tmp_path / "out/demo.hdf5") as file:
        assert json.loads(file["data"].attrs["env_args"]) == ENV
        assert file["mask/valid"][:].tolist() == [b"demo_2"]
        assert file["data"].attrs["total"] == 12
    back = imported(tmp_path / "out", tmp_path / "back")
    for ours, theirs in zip(back, [store[0], store[2], store[1]], strict=True):
        assert (ours.success, ours.fps) == (theirs.success, theirs.fps)
        for key in (
            "obs_agentview_image",
            "obs_robot0_eef_pos",
            "label_controls",
            "rewards",
            "states",
        ):
            np.testing.assert_array_equal(ours[key], theirs[key], strict=True)


def test_any_store_of_numbers_exports_to_robomimic(path, tmp_path):
    demoreel.export_episodes(store := zoo(path), tmp_path / "out", "robomimic")
    with h5py.File(tmp_path / "out/demo.hdf5") as file:
        for group in file["data"].values():
            lengths = {len(array) for array in (group["actions"], *group["obs"].values())}
            assert lengths == {group.attrs["num_samples"]}
        assert len(file["data"]) == len(list(labelled_stretches(store)))


def aloha(steps=5):
    state = {f"observations/{key}": np.ones((steps, 14)) for key in ("qpos", "qvel")}
    return state | {"action": np.arange(steps * 14.0).reshape(steps, 14)}


def test_aloha_with_plain_pictures(source, path):
    for number in (10, 2):
        frames = np.stack([scene(number + at) for at in range(5)])
        write(source / f"episode_{number}.hdf5", aloha() | {"observations/images/top": frames})
    store = imported(source, path)
    np.testing.assert_array_equal([e["obs_top"][0] for e in store], [scene(2), scene(10)])
    assert store[0]["obs_qpos"].shape == store[0]["label_controls"].shape == (5, 14)


def test_mobile_alohas_padded_jpegs_are_kept_and_have_their_true_colours(source, path):
    def as_opencv_does(frame):
        Image.fromarray(frame[..., ::-1]).save(file := io.BytesIO(), "JPEG", quality=95)
        return np.frombuffer(file.getvalue().ljust(9000, b"\0"), np.uint8)

    more = {"observations/images/top": [as_opencv_does(scene(at)) for at in range(5)]}
    more |= {"base_action": np.zeros((5, 2)), "compress_len": np.ones((1, 5))}
    file = write(source / "episode_0.hdf5", aloha() | more, {"/": {"compress": True, "sim": False}})
    (episode,) = store = imported(file, path)
    assert abs(episode["obs_top"].astype(int) - [*map(scene, range(5))]).mean() < 4
    assert store.spec.frames.for_column("obs_top").name == "source"
    assert episode["label_controls_base"].shape == (5, 2)


@pytest.mark.parametrize("by", ["timeouts", "next_observations"])
def test_d4rl_is_cut_where_an_episode_ends(source, path, by):
    steps = np.arange(9)
    seen = np.float32(steps + 100 * (steps > 2) + 100 * (steps > 6))[:, None]
    arrays = {
        "observations": seen,
        "actions": seen / 1000,
        "rewards": steps,
        "terminals": steps == 2,
    }
    arrays |= {by: steps == 6 if by == "timeouts" else seen + 1, "infos/qpos": seen * 2}
    store = imported(write(source / "hopper.hdf5", arrays), path)
    assert [(len(e), e["terminated"][-1]) for e in store] == [(3, True), (4, False), (2, False)]
    assert store[1]["obs"][:, 0].tolist() == [103, 104, 105, 106, 107][: 4 + (by != "timeouts")]
    assert store[2]["infos_qpos"][:, 0].tolist() == [414, 416]


def test_a_real_d4rl_file(path):
    (file,) = public_data("d4rl").glob("*.hdf5")
    store = imported(file, path)
    with h5py.File(file) as source:
        for ours, theirs in {"obs": "observations", "label_controls": "actions"}.items():
            joined = np.concatenate([episode[ours][: len(episode)] for episode in store])
            np.testing.assert_array_equal(joined, source[theirs], strict=True)
    assert demoreel.audit(store) == []


def test_a_cut_or_foreign_file_is_named_and_the_store_is_as_it_was(lift, path):
    imported(lift, path)
    before = files_of(path)
    cut(lift)
    for message in (r"image\.hdf5 is cut short\. Copy it again", "is no HDF5 file"):
        with pytest.raises(demoreel.InputError, match=message):
            demoreel.import_episodes(lift.parent, path)
        lift.write_text("<html>Sign in</html>")
    assert files_of(path) == before


def test_a_link_to_another_file_is_not_followed(source, path, tmp_path):
    write(tmp_path / "private.hdf5", {"secret": np.ones((4, 7))})
    link = {"data/demo_0/actions": h5py.ExternalLink(tmp_path / "private.hdf5", "secret")}
    assert "is a link" in refusals(write(source / "a.hdf5", demo(0) | link), path)[0]


def test_without_h5py_the_install_command_is_named(lift, path):
    code = """
import sys, demoreel, pytest
sys.modules["h5py"] = None
with pytest.raises(demoreel.InputError, match=r"pip install 'demoreel.hdf5.'"):
    demoreel.import_episodes(*sys.argv[1:])
"""
    python(code, lift, path)


def test_ten_times_the_pictures_take_no_more_memory(source, tmp_path):
    def peak(steps):
        frames = np.broadcast_to(scene(0, 240, 320), (steps, 240, 320, 3))
        file = write(
            source / f"{steps}/episode_0.hdf5", aloha(steps) | {"observations/images/top": frames}
        )
        tracemalloc.start()
        demoreel.import_episodes(file, tmp_path / str(steps), frames="lz4")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(80) * 1.5 > peak(800)
