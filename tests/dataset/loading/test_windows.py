import copy
import gc
import os
import pickle
import tempfile
from unittest import mock

import numpy as np
import psutil
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import ConcatDataset, DataLoader, Subset, default_collate

import demoreel
import victims
from demoreel import WindowDataset, WindowSampler
from demoreel.dataset.format import tables
from demoreel.dataset.loading import reader, slabs
from envs import PictureEnv, SampleEnv, stamp, stamped_action
from machine import processes, wait_for
from stores import record


def test_each_step_starts_one_window_that_stays_in_its_episode(stamped):
    data = demoreel.WindowDataset(stamped, window=4, keys=["obs_rgb", "label_controls"])
    places = [(seed, step) for seed in range(3) for step in range(5 + seed)]
    assert len(data) == len(places)
    for sample, (seed, step) in zip(data, places, strict=True):
        assert (sample["episode_index"], sample["step"]) == (seed, step)
        assert sample["mask"].tolist() == [step + k < 5 + seed for k in range(4)]
        for k, real in enumerate(sample["mask"].tolist()):
            is_observed = step + k <= 5 + seed  # The final observation follows the last step.
            assert (sample["obs_rgb"][k].numpy() == stamp(seed, step + k) * is_observed).all()
            assert (
                sample["label_controls"][k].numpy() == stamped_action(seed, step + k) * real
            ).all()


def test_by_default_a_sample_has_the_observations_and_labels_as_stored(stamped):
    sample = demoreel.WindowDataset(stamped, window=2)[-1]
    assert {key: (value.dtype, *value.shape) for key, value in sample.items()} == {
        "obs_rgb": (torch.uint8, 2, 8, 12, 3),
        "obs_state": (torch.float64, 2, 2),
        "label_controls": (torch.float32, 2, 2),
        "label_actions": (torch.int64, 2, 2),
        "label_mask": (torch.bool, 2),
        "mask": (torch.bool, 2),
        "episode_index": (torch.int64,),
        "step": (torch.int64,),
    }
    assert sample["label_mask"].tolist() == [True, False]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_read_after_the_parent_has(stamped, start):
    data = demoreel.WindowDataset(stamped, window=3)
    alone = list(DataLoader(data, batch_size=4))
    record(stamped, [3])
    loader = DataLoader(
        data, batch_size=4, num_workers=2, multiprocessing_context=start, timeout=99
    )
    torch.testing.assert_close(list(loader), alone, rtol=0, atol=0)


def test_text_is_served_as_strings(path):
    env = SampleEnv(spaces.Text(5))
    demoreel.collect_episodes(env, path, policy="random")
    assert demoreel.WindowDataset(path, 3, ["obs"])[1]["obs"] == env.observations[1:]


@pytest.mark.parametrize("transform", [None, lambda sample: sample])
def test_a_batch_of_text_is_by_offset_and_then_by_sample(path, transform):
    env = SampleEnv(spaces.Text(5))
    demoreel.collect_episodes(env, path, policy="random")
    (batch,) = DataLoader(WindowDataset(path, 2, ["obs"], transform=transform), 3)
    first, second, third, last = env.observations
    assert batch["obs"] == [(first, second, third), (second, third, last)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keys": ["obs_rbg"]}, "Did you mean 'obs_rgb'"),
        ({"keys": ["info"]}, "cannot be batched"),
        ({"keys": ["nothing like it"]}, "Choose from: obs_rgb, obs_state"),
        ({"window": 0}, "1 or more"),
        ({"window": 10**12}, "at most 100,000"),
        ({"keys": {"obs_rgb": [0.5]}}, r"keys\['obs_rgb'\] is a number of steps"),
        ({"keys": ["weight"]}, "needs weights="),
        ({"pad": "zero"}, "Did you mean 'zeros'"),
        ({"stride": 0}, "stride is a number"),
        ({"rate": 5}, "no known rate"),
        ({"merge": "avg"}, "Choose from: first"),
        ({"skip": "idle"}, "which action does nothing"),
        ({"skip": "idle", "idle_action": [0, 0, 0]}, "has shape"),
        ({"skip": "idel"}, "Did you mean 'idle'"),
        ({"action_codec": "vpt"}, "does not take"),
        ({"resize": (0, 3)}, "A size is"),
        ({"resize": {"obs_state": 3}}, "no picture"),
        ({"resize": {"obs_state": 3}, "keys": "obs_state"}, "no picture.*Add a picture"),
        ({"skip": True}, "skip is a name such as 'idle'"),
        ({"around": 5}, "around is a name"),
        ({"around": ["died", 5]}, "around is a name"),
        ({"keys": 5}, "keys is a name"),
        ({"keys": [["obs_rgb"]]}, "keys is a name"),
        ({"merge": ["sum"]}, r"merge cannot be \['sum'\]"),
        ({"merge": {"arm": "sum"}}, "Give one merge for all"),
        ({"transform": 5}, "transform must be"),
        ({"transform": lambda a, b, c: a}, "transform must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(stamped, arguments, message):
    with pytest.raises(demoreel.DemoreelError, match=message):
        demoreel.WindowDataset(stamped, **arguments)


offsets = st.lists(st.integers(-9, 9), min_size=1, max_size=5)


@given(
    offsets,
    offsets,
    st.integers(1, 4),
    st.sampled_from(["zeros", "edge"]),
    st.lists(st.integers(0, 17), min_size=1),
)
def test_any_offsets_agree_with_indexing_the_episode(store, seen, done, stride, pad, indices):
    keys = {"obs_rgb": seen, "obs_state": seen, "label_controls": done}
    data = WindowDataset(store, keys=keys, stride=stride, pad=pad, merge="first")
    (batch,) = DataLoader(data, batch_sampler=[indices])
    for key, wanted in keys.items():
        for at in range(len(indices)):
            column = store[batch["episode_index"][at]][key]
            rows = batch["step"][at].item() + stride * np.array(wanted)
            beyond = stride - 1 if key.startswith("obs") else 0  # A short last stride.
            inside = (rows >= 0) & (rows < len(column) + beyond)
            expected = column[rows.clip(0, len(column) - 1)]
            expected[~inside & (pad == "zeros")] = 0
            np.testing.assert_array_equal(batch[key][at], expected)
            np.testing.assert_array_equal(batch[f"mask_{key}"][at], inside)


def test_padding_is_never_a_label(store):
    assert WindowDataset(store, 3, pad="edge")[4]["label_mask"].tolist() == [True, False, False]


@pytest.mark.parametrize("frames", ["lossless", "jpeg", "video"])
@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_every_codec_serves_the_episodes_own_frames(path, frames, start):
    env = PictureEnv(21, left=(64, 65, 3), right=(3, 17, 20))
    episodes = demoreel.collect_episodes(env, path, policy="random", episodes=2, frames=frames)
    data = WindowDataset(path, [-2, 0, 0, 1, 7], stride=2, pad="edge")
    data[0]
    workers = {"num_workers": 1, "multiprocessing_context": start, "timeout": 99} if start else {}
    for batch in DataLoader(data, batch_sampler=WindowSampler(data, 16), **workers):
        assert type(batch) is dict
        for at, step in enumerate(batch["step"].tolist()):
            rows = (step + np.array([-4, 0, 0, 2, 14])).clip(0, 21)
            for key in ("obs_left", "obs_right"):
                expected = episodes[batch["episode_index"][at]][key][rows]
                np.testing.assert_array_equal(batch[key][at], expected)


def test_only_the_keys_asked_for_are_read(stamped):
    for file in stamped.rglob("c.0.0.0.0"):
        file.unlink()
    assert len(list(WindowDataset(stamped, 2, ["label_actions", "obs_state"]))) == 18


def test_an_episode_is_decoded_once_for_all_workers_and_epochs(stamped, monkeypatch):
    data = WindowDataset(stamped)
    list(DataLoader(data, num_workers=1, multiprocessing_context="spawn"))
    monkeypatch.setattr(reader.WindowReader, "_make_records", None)
    assert len(list(data)) == 18


def test_copies_and_torchs_own_wrappers_serve_the_same(store):
    data = WindowDataset(store, 2)
    expected = default_collate([data[3], data[9]])
    for other in (pickle.loads(pickle.dumps(data)), copy.deepcopy(data), ConcatDataset([data])):
        torch.testing.assert_close(next(iter(DataLoader(Subset(other, [3, 9]), 2))), expected)


def test_a_writer_that_commits_during_training_changes_nothing(path):
    record(path, [0, 1], length=20)
    data, reached = WindowDataset(path, 2), processes.Value("q", 0, lock=False)
    before = list(DataLoader(data, 8))
    writer = processes.Process(target=victims.record_for_ever, args=(path, 5, reached), daemon=True)
    writer.start()
    try:
        wait_for(lambda: reached.value > 900)
        torch.testing.assert_close(list(DataLoader(data, 8, num_workers=1)), before)
    finally:
        writer.kill()
    assert len(demoreel.open(path)) > 2


def test_open_files_level_off_and_close_with_the_dataset(path):
    record(path, range(150), length=1)
    before = psutil.Process().num_fds()
    data = WindowDataset(path)
    list(DataLoader(data, 150))
    assert psutil.Process().num_fds() - before < 70
    del data
    assert psutil.Process().num_fds() <= before


def test_a_full_temporary_folder_is_named(stamped, monkeypatch):
    def full(*arguments):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "pwrite", full)
    with pytest.raises(demoreel.StoreError, match=f"{tempfile.gettempdir()}.*Set TMPDIR"):
        WindowDataset(stamped)[0]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_workers_memory_is_used_again_but_never_while_a_view_of_it_lives(path, start):
    env = PictureEnv(150, rgb=(128, 128, 3))
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    frames, data = episode["obs_rgb"], WindowDataset(path, 1, ["obs_rgb"])
    loader = DataLoader(
        data, 3, num_workers=1, multiprocessing_context=start, persistent_workers=True
    )
    kept, places = {}, set()
    for number, batch in enumerate(loader):
        places.add(batch["obs_rgb"].data_ptr())
        if number % 10 == 0:
            kept[number * 3 + 1] = batch["obs_rgb"][1, 0].numpy()
    everything = list(loader)  # More than a worker keeps.
    assert len(places) < 15
    np.testing.assert_array_equal(list(kept.values()), frames[list(kept)])
    np.testing.assert_array_equal(torch.cat([b["obs_rgb"] for b in everything])[:, 0], frames[:-1])
    del loader
    gc.collect()
    assert not slabs._mapped


def test_a_short_last_stride_leads_to_the_final_observation(store):
    sample = WindowDataset(store, keys={"obs_state": 4, "rewards": 4}, stride=4)[0]
    assert sample["obs_state"][:3, 1].tolist() == [0, 4, 5]
    assert sample["mask_obs_state"].tolist() == [True, True, True, False]
    assert sample["mask_rewards"].tolist() == [True, True, False, False]


def test_a_slice_or_a_list_gives_a_batch(store):
    data = WindowDataset(store, 2, skip=None)
    for index in (slice(1, 3), [1, 2], np.array([1, 2]), torch.tensor([1, 2])):
        torch.testing.assert_close(data[index], default_collate([data[1], data[torch.tensor(2)]]))
    for wrong in ("obs_rgb", 1.5, None, slice(3, 3)):
        with pytest.raises(demoreel.InputError, match="window"):
            data[wrong]


def test_episodes_that_share_a_shard_decode_its_columns_once(path):
    record(path, range(6))
    demoreel.compact(path)
    data = WindowDataset(path, keys=["obs_state"])
    with mock.patch.object(tables, "from_arrow", wraps=tables.from_arrow) as decode:
        seeds = {int(data[index]["obs_state"][0, 0]) for index in range(len(data))}
    assert (seeds, decode.call_count) == (set(range(6)), 1)
