import itertools

import datasets
import numpy as np
import pytest
import webdataset as wds
from gymnasium import spaces
from torch.utils.data import DataLoader

import demoreel
from demoreel.dataset import cursor
from demoreel.dataset.formats.webdataset import writer as exporter
from envs import SampleEnv
from exports import assert_column, card_example, filled_columns, manifest
from stores import record


def tars(folder, split="train"):
    return f"{folder}/{manifest(folder)['tars'][split]['pattern']}"


def samples(folder):
    return list(wds.WebDataset(tars(folder), shardshuffle=False).decode("pil"))


def values_of(sample, column, members, window):
    """Return a column's value for each step of a sample."""
    member = members.get(column.name)
    if member and not member.endswith(".npy"):
        names = [member.replace("*", str(at)) for at in range(window or 1)]
        is_grey = column.shape[-1] == 1 or len(column.shape) == 2
        return [sample[name].convert("L") if is_grey else sample[name] for name in names]
    found = sample[member] if member else sample["json"][column.name]
    if member:
        assert found.dtype == column.dtype
    return found if window else [found]


@pytest.mark.parametrize(("window", "stride"), [(None, None), (3, None), (9, 2)])
def test_webdataset_reads_back_every_step_once(store, out, window, stride, monkeypatch):
    monkeypatch.setattr(cursor, "_BLOCK_ROWS", 5)
    demoreel.export_episodes(store, out, "webdataset", window=window, stride=stride)
    members, starts = manifest(out)["members"], []
    stored = {e.id: {name: e[name] for name in filled_columns(store)} for e in store}
    for sample in samples(out):
        mask = np.atleast_1d(sample["mask.npy"])
        np.testing.assert_array_equal(mask, sample["label_mask.npy"])
        if sample["__key__"].startswith("padding"):
            assert not mask.any()
            continue
        episode = store[sample["json"]["episode_id"]]
        start = np.ravel(sample["json"]["step"])[0]
        starts.append((episode.id, start))
        steps = np.arange(start, start + (window or 1))
        for name, column in filled_columns(store).items():
            expected = stored[episode.id][name][steps.clip(max=len(episode) - 1)]
            if name == "label_mask":
                expected = expected & (steps < len(episode))
            elif name.startswith("label_controls") and expected.dtype.kind == "f":
                expected = np.nan_to_num(expected)
            assert_column(values_of(sample, column, members, window), expected, column)
    step = stride or window or 1
    assert starts == [(e.id, start) for e in store for start in range(0, len(e), step)]


@pytest.mark.parametrize(
    ("readers", "ranks", "workers", "window"), [(8, 2, 2, None), (3, 3, 0, 4), (16, 4, 0, 16)]
)
def test_every_rank_gets_the_same_number_of_batches(
    path, out, monkeypatch, readers, ranks, workers, window
):
    store = record(path, range(7))
    demoreel.export_episodes(store, out, "webdataset", readers=readers, window=window)
    monkeypatch.setenv("WORLD_SIZE", str(ranks))
    sizes, real = [], 0
    for rank in range(ranks):
        monkeypatch.setenv("RANK", str(rank))
        data = wds.WebDataset(tars(out), shardshuffle=100, nodesplitter=wds.split_by_node)
        data = data.decode().to_tuple("mask.npy")
        masks = [mask for (mask,) in DataLoader(data, 2, num_workers=workers)]
        sizes.append([len(mask) for mask in masks])
        real += sum(int(mask.sum()) for mask in masks)
    assert sizes == [sizes[0]] * ranks
    assert real == store.lengths.sum()


def test_tars_double_in_number_to_stay_small_and_even(path, out, monkeypatch):
    monkeypatch.setattr(exporter, "TAR_BYTES", 300_000)
    demoreel.export_episodes(record(path, [0, 1], length=100), out, "webdataset", readers=3)
    sizes = [file.stat().st_size for file in out.glob("*.tar")]
    assert len(sizes) in (6, 12)
    assert 0.9 * max(sizes) <= min(sizes) <= max(sizes) < 1.3 * exporter.TAR_BYTES


def test_the_same_episodes_give_the_same_bytes(stamped, tmp_path):
    for name in "ab":
        demoreel.export_episodes(stamped, tmp_path / name, "webdataset", readers=1)
    assert len({file.read_bytes() for file in tmp_path.glob("*/train-000000.tar")}) == 1


def test_the_cards_example_runs_and_datasets_opens_it_too(stores, out, monkeypatch):
    demoreel.export_episodes(stores("wood"), out, "webdataset")
    monkeypatch.chdir(out.parent)
    exec(card_example(out), names := {})
    assert names["sample"]["obs_rgb.jpg"].shape == (32, 48, 3)
    assert len(list(datasets.load_dataset(str(out), split="train", streaming=True))) == 24


@pytest.mark.parametrize("window", [None, 3])
@pytest.mark.parametrize("streaming", [False, True])
def test_datasets_reads_every_sample_whatever_its_info_holds(path, out, window, streaming):
    infos = itertools.cycle([{}] * 6 + [{"goal": np.zeros(2)}, {"goal": "far", "events": [1, "a"]}])
    env = SampleEnv(spaces.Box(0, 255, (8, 8, 3), np.uint8), info=lambda: next(infos))
    demoreel.collect_episodes(env, path, policy="random", episodes=8, seed=0)
    demoreel.export_episodes(path, out, "webdataset", window=window, readers=1)
    rows = list(datasets.load_dataset(str(out), split="train", streaming=streaming))
    expected = samples(out)
    assert [row["json"] for row in rows] == [sample["json"] for sample in expected]
    assert np.array_equal(rows[-1]["label_actions.npy"], expected[-1]["label_actions.npy"])
