import gymnasium as gym
import numpy as np
import pytest

import demoreel

TIMELESS = ("wall_time", "info")


def assert_same_episodes(together, alone, but=()):
    assert [episode.seed for episode in together] == [episode.seed for episode in alone]
    for one, other in zip(together, alone, strict=True):
        assert (one.policy, one.expert, one.end_reason) == (
            other.policy,
            other.expert,
            other.end_reason,
        )
        assert (one.task, one.rules_version) == (other.task, other.rules_version)
        for key in set(other.keys()) - {*TIMELESS, *but}:
            np.testing.assert_array_equal(one[key], other[key], key)


class Leaning:
    """Plays CartPole, in one env or in many."""

    def __init__(self):
        self.batches, self.masks = [], []

    def reset(self, mask=None):
        self.masks.append(mask)

    def __call__(self, observation):
        self.batches.append(observation.shape)
        self.uncertainty = np.minimum(np.abs(observation[..., 2]) * 8, 1)
        return (observation[..., 2] > 0).astype(int)


def balancing(observation):
    return (observation[..., 2] + observation[..., 3] > 0).astype(int)


def test_the_episodes_are_those_of_one_env_for_one_call_a_step(vector, kind, mode, tmp_path):
    envs, policy = vector("CartPole-v1", 3, kind, mode), Leaning()
    options = {"episodes": 7, "seed": 5}
    together = demoreel.collect_episodes(envs, tmp_path / "a", policy=policy, **options)
    alone = demoreel.collect_episodes(
        gym.make("CartPole-v1"), tmp_path / "b", policy=Leaning(), **options
    )
    assert_same_episodes(together, alone)
    assert len(demoreel.open(tmp_path / "a")) == 7
    assert set(policy.batches) == {(3, 4)}
    assert max(map(len, together)) <= len(policy.batches) < sum(map(len, together))
    assert policy.masks[0].all()
    assert np.sum(policy.masks) == 7


@pytest.mark.parametrize("options", [{"beta": 0.5}, {"ask": 0.3}])
def test_dagger_tosses_each_episodes_own_coin(vector, options, tmp_path):
    options = options | {"mode": "dagger", "expert": balancing, "episodes": 4, "seed": 0}
    envs = vector("CartPole-v1", max_episode_steps=40)
    env = gym.make("CartPole-v1", max_episode_steps=40)
    together = demoreel.collect_episodes(envs, tmp_path / "a", policy=Leaning(), **options)
    alone = demoreel.collect_episodes(env, tmp_path / "b", policy=Leaning(), **options)
    assert_same_episodes(together, alone)
    assert {source for e in together for source in e["control_source"]} == {"agent", "expert"}


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_minecraft_keeps_its_controls_and_replays(vector, kind, mode, tmp_path):
    def walking(observation):
        controls = demoreel.Controls(move_z=1, yaw_delta=1.25)
        return [controls] * 2 if observation["pose"].ndim == 2 else controls

    arguments = {"max_episode_steps": 6, "width": 16, "height": 16}
    envs = vector("demoreel/Wood-v0", 2, kind, mode, **arguments)
    options = {"policy": walking, "episodes": 3, "seed": 0}
    together = demoreel.collect_episodes(envs, tmp_path / "a", **options)
    alone = demoreel.collect_episodes(
        gym.make("demoreel/Wood-v0", **arguments), tmp_path / "b", **options
    )
    assert_same_episodes(together, alone, but={"state_hash"})
    hashes = slice(-1 if mode == "SameStep" else None)  # The last is gone before we can ask.
    assert (together[0]["state_hash"][hashes] == alone[0]["state_hash"][hashes]).all()
    assert all(result.exact for result in demoreel.replay_episodes(tmp_path / "a"))


def test_the_envs_own_expert_teaches_each_env(vector, tmp_path):
    arguments = {"max_episode_steps": 12, "width": 16, "height": 16}
    options = {"mode": "dagger", "policy": "random", "expert": "expert", "episodes": 3, "seed": 0}
    together = demoreel.collect_episodes(
        vector("demoreel/Wood-v0", 2, **arguments), tmp_path / "a", **options
    )
    alone = demoreel.collect_episodes(
        gym.make("demoreel/Wood-v0", **arguments), tmp_path / "b", **options
    )
    assert_same_episodes(together, alone)
    with pytest.raises(demoreel.InputError, match="Use a SyncVectorEnv"):
        demoreel.collect_episodes(vector("demoreel/Wood-v0", 2, "async"), tmp_path / "c", **options)


def test_a_fair_expert_in_other_processes_is_refused_for_the_true_reason(vector, tmp_path):
    envs = vector("demoreel/Diamond-v0", 1, "async")
    with pytest.raises(demoreel.InputError, match="Use a SyncVectorEnv"):
        demoreel.collect_episodes(envs, tmp_path / "store", policy="fair-expert")


def test_a_batch_of_masks_reaches_the_policy(vector, mode, path):
    def last_legal(observation, action_mask):
        return 5 - action_mask[:, ::-1].argmax(axis=1)

    (taxi,) = (name for name in gym.registry if name.startswith("Taxi"))
    envs = vector(taxi, 2, mode=mode, max_episode_steps=8)
    for episode in demoreel.collect_episodes(envs, path, policy=last_legal, episodes=5, seed=0):
        assert (episode["actions"] == last_legal(None, episode["action_mask"][:-1])).all()
        assert not episode["action_mask"].all()


def test_the_baseline_plays_as_it_does_alone(vector, tmp_path):
    env = gym.make("CartPole-v1", max_episode_steps=30)
    demoreel.collect_episodes(env, tmp_path / "lessons", policy=balancing, episodes=3, seed=0)
    options = {
        "policy": demoreel.train_baseline(tmp_path / "lessons", updates=5),
        "episodes": 4,
        "seed": 1,
    }
    together = demoreel.collect_episodes(
        vector("CartPole-v1", max_episode_steps=30), tmp_path / "a", **options
    )
    assert_same_episodes(together, demoreel.collect_episodes(env, tmp_path / "b", **options))


def test_a_policy_for_one_env_is_told_what_is_needed(vector, path):
    with pytest.raises(demoreel.RolloutError, match="must act for all envs at once"):
        demoreel.collect_episodes(vector("CartPole-v1"), path, policy=lambda observation: 0)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [({"max_steps": 5, "policy": "random"}, "max_episode_steps"), ({"mode": "human"}, "one env")],
)
def test_what_needs_one_env_is_refused(vector, options, remedy, path):
    with pytest.raises(demoreel.InputError, match=remedy):
        demoreel.collect_episodes(vector("CartPole-v1", 2, "async"), path, **options)
    assert not path.exists()
