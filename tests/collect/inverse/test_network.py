import gymnasium as gym
import numpy as np
import torch

from demoreel.collect.inverse.motion import motion_in
from demoreel.collect.inverse.network import Windows
from demoreel.collect.inverse.values import ActionValues
from demoreel.schemas.capabilities import spec_of
from panning import panned


def whole_shifts(frames):
    return motion_in(torch.from_numpy(frames))[:, :2].flatten(2).median(2).values.numpy()


def test_a_flash_is_not_taken_for_motion():
    frames, actions = panned(102, side=64)  # Its lamp changes the whole picture's brightness.
    assert np.abs(whole_shifts(frames) + 2 * actions["pan"]).max() < 0.5


def test_mirrored_motion_is_that_of_the_mirrored_video():
    frames = torch.from_numpy(panned(0, 12, side=64)[0])
    steps = torch.tensor([5, 6])
    plain, flipped = (
        Windows(clip, motion_in(clip), steps, steps * 0, steps * 0 + 12).moves()
        for clip in (frames, frames.flip(2))
    )
    mirrored = plain.mirrored(torch.tensor([True, False]))
    for found, first, second in zip(mirrored, flipped, plain, strict=True):
        np.testing.assert_allclose(found, torch.stack([first[0], second[1]]), atol=0.02)


def test_only_the_sideways_keys_differ_in_a_mirror():
    values = ActionValues(spec_of(gym.make("demoreel/Wood-v0")))
    assert [value.name for value in values.each if value.is_sideways] == ["move_x"]
