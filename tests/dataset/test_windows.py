import pytest
import torch
from gymnasium import spaces
from torch.utils.data import DataLoader

import demoreel
from envs import SampleEnv, stamp, stamped_action
from stores import record


def test_each_step_starts_one_window_that_stays_in_its_episode(stamped):
    data = demoreel.WindowDataset(stamped, window=4, keys=["obs_rgb", "label_controls"])
    places = [(seed, step) for seed in range(3) for step in range(5 + seed)]
    assert len(data) == len(places)
    for sample, (seed, step) in zip(data, places, strict=True):
        assert (sample["episode_index"], sample["step"]) == (seed, step)
        assert sample["mask"].tolist() == [step + k < 5 + seed for k in range(4)]
        for k, real in enumerate(sample["mask"].tolist()):
            assert (sample["obs_rgb"][k].numpy() == stamp(seed, step + k) * real).all()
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
    assert demoreel.WindowDataset(path, 3, ["obs"])[1]["obs"] == [*env.observations[1:3], ""]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"keys": ["obs_rbg"]}, "Did you mean 'obs_rgb'"),
        ({"keys": ["info"]}, "cannot be batched"),
        ({"window": 0}, "1 or more"),
    ],
)
def test_bad_arguments_are_refused_at_once(stamped, arguments, message):
    with pytest.raises(demoreel.DemoreelError, match=message):
        demoreel.WindowDataset(stamped, **arguments)
