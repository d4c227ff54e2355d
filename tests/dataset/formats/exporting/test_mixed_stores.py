"""Exports of a store that has both episodes with actions and plain video."""

import numpy as np
import pytest

import demoreel
from panning import counting

every_strict_format = pytest.mark.parametrize("format", ["lerobot", "robomimic"])


@pytest.fixture
def ids(path):
    """Write an episode with actions, and a video that lacks the joints."""
    with demoreel.Writer(path, fps=10) as writer:
        played = writer.add({"rgb": counting(4), "joints": np.ones((4, 2))}, np.ones((3, 1)))
        return [played, writer.add({"rgb": counting(5), "joints": None})]


def exported(source, format, tmp_path):
    report = demoreel.export_episodes(source, tmp_path / "out", format)
    demoreel.import_episodes(tmp_path / "out", tmp_path / "back")
    return report, demoreel.open(tmp_path / "back")


@every_strict_format
def test_each_episode_that_is_left_out_is_named(path, ids, format, tmp_path):
    with demoreel.Writer(path) as writer:
        blind = writer.add({"rgb": None, "joints": np.ones((4, 2))}, np.ones((3, 1)))
    report, back = exported(path, format, tmp_path)
    assert report.exported == ids[:1]
    assert f"they have no labels: {ids[1]}." in report.notes[0]
    assert f"lacks some observation: {blind}." in report.notes[1]
    assert len(back.spec.observation_leaves) == 2


@every_strict_format
def test_model_labelled_video_is_exported_without_what_it_lacks(path, ids, format, tmp_path):
    demoreel.label_actions(path, lambda batch: np.full((len(batch["mask"]), 1), 2.0))
    report, back = exported(path, format, tmp_path)
    assert report.exported == ids
    assert [episode["actions"].ravel().tolist() for episode in back] == [[1] * 3, [2] * 4]
    assert [leaf.space.shape for leaf in back.spec.observation_leaves] == [(16, 16, 3)]
    assert "were left out: obs_joints." in report.notes[0]
    assert ids[1] in report.notes[0]
    assert "Model-labelled episodes: 1." in (tmp_path / "out/README.md").read_text()


@every_strict_format
def test_a_store_with_no_whole_step_is_refused(path, format, tmp_path):
    with demoreel.Writer(path) as writer:
        writer.add({"a": [[1.0], None], "b": [None, [1.0]]}, np.ones((2, 1)))
    with pytest.raises(demoreel.InputError, match="lacks some observation"):
        demoreel.export_episodes(path, tmp_path / "out", format)


def test_minari_names_the_video_that_it_cannot_hold(path, ids, tmp_path):
    with pytest.raises(demoreel.InputError, match=ids[1]):
        demoreel.export_episodes(path, tmp_path / "out", "minari")
