import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

import demoreel


def model_for(env):
    return PPO("MlpPolicy", env, seed=0, device="cpu")


def assert_played_by(model, episodes):
    for episode in episodes:
        expected, _ = model.predict(episode["obs"][:-1], deterministic=True)
        np.testing.assert_allclose(episode["label_controls"], expected, atol=1e-6)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1"])
def test_a_model_and_its_vec_env_give_the_episodes_of_one_env_and_they_replay(path, env_id):
    model = model_for(envs := make_vec_env(env_id, 3))
    episodes = demoreel.collect_episodes(envs, path, expert=model, episodes=4, seed=5)
    assert_played_by(model, episodes)
    assert episodes[0].expert == "PPO"
    assert [result.status for result in demoreel.replay_episodes(path)] == ["exact"] * 4
    alone = demoreel.evaluate(gym.make(env_id), model.policy, episodes=4, seed=5)
    assert alone.returns == pytest.approx([episode.total_reward for episode in episodes], rel=1e-4)


@pytest.mark.parametrize("kind", [DummyVecEnv, SubprocVecEnv])
def test_a_wrapped_vec_env_keeps_each_episodes_own_last_observation(path, kind):
    start = {"start_method": "fork"} if kind is SubprocVecEnv else {}
    bare = make_vec_env("CartPole-v1", 2, vec_env_cls=kind, vec_env_kwargs=start)
    model = model_for(envs := VecFrameStack(bare, 2))
    episodes = demoreel.collect_episodes(envs, path, policy=model, episodes=5)
    assert_played_by(model, episodes)
    for episode in episodes:
        seen = episode["obs"]
        np.testing.assert_array_equal(seen[1:, :4], seen[:-1, 4:])
        assert abs(seen[-1, 6]) > 0.2 or abs(seen[-1, 4]) > 2.4
        assert (episode.end_reason, episode.wrappers) == ("terminated", ("VecEnvWrapper",))
    envs.close()


def test_a_time_limit_is_a_truncation_and_a_normalised_env_can_be_evaluated(path):
    envs = VecNormalize(make_vec_env("Pendulum-v1", 2), training=False, norm_reward=False)
    result = demoreel.evaluate(envs, model_for(envs), episodes=3, store=path)
    assert result.lengths == (200,) * 3
    assert set(demoreel.open(path).facts("end_reason")) == {"truncated"}


def test_a_model_teaches_in_dagger(path):
    model = model_for(envs := make_vec_env("CartPole-v1", 2))
    settings = {"rounds": 2, "episodes": 2, "eval_episodes": 2, "baseline": {"updates": 2}}
    assert demoreel.run_dagger(envs, path, expert=model, **settings).rounds[1].episodes == 2
    assert_played_by(model, demoreel.open(path))
