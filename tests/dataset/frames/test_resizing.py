"""Copies and imports at another size, and JPEG that is scaled as it is decoded."""

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from films import scene, shared_video
from machine import run


@pytest.fixture
def wide(path):
    """Three upright bands, of which only the middle one is square."""
    bands = np.repeat([1, 2, 3], [16, 32, 16]).astype(np.uint8)
    rgb = np.broadcast_to(bands[:, None] * 80, (3, 32, 64, 3))
    with demoreel.Writer(path) as writer:
        writer.add({"rgb": rgb, "depth": rgb[..., 0].astype(np.float32), "arm": np.ones((3, 2))})
    demoreel.annotate(path, "bands", lambda e: e["obs_rgb"][..., 0] // 80, holds="labels")
    return path


@pytest.mark.parametrize(
    ("fit", "across", "down"),
    [
        ("stretch", [1] * 4 + [2] * 8 + [3] * 4, [2] * 16),
        ("crop", [2] * 16, [2] * 16),
        ("pad", [1] * 4 + [2] * 8 + [3] * 4, [0] * 4 + [2] * 8 + [0] * 4),
    ],
)
def test_a_copy_fits_its_pictures_and_masks_alike(wide, tmp_path, fit, across, down):
    run("convert", wide, tmp_path / "small", "--size", 16, "--fit", fit)
    (episode,) = demoreel.open(tmp_path / "small")
    for exact in (episode["bands"][0], episode["obs_depth"][0] / 80):
        assert (exact[8].tolist(), exact[:, 8].tolist()) == (across, down)
    assert np.rint(episode["obs_rgb"][0, 8, :, 0] / 80).tolist() == across
    assert (episode.id, episode["obs_arm"].shape) == (demoreel.open(wide)[0].id, (3, 2))


@pytest.mark.parametrize("fit", ["stretch", "crop", "pad"])
def test_an_import_fits_as_a_copy_does(tmp_path, path, fit):
    shared_video(source := tmp_path / "source", [3])
    demoreel.import_episodes(source, tmp_path / "whole")
    demoreel.import_episodes(source, path, size=(40, 48), fit=fit)
    demoreel.convert(tmp_path / "whole", tmp_path / "copy", size=(40, 48), fit=fit)
    direct, copied = (demoreel.open(store)[0] for store in (path, tmp_path / "copy"))
    assert abs(direct["obs_top"] - copied["obs_top"].astype(int)).mean() < 5
    assert copied.spec.frames.name == "lossless"


def test_a_smaller_copy_still_replays(path, tmp_path):
    demoreel.collect_episodes(gym.make("demoreel/Wood-v0"), path, policy="random", max_steps=3)
    demoreel.convert(path, tmp_path / "small", size=32)
    assert demoreel.replay_episodes(tmp_path / "small")[0].exact


def test_a_fit_needs_a_size_and_a_size_needs_pictures(wide, tmp_path):
    with pytest.raises(demoreel.InputError, match="Give the size too"):
        demoreel.convert(wide, tmp_path / "copy", fit="crop")
    demoreel.collect_episodes(gym.make("CartPole-v1"), tmp_path / "poles", policy="random")
    with pytest.raises(demoreel.InputError, match="no pictures"):
        demoreel.convert(tmp_path / "poles", tmp_path / "copy", size=8)


@pytest.mark.parametrize("size", [(30, 30), (100, 100), (200, 90)])
def test_the_loader_resizes_jpeg_as_it_does_exact_frames(tmp_path, size):
    batches = []
    for codec in ("lossless", "jpeg"):
        with demoreel.Writer(tmp_path / codec, frames=codec) as writer:
            writer.add([scene(step, 240, 320) for step in range(3)])
        batches.append(demoreel.WindowDataset(tmp_path / codec, resize=size)[:]["obs"].float())
    assert batches[1].shape == (3, 1, *size, 3)
    assert (batches[0] - batches[1]).abs().mean() < 5
