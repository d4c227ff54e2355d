"""simulusion's real classes, on a stand-in for MineRL.

MinecraftDiamondEnv is in no release. Its tests run if PYTHONPATH leads to a checkout that has it.
"""

import importlib.util

import gymnasium as gym
import minerl
import numpy as np
import pytest
from simulusion.envs.minecraft_env import MinecraftDiscreteEnv

import demoreel
from demoreel import Controls, InputError
from machine import run_process

DIAMOND = "simulusion.envs.minecraft_diamond"


def test_the_discrete_env_is_collected_and_replayed_by_one_command_each(path):
    run_process("collect", path, "--env", "demoreel/MineRLDiscrete-v0", "--policy", "random")
    store = demoreel.open(path)
    assert store.spec.action_names[6:8] == ("forward_jump", "attack")
    assert (len(store[0]), store[0].end_reason) == (8, "truncated")
    assert "1 exact" in run_process("replay", path).stdout


def test_its_backends_failure_is_an_error_though_it_says_terminated(path):
    bare = MinecraftDiscreteEnv(env=minerl.Game({1: "timeout"}))
    assert bare.step(0)[2:4] == (True, False)
    env = MinecraftDiscreteEnv(env=minerl.Game({3: "timeout", 5: "death"}))
    episodes = demoreel.collect_episodes(env, path, policy="random", episodes=2)
    assert [(len(e), e.end_reason) for e in episodes] == [(2, "error"), (5, "terminated")]


def test_its_users_own_actions_are_made_again(path):
    actions = [("wait", {}), ("saw", {"craft": "planks", "attack": 1})]
    demoreel.collect_episodes(MinecraftDiscreteEnv(action_set=actions), path, policy="random")
    assert demoreel.open(path).spec.action_names == ("wait", "saw")
    assert demoreel.replay_episodes(path)[0].exact


@pytest.mark.skipif(bool(importlib.util.find_spec(DIAMOND)), reason="this simulusion has it")
def test_a_release_without_the_diamond_env_says_where_that_is():
    with pytest.raises(InputError, match="in no release"):
        demoreel.make_env("demoreel/MineRLDiamond-v0")


@pytest.fixture
def diamond(monkeypatch):
    module = pytest.importorskip(DIAMOND)
    monkeypatch.setattr(module, "make_minerl_backend", lambda size, _: minerl.Game(size=size))
    return module.MinecraftDiamondEnv


def test_diamond_has_the_labels_of_our_own_diamond_env(diamond, path, tmp_path):
    actions = [1, 10, 5, 12, *[3] * 5, 0, 0, 0, 1]
    theirs = diamond(size=(32, 48), length=len(actions))
    for env, store in ((theirs, path), (gym.make("demoreel/Diamond-v0"), tmp_path / "ours")):
        with demoreel.Recorder(env, store) as recorder:
            recorder.reset(seed=0)
            for action in actions:
                recorder.step(2 * np.eye(25)[action] - 1)
    (episode,), (ours,) = demoreel.open(path), demoreel.open(tmp_path / "ours")
    assert episode["label_actions"].tolist() == actions
    for key in ("policy_controls", "executed_controls", "label_actions"):
        np.testing.assert_array_equal(episode[key], ours[key], key)
    assert episode["executed_controls"][:, 2].tolist() == [0, *[1] * 10, 0, 0]  # A sticky jump.
    assert (episode.end_reason, episode.success, episode.task) == ("truncated", False, ours.task)
    assert episode["rewards"].nonzero()[0].tolist() == [0, 3]
    assert episode["obs_image"].shape[1:] == (3, 32, 48)
    assert demoreel.replay_episodes(path)[0].exact


def test_diamond_tells_a_failure_from_a_death(diamond, path):
    env = diamond(env=minerl.Game({3: "timeout", 4: "diamond", 5: "death"}))
    failed, died = demoreel.collect_episodes(env, path, policy="random", episodes=2)
    assert (len(failed), failed.end_reason, failed.error) == (2, "error", "Connection timed out!")
    assert (len(died), died.end_reason, died.success) == (5, "terminated", True)


def test_diamond_rounds_controls_and_its_baseline_plays(diamond, path):
    env = demoreel.make_env("demoreel/MineRLDiamond-v0", task="wood", length=4)
    moves = iter([Controls(jump=True), Controls(move_x=1), Controls(yaw_delta=9), Controls()])
    (episode,) = demoreel.collect_episodes(env, path, policy=lambda _: next(moves), frames="video")
    assert episode["label_actions"].tolist() == [10, 9, 5, 0]
    assert demoreel.replay_episodes(path)[0].exact
    policy = demoreel.train_baseline(path, updates=2)
    assert len(demoreel.collect_episodes(env, path, policy=policy)[0]) == 4
