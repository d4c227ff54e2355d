import json

import datasets
import numpy as np
import pytest
from PIL import Image

import demoreel
from films import scene
from machine import public_data
from recordings import cut, imported


@pytest.mark.parametrize("name", ["cartpole", "pendulum"])
def test_imitations_real_rollouts(path, name):
    file = public_data("imitation") / f"{name}.npz"
    assert "infos are pickled" in demoreel.import_episodes(file, path).notes[0]
    store, source = demoreel.open(path), np.load(file)
    for ours, theirs in {"obs": "obs", "label_controls": "acts", "rewards": "rews"}.items():
        np.testing.assert_array_equal(np.concatenate([e[ours] for e in store]), source[theirs])
    assert [episode["terminated"][-1] for episode in store] == source["terminal"].tolist()
    assert demoreel.audit(store) == []


def test_imitations_datasets_folder(source, path):
    infos = [json.dumps({"is_success": last}) for last in (False, True)]
    row = {"obs": np.float32([[1, 2], [3, 4], [5, 6]]), "acts": [0, 1], "rews": [0.5, 1.0]}
    datasets.Dataset.from_list([row | {"infos": infos, "terminal": True}] * 2).save_to_disk(source)
    first, _ = imported(source, path)
    assert first["obs"].tolist() == row["obs"].tolist()
    assert (first["label_controls"].tolist(), first.success) == ([0, 1], True)


def baselines(folder, seen):
    folder.mkdir(exist_ok=True)
    steps = np.arange(5)
    arrays = {"actions": steps[:, None], "rewards": steps / 2, "episode_starts": steps % 3 == 0}
    np.savez(folder / "expert.npz", obs=seen, episode_returns=[1.5, 3.5], **arrays)
    return folder / "expert.npz"


def test_stable_baselines_vectors(source, path):
    store = imported(baselines(source, np.eye(5, dtype="f4")), path)
    assert [episode["label_controls"].tolist() for episode in store] == [[0, 1, 2], [3, 4]]
    assert (store[1]["obs"].argmax(1).tolist(), store[1].lacks_final_observation) == ([3, 4], True)


def test_stable_baselines_pictures_are_found_beside_it(source, path):
    baselines(source, [f"C:\\runs\\recorded_images\\{step}.png" for step in range(5)])
    (source / "recorded_images").mkdir()
    for step in range(5):
        Image.fromarray(scene(step)).save(source / f"recorded_images/{step}.png")
    np.testing.assert_array_equal(imported(source, path)[1]["obs"], [scene(3), scene(4)])


def test_a_cut_file_is_named(source, path):
    cut(file := baselines(source, np.eye(5)))
    with pytest.raises(demoreel.InputError, match=r"expert\.npz.*cut short"):
        demoreel.import_episodes(file, path)
