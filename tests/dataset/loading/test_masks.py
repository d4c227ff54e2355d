"""No mask that is served lets a loss take in padding, a step with no label, or a NaN."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import demoreel
from demoreel import Decision, WindowDataset

LABELLED = np.array([0, 1, 1, 0, 1, 1, 1, 1, 0, 1], bool)
NAN_AT = 5
KEYS = ["obs", "label_controls", "label_actions", "label_mask", "expert_controls", "rewards"]


class Dropout(gym.Env):
    """Observation t is t + 1, but for one that its sensor lost."""

    observation_space = action_space = gym.spaces.Box(-99, 99, (1,), np.float32)

    def reset(self, seed=None, options=None):
        self.t = -1
        return self.step(None)[0], {}

    def step(self, action):
        self.t += 1
        return np.float32([np.nan if self.t == NAN_AT else self.t + 1]), 1.0, False, False, {}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    path = tmp_path_factory.mktemp("taught")
    with demoreel.Recorder(Dropout(), path, mode="dagger") as env:
        env.reset()
        for is_labelled in LABELLED:
            env.step(Decision("agent", [-1.0], expert=[7.0] if is_labelled else None))
    return demoreel.open(path)


def real_rows(key, rows, stride):
    """Whether each is a row of that key with a value."""

    def is_real(row):
        if key == "obs":
            return 0 <= row < len(LABELLED) + stride and row != NAN_AT
        is_step = 0 <= row < len(LABELLED)
        return is_step and (key == "rewards" or LABELLED[row : row + stride].all())

    return np.vectorize(is_real, [bool])(rows)


offsets = st.lists(st.integers(-4, 12), min_size=1, max_size=4)
pads = st.sampled_from(["zeros", "edge"])


@given(st.dictionaries(st.sampled_from(KEYS), offsets, min_size=1), st.integers(1, 3), pads)
def test_a_keys_own_mask_is_true_just_where_it_has_a_value(taught, keys, stride, pad):
    batch = WindowDataset(taught, keys=keys, stride=stride, pad=pad)[:]
    assert {key for key in batch if key.startswith("mask")} == {f"mask_{key}" for key in keys}
    for key, own in keys.items():
        rows = batch["step"].numpy()[:, None] + stride * np.array(own)
        np.testing.assert_array_equal(batch[f"mask_{key}"], real_rows(key, rows, stride))
        assert batch[key].isfinite().all()


@given(st.sets(st.sampled_from(KEYS), min_size=1), offsets, st.integers(1, 3), pads)
def test_the_shared_mask_is_true_just_where_every_key_has_one(taught, keys, window, stride, pad):
    batch = WindowDataset(taught, window, sorted(keys), stride=stride, pad=pad)[:]
    rows = batch["step"].numpy()[:, None] + stride * np.array(window)
    expected = np.all([real_rows(key, rows, stride) for key in keys], axis=0)
    np.testing.assert_array_equal(batch["mask"], expected)


@pytest.mark.parametrize("by", ["mask", "weight", "label_mask"])
def test_a_loss_that_is_multiplied_by_a_mask_has_the_gradient_of_the_labels_alone(taught, by):
    batch = WindowDataset(taught, 4, weights=demoreel.StepWeights())[:]
    guess = torch.zeros((), requires_grad=True)
    losses = (guess + 0 * batch["obs"] - batch["label_controls"]).square()[..., 0]
    ((losses * batch[by]).sum() / batch[by].sum()).backward()
    assert guess.grad == pytest.approx(-14)


def test_the_last_steps_next_observation_is_the_final_one(taught):
    last = WindowDataset(taught, 2, ["obs", "rewards"])[-1]
    assert (last["obs"].tolist(), last["mask"].tolist()) == ([[10], [11]], [True, False])
    assert WindowDataset(taught, 3, ["obs"])[-1]["mask"].tolist() == [True, True, False]


def test_statistics_leave_out_what_is_no_number(taught):
    found = WindowDataset(taught).statistics(["obs", "label_controls"], [0.5])
    seen = np.delete(np.arange(1, 11), NAN_AT)
    obs, labels = found["obs"], found["label_controls"]
    expected = [seen.mean(), seen.std(), 1, 10, np.median(seen)]
    np.testing.assert_allclose(
        np.ravel([obs.mean, obs.std, obs.min, obs.max, obs.quantiles[0.5]]), expected
    )
    assert (labels.count, labels.mean, labels.std) == (LABELLED.sum(), 7, 0)
