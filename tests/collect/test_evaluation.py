import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel.collect import Evaluation
from lessons import CatchEnv


@pytest.mark.parametrize(("wins", "interval"), [(81, (0.7222, 0.8749)), (0, (0, 0.0370))])
def test_the_interval_is_wilsons(wins, interval):
    result = Evaluation(0, (0.0,) * 100, (1,) * 100, (True,) * wins + (False,) * (100 - wins))
    assert result.success_interval == pytest.approx(interval, abs=1e-4)


def test_it_plays_just_as_collecting_does(path):
    result = demoreel.evaluate(CatchEnv(), "random", episodes=9, seed=4)
    episodes = demoreel.collect_episodes(CatchEnv(), path, policy="random", episodes=9, seed=4)
    assert result.returns == tuple(episode["rewards"].sum() for episode in episodes)
    assert result.successes == tuple(episode.success for episode in episodes)


def test_an_env_that_does_not_judge_has_only_returns():
    result = demoreel.evaluate(gym.make("CartPole-v1"), "random", episodes=3, max_steps=5)
    assert (result.success_rate, result.return_interval) == (None, (5, 5))


def test_an_unusable_action_is_refused():
    with pytest.raises(demoreel.InputError, match="finite"):
        demoreel.evaluate(gym.make("Pendulum-v1"), lambda _: [np.nan])


def test_an_episode_that_never_ends_asks_for_a_limit(monkeypatch):
    monkeypatch.setattr("demoreel.collect.rollout.loop._ENDLESS", 50)
    env = gym.make("CliffWalking-v1")
    assert demoreel.evaluate(env, lambda _: 0, episodes=1, max_steps=60).lengths == (60,)
    with pytest.raises(demoreel.InputError, match="--max-steps"):
        demoreel.evaluate(env, lambda _: 0)
