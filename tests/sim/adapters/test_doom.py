"""The real ViZDoom."""

import numpy as np
import pytest

import demoreel
from demoreel.sim.adapters.doom import SCHEME


@pytest.fixture
def doom(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with demoreel.make_env(
        "demoreel/ViZDoom-v0", scenario="defend_the_center", width=160, height=120
    ) as env:
        yield env


def test_its_episodes_replay_exactly_each_by_itself(doom, path, tmp_path):
    played = demoreel.collect_episodes(
        doom, path, policy="random", episodes=3, seed=0, max_steps=150
    )
    assert (played[0].fps, played[0].spec.action_codecs[0].name) == (17.5, "levels")
    assert played[0]["obs_vitals"][-1, 3] < played[0]["obs_vitals"][0, 3]  # It has fired.
    assert [result.status for result in demoreel.replay_episodes(played[:0:-1])] == ["exact"] * 2
    assert {entry.name for entry in tmp_path.iterdir()} - {"settings"} == {"store"}


def test_its_controls_merge_rest_and_discretise_by_its_scheme(doom, path):
    moves = [{"yaw_delta": 2, "attack": 1, "weapon": 2}, {"yaw_delta": 3, "move_z": -1}, {}, {}]
    with demoreel.Recorder(doom, path) as env:
        env.reset(seed=0)
        for move in moves:
            env.step(np.array([move.get(name, 0) for name in SCHEME.names], np.float32))
    data = demoreel.WindowDataset(path, stride=2, skip="idle")
    merged = dict(zip(SCHEME.names, data[0]["label_controls"][0].tolist(), strict=True))
    assert {k: v for k, v in merged.items() if v} == {
        "move_z": -1,
        "attack": 1,
        "yaw_delta": 5,
        "weapon": 2,
    }
    assert len(data) == 2
    decoded = data.spec.env_action(data[0]["label_actions"][0])
    np.testing.assert_allclose(decoded, data[0]["label_controls"][0], atol=0.05)


def test_the_baseline_learns_and_plays_it(doom, path):
    demoreel.collect_episodes(doom, path, policy="random", seed=0, max_steps=20)
    policy = demoreel.train_baseline(path, updates=2)
    assert demoreel.evaluate(doom, policy, episodes=1, max_steps=5).lengths == (5,)
