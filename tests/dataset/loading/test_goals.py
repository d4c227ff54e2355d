import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import demoreel
from demoreel import Goal, InputError, WindowDataset, WindowSampler
from numbered import LENGTHS, arm


@pytest.fixture
def store(path):
    return arm(path)


def goal_steps(batch):
    """By the pictures, which must be of the sample's own episode."""
    frames = batch["goal_obs_front"][:, :, 0, 0].long()
    assert torch.equal(frames[:, -1, 0], batch["episode_index"])
    return frames[..., 1]


@pytest.mark.parametrize(
    ("distance", "seen"), [(None, range(1, 10)), ((2, 4), [2, 3, 4]), (3, [3]), ("end", [9])]
)
def test_a_goal_is_that_far_ahead_and_never_past_the_end(store, distance, seen):
    data = WindowDataset(store, keys="label_controls", goal=Goal("obs_front", distance))
    torch.manual_seed(0)
    assert set(data[[6] * 300]["goal_distance"].tolist()) == set(seen)
    batch = data[:]
    assert torch.equal(goal_steps(batch)[:, 0], batch["step"] + batch["goal_distance"])
    assert (goal_steps(batch)[:, 0] <= torch.tensor(LENGTHS)[batch["episode_index"]]).all()
    assert batch["mask_goal_obs_front"].all()
    assert "obs_front" not in batch


def test_a_clip_ends_at_the_goal_and_counts_in_strides(store):
    goal = Goal("obs_front", 2, frames=3, every=2)
    batch = WindowDataset(store, goal=goal, stride=2, resize=8)[[15, 20, 26]]
    assert goal_steps(batch).tolist() == [[0, 0, 4], [1, 5, 9], [4, 8, 12]]
    assert batch["mask_goal_obs_front"][0].tolist() == [False, True, True]
    assert batch["goal_obs_front"].shape == (3, 3, 8, 8, 3)


def test_with_no_final_observation_the_end_is_the_last_that_there_is(path):
    with demoreel.Writer(path) as writer:
        writer.add(np.arange(1.0, 4), [0, 1, 0])
    batch = WindowDataset(path, goal=Goal("obs", "end"))[:]
    assert (batch["goal_obs"].tolist(), batch["goal_distance"].tolist()) == ([[3]] * 3, [2, 1, 0])


def test_a_goal_is_scaled_as_its_key_is(store):
    batch = WindowDataset(store, 2, goal=Goal("obs_joints", 1), normalize="mean")[:]
    assert torch.equal(batch["goal_obs_joints"][:, 0], batch["obs_joints"][:, 1])


def test_goals_are_new_in_each_epoch_and_follow_from_the_seed_with_any_workers(store):
    data = WindowDataset(store, keys="rewards", goal=Goal("obs_joints"))

    def epochs(size, workers):
        sampler = WindowSampler(data, size, seed=3, shuffle=False)
        loader = DataLoader(data, batch_sampler=sampler, num_workers=workers)
        return [[n for batch in loader for n in batch["goal_distance"].tolist()] for _ in "12"]

    first, second = alone = epochs(5, 0)
    assert first != second
    assert epochs(4, 2) == alone


def test_a_wrong_goal_is_refused(store):
    for distance in ((4, 2), -1, "last", 0.5):
        with pytest.raises(InputError, match="distance"):
            Goal("obs_front", distance)
    with pytest.raises(InputError, match="rewards is not"):
        WindowDataset(store, goal=Goal("rewards"))
