import numpy as np
import pytest
import torch
from gymnasium import spaces

import demoreel
from demoreel import WindowDataset
from envs import SampleEnv


def test_resizing_blends_photos_but_not_labels(path):
    picture = spaces.Box(0, 255, (3, 16, 32), np.uint8)
    space = spaces.Dict(
        rgb=picture, labels=spaces.Box(0, 9, (16, 32), np.int32), cloud=spaces.Box(0, 1, (99, 3))
    )
    (episode,) = demoreel.collect_episodes(SampleEnv(space), path, policy="random")
    sample = WindowDataset(path, 5, resize=(8, 16))[0]
    expected = torch.nn.functional.interpolate(
        torch.tensor(episode["obs_rgb"][:3]).float(), (8, 16), mode="bilinear", antialias=True
    )
    np.testing.assert_allclose(sample["obs_rgb"][:3], expected, atol=1)
    np.testing.assert_array_equal(sample["obs_labels"][:3], episode["obs_labels"][:3, 1::2, 1::2])
    assert not sample["obs_rgb"][4].any()
    assert sample["obs_cloud"].shape == (5, 99, 3)


@pytest.mark.parametrize(
    ("shape", "resized"),
    [
        ((2, 16, 32), (2, 8, 4)),
        ((16, 32, 2), (8, 4, 2)),
        ((16, 32, 6), (8, 4, 6)),
        ((5, 16, 32, 2), (5, 8, 4, 2)),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_pictures_with_any_number_of_channels_are_resized(path, shape, resized, dtype):
    env = SampleEnv(spaces.Box(0, 255, shape, dtype))
    demoreel.collect_episodes(env, path, policy="random")
    channels, axis = min(shape[-1], shape[-3]), -1 if shape[-1] < shape[-3] else -3
    stored = np.moveaxis(env.observations[0], axis, -3).reshape(-1, channels, 16, 32)
    expected = torch.nn.functional.interpolate(
        torch.tensor(stored).float(), (8, 4), mode="bilinear", antialias=True
    )
    (served,) = WindowDataset(path, resize=(8, 4))[0]["obs"]
    assert served.shape == resized
    np.testing.assert_allclose(served.movedim(axis, -3).reshape(expected.shape), expected, atol=1)


def test_a_grid_that_may_be_a_table_is_resized_only_by_name(path):
    demoreel.collect_episodes(SampleEnv(spaces.Box(0, 1, (20, 20))), path, policy="random")
    with pytest.raises(demoreel.InputError, match=r"resize=\{'obs': 8\}"):
        WindowDataset(path, resize=8)
    assert WindowDataset(path, resize={"obs": 8})[0]["obs"].shape == (1, 8, 8)
