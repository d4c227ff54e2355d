import copy
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import vector as wrappers

import demoreel
from envs import StampEnv, stamp, stamped_action


def stamped_actions(observations):
    return np.stack([stamped_action(*map(int, state)) for state in observations["state"]])


def drive(envs, steps, act=stamped_actions, seed=10):
    """A user's own loop. Returns all that it saw."""
    observations, _ = envs.reset(seed=seed)
    seen = []
    for _ in range(steps):
        observations, _, terminated, truncated, _ = envs.step(act(observations))
        is_manual = envs.metadata["autoreset_mode"] == gym.vector.AutoresetMode.DISABLED
        if is_manual and (ended := terminated | truncated).any():
            observations, _ = envs.reset(options={"reset_mask": ended})
        seen.append(observations["state"].copy() if isinstance(observations, dict) else None)
    return seen


def assert_whole(episode):
    steps = range(len(episode) + 1)
    assert episode["obs_state"].tolist() == [[episode.seed, step] for step in steps]
    assert (episode["obs_rgb"] == [stamp(episode.seed, step) for step in steps]).all()
    assert (episode["actions"] == [stamped_action(episode.seed, t) for t in steps[:-1]]).all()
    assert episode["tick"].tolist() == list(steps)
    assert episode["info"][0] == {"tick": 0}
    if episode.end_reason == "terminated":
        assert (len(episode), episode.success) == (5 + episode.seed % 3, True)


class Stamps(StampEnv):
    """A vector env resets with no seed, and in one mode keeps the last observation uncopied."""

    def __init__(self, label=None, **arguments):
        super().__init__(**arguments)
        self.label = label

    def reset(self, *, seed=None, options=None):
        if self.label != "reuses":
            self._buffers = copy.deepcopy(self._buffers)
        return super().reset(seed=999 if seed is None else seed)


gym.register("tests/Stamps-v0", Stamps, disable_env_checker=True)


def test_episodes_are_whole_and_apart_and_replay(vector, kind, mode, path):
    with demoreel.VectorRecorder(vector(kind=kind, mode=mode), path, task="Count.") as envs:
        seen = drive(envs, 20)
    store = demoreel.open(path)
    assert sum(episode.end_reason == "terminated" for episode in store) >= 6
    assert {10, 11, 12} < {episode.seed for episode in store}
    for episode in store:
        assert_whole(episode)
        assert episode.task == "Count."
    assert 999 not in np.array(seen)[..., 0], "the caller saw an episode that was not recorded"
    assert all(result.exact for result in demoreel.replay_episodes(store))


def test_the_same_seed_gives_the_same_episodes(vector, tmp_path):
    for name in "ab":
        with demoreel.VectorRecorder(vector(), tmp_path / name) as envs:
            drive(envs, 20)
    first, second = ({episode.seed for episode in demoreel.open(tmp_path / name)} for name in "ab")
    assert first == second


def test_a_reset_just_after_an_ending_mixes_nothing(vector, kind, path):
    with demoreel.VectorRecorder(vector(kind=kind), path) as envs:
        drive(envs, 5, seed=0)  # The first env has just ended.
        drive(envs, 9, seed=20)
    store = demoreel.open(path)
    assert {0, 1, 2, 21, 22} < {episode.seed for episode in store}
    for episode in store:
        assert_whole(episode)


def test_each_env_keeps_its_own_arguments(vector, kind, path):
    makers = [partial(gym.make, "Pendulum-v1", g=g, max_episode_steps=4) for g in (2.0, 9.0)]
    with demoreel.VectorRecorder(vector(makers, kind=kind), path) as envs:
        drive(envs, 9, lambda _: envs.action_space.sample())
    store = demoreel.open(path)
    assert sorted(episode.env_args["g"] for episode in store) == [2.0, 2.0, 9.0, 9.0]
    assert all(result.exact for result in demoreel.replay_episodes(store))


@pytest.mark.parametrize("wrapper", [wrappers.RecordEpisodeStatistics, wrappers.DictInfoToList])
def test_wrappers_that_only_look_on_change_nothing(vector, mode, wrapper, path):
    with demoreel.VectorRecorder(wrapper(vector(mode=mode)), path) as envs:
        drive(envs, 14)
    store = demoreel.open(path)
    assert len(store) > 3
    for episode in store:
        assert_whole(episode)
        assert episode.wrappers == ()


def test_what_a_wrapper_changes_is_stored_as_it_was_seen(vector, path):
    doubled = wrappers.TransformReward(vector("CartPole-v1", 2), lambda rewards: 2 * rewards)
    with demoreel.VectorRecorder(doubled, path) as envs:
        drive(envs, 30, lambda _: np.zeros(2, int))
    store = demoreel.open(path)
    assert {episode.wrappers for episode in store} == {("TransformReward",)}
    assert {reward for episode in store for reward in episode["rewards"]} == {2}
    assert {episode.seed for episode in store} == {10, 11, None}


def test_envs_that_are_simulated_together_are_recorded_with_no_seed(path):
    together = gym.make_vec("CartPole-v1", 3, vectorization_mode="vector_entry_point")
    with demoreel.VectorRecorder(together, path) as envs:
        drive(envs, 40, lambda _: np.ones(3, int))
        with pytest.raises(demoreel.InputError, match="may ignore reset_mask"):
            envs.reset(options={"reset_mask": np.array([True, False, False])})
    ended = [episode for episode in demoreel.open(path) if episode.end_reason == "terminated"]
    assert len(ended) > 6
    for episode in ended:
        assert np.abs(episode["obs"][0]).max() <= 0.05
        assert (np.diff(episode["obs"][:, 1]) > 0).all()  # It is pushed one way throughout.
        assert abs(episode["obs"][-1, 2]) > np.radians(12)
    results = demoreel.replay_episodes(path)
    assert all(r.status == "not replayable" and "no seed" in r.detail for r in results)


def test_a_refused_batch_reaches_no_env_and_the_episodes_go_on(vector, path):
    with demoreel.VectorRecorder(vector(), path) as envs:
        with pytest.raises(gym.error.ResetNeeded):
            envs.step(np.zeros((3, 2)))
        observations, _ = envs.reset(seed=0)
        with pytest.raises(demoreel.InputError, match="3 envs need 3 actions, not 2"):
            envs.step(np.zeros((2, 2)))
        with pytest.raises(demoreel.InputError, match="must be finite"):
            envs.step([[0, 0], [0, 0], [np.nan, 0]])
        with pytest.raises(demoreel.InputError, match="not actions for 3 envs"):
            envs.step(1)
        envs.step(stamped_actions(observations))
    assert [len(episode) for episode in demoreel.open(path)] == [1, 1, 1]
    for episode in demoreel.open(path):
        assert_whole(episode)


def test_an_env_that_fails_ends_all_running_episodes_as_errors(vector, path):
    with (
        pytest.raises(ZeroDivisionError),
        demoreel.VectorRecorder(vector(crash_at=2), path) as envs,
    ):
        drive(envs, 5)
    assert [(len(e), e.end_reason) for e in demoreel.open(path)] == [(2, "error")] * 3


def test_a_last_observation_that_the_reset_wrote_over_is_not_stored(vector, kind, path):
    envs = demoreel.VectorRecorder(vector(kind=kind, mode="SameStep", label="reuses"), path)
    with pytest.raises(demoreel.InputError, match="seems to have written over it"), envs:
        drive(envs, 8)
    for episode in demoreel.open(path):
        assert episode.end_reason == "error"
        assert_whole(episode)


def test_each_recorder_names_the_other(vector, path):
    with pytest.raises(demoreel.InputError, match="VectorRecorder"):
        demoreel.Recorder(vector(), path)
    with pytest.raises(demoreel.InputError, match=r"use demoreel\.Recorder"):
        demoreel.VectorRecorder(gym.make("CartPole-v1"), path)
