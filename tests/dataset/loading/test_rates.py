import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import InputError, WindowDataset
from demoreel.schemas import Declaration, EnvFacts


class Arm(gym.Env):
    observation_space = action_space = gym.spaces.Box(-99, 99, (1,), np.float32)

    def reset(self, seed=None, options=None):
        self.t = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.t += 1
        return np.float32([self.t]), 0.0, False, False, {}


def recorded(path, env, actions=((1.0,),) * 30, **facts):
    with demoreel.Recorder(env, path, **facts) as recorder:
        recorder.reset()
        for action in actions:
            recorder.step(action)
    return path


def arm(**attributes):
    return type("Arm", (Arm,), attributes)()


SAYINGS = {
    "metadata": lambda path, fps: recorded(path, Arm(), metadata={"fps": fps}),
    "dt": lambda path, fps: recorded(path, arm(dt=1 / fps, metadata={"render_fps": 7})),
    "render_fps": lambda path, fps: recorded(path, arm(metadata={"render_fps": fps})),
    "facts": lambda path, fps: recorded(path, arm(facts=lambda self: EnvFacts(fps=fps))),
}


@pytest.mark.parametrize("saying", SAYINGS.values(), ids=SAYINGS)
@pytest.mark.parametrize(("fast", "slow", "common"), [(50, 10, 10), (50, 30, 10), (29.97, 15, 15)])
def test_rates_that_differ_are_refused_until_one_is_chosen(tmp_path, saying, fast, slow, common):
    stores = [saying(tmp_path / str(fps), fps) for fps in (fast, slow)]
    with pytest.raises(InputError, match=f"{fast} steps a second.*{slow} steps.*rate={common},"):
        WindowDataset(stores)
    data = WindowDataset(stores, 3, ["obs"], rate=common)
    for index, fps in ((0, fast), (30, slow)):
        assert data[index]["obs"].flatten().tolist() == [round(fps / common) * n for n in range(3)]


def test_rates_that_are_nearly_equal_mix(tmp_path):
    stores = [SAYINGS["metadata"](tmp_path / str(fps), fps) for fps in (29.97, 30)]
    assert len(WindowDataset(stores)) == 60


def test_a_wrapper_that_may_repeat_actions_leaves_the_rate_unknown(tmp_path):
    plain = gym.wrappers.ClipAction(gym.make("Pendulum-v1"))
    skipping = gym.wrappers.MaxAndSkipObservation(gym.make("Pendulum-v1"), 4)
    stores = [recorded(tmp_path / name, env) for name, env in {"a": plain, "b": skipping}.items()]
    assert [demoreel.open(store)[0].fps for store in stores] == [20, None]


CHOICES = {"action_space": gym.spaces.Discrete(3)}


@pytest.mark.parametrize(
    ("env", "given"),
    [
        (arm(**CHOICES, declaration=Declaration(idle_action=1)), {}),
        (arm(**CHOICES, declaration=Declaration(action_names=["left", "noop", "right"])), {}),
        (arm(**CHOICES, get_action_meanings=lambda self: ["LEFT", "NOOP", "RIGHT"]), {}),
        (arm(**CHOICES), {"idle_action": 1}),
    ],
)
def test_an_action_is_idle_only_where_that_has_been_said(path, env, given):
    data = WindowDataset(recorded(path, env, [0, 1, 2, 1, 0]), skip="idle", **given)
    assert data[:]["label_actions"].flatten().tolist() == [0, 2, 0]


def test_zeros_are_not_taken_for_idle(path):
    recorded(path, arm(**CHOICES), [0] * 700)
    with pytest.raises(InputError, match="give that as idle_action="):
        WindowDataset(path, skip="idle")
    assert demoreel.audit(path) == []
