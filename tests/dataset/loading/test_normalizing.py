import json
import shutil

import numpy as np
import pytest
import torch

import demoreel
from demoreel import InputError, Normalizer, WindowDataset
from machine import python
from numbered import arm, joints

CHUNKS = {"obs_joints": range(-1, 1), "label_controls": 4}


@pytest.fixture
def store(path):
    return arm(path)


@pytest.mark.parametrize(
    ("method", "measure", "expected"),
    [
        ("mean", lambda values: (values.mean(0), values.std(0)), (0, 1)),
        ("range", lambda values: (values.min(0), values.max(0)), (-1, 1)),
        ("quantiles", lambda values: np.quantile(values, [0.01, 0.99], 0), (-1, 1)),
    ],
)
def test_each_method_scales_and_inverts_and_leaves_a_constant_at_zero(
    store, method, measure, expected
):
    data, raw = WindowDataset(store, normalize=method), WindowDataset(store)[:]
    batch = data[:]
    for key in ("obs_joints", "label_controls"):
        values = batch[key][:, 0].numpy()
        np.testing.assert_allclose(np.transpose(measure(values[:, :2])), [expected] * 2, atol=1e-5)
        assert not values[:, 2].any()
        torch.testing.assert_close(
            data.normalizer.invert(key, batch[key]), raw[key], atol=1e-4, rtol=0
        )
    assert all(torch.equal(batch[key], raw[key]) for key in ("obs_front", "label_actions"))
    assert data.normalizer.apply("obs_joints", [0, 0, 7.5])[2] == 0.5


def test_a_gripper_that_seldom_moves_is_scaled_by_its_range(path):
    with demoreel.Writer(path) as writer:
        writer.add(np.zeros((500, 1)), np.float32(np.arange(500) == 9)[:, None] * 80)
    labels = WindowDataset(path, normalize="quantiles")[:]["label_controls"]
    assert labels.unique().tolist() == [-1, 1]


def test_padding_and_nan_stay_zeros_and_are_masked(path):
    state = np.float32([[1, 5], [np.nan, 6], [3, 7], [4, 9]])
    with demoreel.Writer(path) as writer:
        writer.add({"joints": state}, np.float32([[2, 6], [3, 7], [4, 9]]))
    batch = WindowDataset(path, keys=CHUNKS, normalize="mean", relative="obs_joints")[:]
    assert batch["mask_obs_joints"].tolist() == [[False, True], [True, False], [False, True]]
    assert batch["mask_label_controls"].sum(1).tolist() == [3, 0, 1]
    assert not batch["obs_joints"][0, 0].any()
    assert not batch["label_controls"][0, 3].any()
    assert all(values.isfinite().all() for values in batch.values())


def test_a_chunk_is_relative_to_the_present_state_and_is_scaled_over_all_its_steps(store):
    sample = WindowDataset(store, keys={"label_controls": 4}, relative="obs_joints")[8]
    np.testing.assert_array_equal(sample["label_controls"], joints(1)[3:7] - joints(1)[2])
    data = WindowDataset(store, keys=CHUNKS, relative="obs_joints", normalize="mean")
    batch, raw = data[:], WindowDataset(store, keys=CHUNKS)[:]
    mask, state = batch["mask_label_controls"], raw["obs_joints"][:, -1]
    deviations = batch["label_controls"][mask].std(0, correction=0)
    torch.testing.assert_close(deviations, torch.tensor([1.0, 1, 0]))
    back = data.normalizer.invert("label_controls", batch["label_controls"], state)
    torch.testing.assert_close(back[mask], raw["label_controls"][mask], atol=1e-4, rtol=0)
    with pytest.raises(InputError, match="Give that as state"):
        data.normalizer.invert("label_controls", batch["label_controls"])


def test_relative_values_are_paired_by_name_or_as_given(path):
    names = {"joints": ["a", "b", "c"], "actions": ["b", "a", "gripper"]}
    store, (now, following) = arm(path, names=names), joints(0)[2:4]
    for relative, origin in [
        ("obs_joints", [now[1], now[0], 0]),
        (("obs_joints", [0, None, 2]), [now[0], 0, now[2]]),
    ]:
        sample = WindowDataset(store, relative=relative)[2]
        np.testing.assert_array_equal(sample["label_controls"][0], following - origin)


def test_a_picture_is_scaled_by_channel_only_if_it_is_named(store):
    frames = WindowDataset(store, normalize={"obs_front": "mean"})[:]["obs_front"]
    torch.testing.assert_close(frames.std((0, 1, 2, 3), correction=0), torch.tensor([1.0, 1, 0]))


def test_held_out_episodes_are_scaled_as_the_training_ones(store):
    train = WindowDataset(store[:2], keys=CHUNKS, normalize="range", relative="obs_joints")
    held_out = WindowDataset(store[1:], keys=CHUNKS, normalize=train.normalizer)
    for key in CHUNKS:
        assert torch.equal(held_out[2][key], train[8][key])
    assert held_out[:]["obs_joints"].max() > 1.5


def test_it_is_plain_json_that_works_with_no_store_and_no_torch(store, tmp_path):
    data = WindowDataset(store, normalize="range")
    data.normalizer.save(file := tmp_path / "model" / "normalizer.json")
    assert json.loads(file.read_text())["scalings"]["obs_joints"]["scale"] == [160.5, 221, 1]
    assert Normalizer.load(file) == data.normalizer
    shutil.rmtree(store.path)
    code = """import sys, demoreel
normalizer = demoreel.Normalizer.load(sys.argv[1])
print(normalizer.invert("obs_joints", [1, 1, 0]), "torch" in sys.modules)"""
    assert python(code, file).stdout == "[321. 442.   7.] False\n"


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format": 2}', '{"format": 1, "scalings": {"a": {"scale": 0}}}']
)
def test_another_file_is_refused(text, tmp_path):
    (file := tmp_path / "normalizer.json").write_text(text)
    with pytest.raises(InputError, match="cannot be read"):
        Normalizer.load(file)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"normalize": "minmax"}, "range"),
        ({"normalize": {"label_actions": "mean"}}, "cannot scale 'label_actions'"),
        ({"relative": "obs_front"}, "cannot be the state"),
        ({"relative": ("obs_joints", [0, 1])}, "For each of the 3 values"),
        ({"relative": "obs_joints", "keys": "obs_joints"}, "Add the controls"),
    ],
)
def test_what_cannot_be_scaled_is_refused(store, options, said):
    with pytest.raises(InputError, match=said):
        WindowDataset(store, **options)


def test_another_robots_normalizer_is_refused(store, tmp_path):
    theirs = WindowDataset(arm(tmp_path / "other", size=4), normalize="mean").normalizer
    with pytest.raises(InputError, match=r"is for obs_joints with \(4,\)"):
        WindowDataset(store, normalize=theirs)
