"""The recipes in docs/training.md give what their readers expect."""

import re
from contextlib import chdir

import numpy as np
import pytest
from torch.utils.data import DataLoader

from machine import PROJECT


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    text, names = (PROJECT / "docs/training.md").read_text(), {}
    with chdir(tmp_path_factory.mktemp("page")):
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names


def test_transitions_are_each_episodes_steps(page):
    data = page["transitions"]
    episode, batch = data.stores[0][0], next(iter(DataLoader(data, 200)))
    expected = {"observations": episode["obs"][:-1], "next_observations": episode["obs"][1:]}
    for key, values in (expected | {key: episode[key] for key in ("actions", "rewards")}).items():
        np.testing.assert_array_equal(batch[key], values)
    assert batch["is_known"].all()
    assert not batch["terminals"].any()


def test_minestudios_batches_have_its_shapes_and_its_actions(page):
    data = page["clips"]
    episode, batch = data.stores[0][0], data[[0, len(data) - 5]]
    actions = data.spec.action_codecs[0].encode(episode["label_controls"][:32])
    assert batch["image"].shape == (2, 32, 128, 128, 3)
    for part, name in enumerate(("buttons", "camera")):
        np.testing.assert_array_equal(batch["agent_action"][name][0], actions[:, [part]])
        np.testing.assert_array_equal(batch["agent_prev_action"][name][0, 1:], actions[:-1, [part]])
    assert batch["mask"].sum(1).tolist() == [32, 5]
    assert list(batch["episode"]) == [episode.id] * 2
