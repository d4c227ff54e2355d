import gymnasium as gym
import numpy as np
import pytest


def cut_wood(seed, random_steps=0, discrete=False):
    env = gym.make("demoreel/Wood-v0", width=1, height=1)
    inner, (observation, _) = env.unwrapped, env.reset(seed=seed)
    expert, turns, rewards, done = inner.make_expert(), [], [], False
    env.action_space.seed(seed)
    rewards += [env.step(env.action_space.sample())[1] for _ in range(random_steps)]
    while not done:
        before, controls = inner.state_hash(), expert(observation)
        assert inner.state_hash() == before
        observation, reward, *ended, info = env.step(
            inner.to_action(controls) if discrete else controls
        )
        turns.append((controls.yaw_delta, controls.pitch_delta))
        rewards.append(reward)
        done = any(ended)
    assert info["is_success"]
    assert [reward for reward in rewards if reward] == [1, 1, 1]
    return np.array(turns)


@pytest.mark.parametrize("seed", [0, 1, 2, 24, 140])
def test_the_expert_cuts_three_logs_with_a_smooth_camera(seed):
    turns = cut_wood(seed)
    assert np.abs(np.diff(turns, axis=0)).max() <= 4.001
    assert len(np.unique(turns)) > 30


@pytest.mark.parametrize("seed", [7, 21, 51])
def test_it_succeeds_in_discrete_actions(seed):
    cut_wood(seed, discrete=True)


@pytest.mark.parametrize("seed", range(3))
def test_it_takes_over_from_any_state(seed):
    cut_wood(seed, random_steps=300)
