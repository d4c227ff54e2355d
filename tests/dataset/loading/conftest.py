import gymnasium as gym
import pytest

import demoreel
from stores import record


@pytest.fixture
def played(tmp_path):
    """Records Wood-v0 with the given Controls or Decisions, into a store of that name."""

    def record(steps, name="played", size=16, frame_skip=1, **facts):
        env = gym.make("demoreel/Wood-v0", width=size, height=size, frame_skip=frame_skip)
        with demoreel.Recorder(env, tmp_path / name, **facts) as recorder:
            recorder.reset(seed=0)
            for step in steps:
                recorder.step(step)
        return tmp_path / name

    return record


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return record(tmp_path_factory.mktemp("windows"), [0, 1, 2])
