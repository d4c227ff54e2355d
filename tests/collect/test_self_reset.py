"""Envs that reset themselves within their last step."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import demoreel


class Counter(gym.Env):
    """Observation t is t. With a `key`, it resets itself and puts the last observation there."""

    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, key=None, copies=True):
        self._key, self._seen = key, np.zeros(1, np.float32)
        self._give = np.copy if copies else np.asarray
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP} if key else {}

    def reset(self, seed=None, options=None):
        self._seen[:] = 0
        return self._give(self._seen), {}

    def step(self, action):
        self._seen += 1
        seen, done = self._give(self._seen), self._seen[0] == 3
        if not (done and self._key):
            return seen, 0.0, done, False, {"success": done}
        told = {"success": True}
        info = told if self._key == "terminal_observation" else {"final_info": told}
        return self.reset()[0], 1.0, True, False, info | {self._key: seen}

    def state_hash(self):
        return str(self._seen)


@pytest.mark.parametrize("key", ["final_obs", "final_observation", "terminal_observation"])
def test_the_final_observation_is_the_episodes_own(path, key):
    (episode,) = demoreel.collect_episodes(Counter(key), path, policy="random")
    assert episode["obs"][:, 0].tolist() == [0, 1, 2, 3]
    assert (episode["info"][-1], episode["state_hash"][-1]) == ({"success": True}, None)
    assert episode.success
    assert demoreel.replay_episodes(path, env=Counter(key))[0].exact
    assert demoreel.replay_actions(path, env=Counter(key))[0].drift == {"obs": 0}
    assert demoreel.evaluate(Counter(key), "random", episodes=1).success_rate == 1


def test_a_final_observation_that_the_reset_wrote_over_is_refused(path):
    with pytest.raises(demoreel.RolloutError, match="wrote over"):
        demoreel.collect_episodes(Counter("final_obs", copies=False), path, policy="random")
    assert demoreel.open(path)[0]["obs"][:, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("said", list(AutoresetMode))
def test_a_vector_env_is_believed_before_metadata_that_another_has_written(path, mode, said):
    envs = SyncVectorEnv([Counter] * 2, autoreset_mode=mode)
    envs.metadata["autoreset_mode"] = said  # As a second vector does under Gymnasium 1.1 to 1.3.
    for episode in demoreel.collect_episodes(envs, path, policy="random", episodes=4):
        assert episode["obs"][:, 0].tolist() == [0, 1, 2, 3]
