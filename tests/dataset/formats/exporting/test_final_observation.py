"""An episode whose source had no observation after its last step."""

import av
import datasets
import minari
import numpy as np
import pytest

import demoreel
from stores import assert_same, forge


@pytest.fixture
def store(stamped):
    """Make a store whose second episode, of 6 steps, lacks its final observation."""
    forge(stamped, 3, lambda c: c["add"][0]["episodes"][0].update(lacks_final_observation=True))
    return demoreel.open(stamped)


def test_no_column_has_a_row_for_it(store):
    episode = store[1]
    assert (len(episode), episode.observation_count, len(episode.transitions)) == (6, 6, 5)
    assert {len(episode[name]) for name in episode.keys()} == {6}  # noqa: SIM118
    assert episode.array("obs_state", -1).tolist() == [[1, 5]]
    assert not demoreel.audit(store, skip="idle", validation=0)


def test_a_trim_of_its_end_gives_it_one(store):
    (curator := demoreel.Curator(store)).trim(store[1], 0, 4)
    assert curator.store[1]["obs_state"][:, 1].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("stride", [1, 4])
def test_the_loader_masks_it(store, stride):
    data = demoreel.WindowDataset(store, keys={"obs_state": [0, 1]}, stride=stride)
    whole, lacking = data[4], data[10]
    assert whole["mask_obs_state"].tolist() == [True, True]
    assert (lacking["mask_obs_state"].tolist(), int(lacking["step"])) == ([True, False], 5)
    assert lacking["obs_state"][:, 1].max() == 5


def test_copies_lack_it_too(store, tmp_path):
    demoreel.convert(store, tmp_path / "copy")
    demoreel.compact(tmp_path / "copy")
    assert_same(demoreel.open(tmp_path / "copy"), store)
    with av.open(demoreel.write_video(store[1], tmp_path / "clip.mp4")) as video:
        assert video.streams.video[0].frames == 6


def test_exports_invent_none(store, tmp_path):
    demoreel.export_episodes(store, tmp_path / "hf", "hf")
    episodes = datasets.Dataset.from_parquet(
        str(next(tmp_path.glob("hf/episodes/*"))), cache_dir=tmp_path / "cache"
    )
    assert list(episodes["final_obs_state"]) == [[0, 5], None, [2, 7]]
    assert episodes[1]["final_obs_rgb"] is None
    report = demoreel.export_episodes(store, tmp_path / "minari", "minari")
    assert "(1) end a step early" in report.notes[0]
    assert report.steps == minari.MinariDataset(tmp_path / "minari/data").total_steps == 17
    episode = minari.MinariDataset(tmp_path / "minari/data")[1]
    np.testing.assert_array_equal(episode.observations["rgb"], store[1]["obs_rgb"])
    np.testing.assert_array_equal(episode.actions, store[1]["actions"][:5])
    for format in ("webdataset", "lerobot", "mp4"):
        assert demoreel.export_episodes(store, tmp_path / format, format).steps == 18
