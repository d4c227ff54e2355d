"""A policy that predicts `label_actions` gives them back to the env."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import demoreel
from envs import SampleEnv


def test_the_experts_default_labels_still_cut_the_wood(path):
    env = gym.make("demoreel/Wood-v0", width=16, height=16)
    episodes = demoreel.collect_episodes(env, path, policy="expert", episodes=10, seed=500)
    successes = 0
    for episode in episodes:
        observation, info = env.reset(seed=episode.seed)
        for labels in torch.as_tensor(episode["label_actions"]):
            observation, _, ended, _, info = env.step(episode.spec.env_action(labels, observation))
            if ended:
                break
        successes += info["is_success"]
    assert successes >= 9


def test_labels_that_are_passed_raw_are_refused_with_the_call_that_decodes_them(path):
    env = gym.make("demoreel/Wood-v0", width=16, height=16, max_episode_steps=2)
    (episode,) = demoreel.collect_episodes(env, path, policy="expert", seed=0)
    env.reset(seed=0)
    with pytest.raises(demoreel.InputError, match=r"spec\.env_action"):
        env.step(episode["label_actions"][0])
    with pytest.raises(demoreel.InputError, match="For a batch, decode each row"):
        episode.spec.env_action(episode["label_actions"])


def test_a_nested_action_is_put_together_from_a_label_for_each_part(path):
    arm, tool = spaces.Box(-1, 1, (2,)), spaces.Discrete(3, start=-1)
    env = SampleEnv(action_space=spaces.Dict(arm=arm, tool=tool))
    (episode,) = demoreel.collect_episodes(env, path, policy="random", seed=0)
    action = episode.spec.env_action([episode[f"label_actions_{k}"][1] for k in ("arm", "tool")])
    assert action in env.action_space
    assert action["tool"] == env.actions[1]["tool"]
    np.testing.assert_allclose(action["arm"], env.actions[1]["arm"], atol=1 / 254)
    with pytest.raises(demoreel.InputError, match="label_actions_arm, label_actions_tool"):
        episode.spec.env_action(np.zeros(3, int))
