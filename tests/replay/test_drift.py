import json

import gymnasium as gym
import pytest

import demoreel
from demoreel import Controls, replay_actions
from machine import run


@pytest.mark.parametrize(
    ("codec", "carry", "gaze"),
    [("survival", False, 60), ("survival", True, 2), ("vpt", False, 30 * (2 - 1.609499))],
)
def test_the_drift_of_a_slow_turn(path, codec, carry, gaze):
    env = gym.make("demoreel/Wood-v0", max_episode_steps=30)
    demoreel.collect_episodes(env, path, policy=lambda _: Controls(yaw_delta=2), seed=0)
    (result,) = replay_actions(path, codec, carry=carry)
    assert (result.drift["gaze"], result.drift["position"]) == pytest.approx((gaze, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        (
            "Survival",
            {
                "obtain": "stick",
                "callbacks": {"use_prev_action": True, "biomes": ["forest"], "random_tp_range": 9},
            },
        ),
        ("Diamond", {"max_episode_steps": 300}),
    ],
)
def test_actions_that_are_discrete_already_do_not_drift(path, name, parameters):
    env = gym.make(f"demoreel/{name}-v0", **parameters)
    players = {"policy": "discrete-expert", "action_codec": name.lower()}
    demoreel.collect_episodes(env, path, episodes=2, seed=0, **players)
    for result in replay_actions(path):
        assert (result.success, result.total_return) == (
            result.stored_success,
            pytest.approx(result.stored_return),
        )
        assert result.total_return >= 1
        assert not any(result.drift.values())


def test_fewer_bins_drift_more_in_another_env(path):
    env = gym.make("Pendulum-v1", max_episode_steps=20)
    demoreel.collect_episodes(env, path, policy="random", seed=0)
    codecs = (demoreel.action_codec("uniform", space=env.action_space, bins=n) for n in (3, 255))
    coarse, fine = (replay_actions(path, codec)[0].drift["obs"] for codec in codecs)
    assert coarse > 10 * fine > 0


def test_the_command_says_how_many_still_succeed(path):
    env = gym.make("demoreel/Wood-v0")
    _, second = demoreel.collect_episodes(env, path, policy="discrete-expert", episodes=2, seed=0)
    assert (
        "Of the 2 that had succeeded, 2 still do"
        in run("replay", path, "--actions", "survival").stdout
    )
    report = json.loads(run("replay", path, second.id, "--actions", "vpt", "--json").stdout)
    assert [episode["episode_id"] for episode in report["episodes"]] == [second.id]
    assert "No episode passes" in run("replay", path, "--where", "seed > 5", status=2).stderr
    assert "no episode 'abc'" in run("replay", path, "abc", status=2).stderr
