"""The real old Gym: its registry, wrappers and spaces."""

import inspect
import json

import crafter
import gym
import minerl  # noqa: F401
import numpy as np
import pytest

import demoreel
from machine import run_process

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


class Walk(gym.Env):
    observation_space = gym.spaces.Tuple(
        [gym.spaces.Box(-99, 99, (1,), np.float64), gym.spaces.MultiBinary(2)]
    )
    action_space = gym.spaces.MultiDiscrete([3, 2])

    def __init__(self, stride=1.0):
        self.stride = stride

    def reset(self, *, seed=None, return_info=False, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.random(1)
        return self.place, np.zeros(2, np.int8)

    def step(self, action):
        self.place = self.place + self.stride * action[0]
        return (self.place, np.ones(2, np.int8)), 0.0, False, {}


gym.register("Walk-v0", entry_point=Walk, max_episode_steps=5)
gym.register("CliffWalking-v1", entry_point=Walk, max_episode_steps=5)


def test_an_env_from_the_old_make_is_made_again_with_its_arguments(path):
    (episode,) = demoreel.collect_episodes(gym.make("Walk-v0", stride=2.5), path, policy="random")
    assert (episode.env_id, episode.env_args, episode.max_steps) == ("Walk-v0", {"stride": 2.5}, 5)
    assert (len(episode), episode.end_reason) == (5, "truncated")
    assert demoreel.replay_episodes(path)[0].exact
    longer = demoreel.make_env("Walk-v0", max_episode_steps=9)
    assert len(demoreel.collect_episodes(longer, path, policy="random")[0]) == 9
    assert all(replay.exact for replay in demoreel.replay_episodes(path))


def test_workers_in_which_it_is_not_registered_replay_it(path, tmp_path, monkeypatch):
    (tmp_path / "walking.py").write_text(f"import gym, numpy as np\n{inspect.getsource(Walk)}")
    monkeypatch.syspath_prepend(tmp_path)
    gym.register("Stroll-v0", entry_point="walking:Walk", max_episode_steps=5)
    demoreel.collect_episodes(gym.make("Stroll-v0"), path, policy="random", episodes=2)
    assert [replay.status for replay in demoreel.replay_episodes(path, workers=2)] == ["exact"] * 2


def test_replay_makes_no_env_that_would_be_another(path, tmp_path):
    def wrapped():
        return gym.wrappers.TransformReward(gym.make("Walk-v0"), lambda reward: reward + 1)

    # Gymnasium has a CliffWalking-v1 too.
    for make, store in ((wrapped, path), (lambda: gym.make("CliffWalking-v1"), tmp_path / "twin")):
        demoreel.collect_episodes(make(), store, policy="random")
        assert demoreel.replay_episodes(store)[0].status == "not replayable"
        assert demoreel.replay_episodes(store, env=make())[0].exact


def test_an_old_id_on_the_command_line_replays_once_its_module_is_allowed(path, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gym, numpy\nnumpy.int = int\n"
        "gym.register('Mine-v0', entry_point='minerl:Game', max_episode_steps=3)\n"
    )
    run_process("collect", path, "--env", "mine:Mine-v0", "--policy", "random", cwd=tmp_path)
    assert "--import MODULE" in run_process("replay", path, status=1, cwd=tmp_path).stdout
    assert "1 exact" in run_process("replay", path, "--import", "mine", cwd=tmp_path).stdout


def test_minerls_own_ids_need_no_import(path):
    run_process(
        "collect", path, "--env", "MineRLTreechop-v0", "--policy", "random", "--episodes", 2
    )
    sample = demoreel.WindowDataset(path, window=8)[0]
    assert sample["obs_pov"].shape == (8, 64, 64, 3)
    assert json.loads(run_process("replay", path, "--json", "--workers", 2).stdout)["ok"]


def test_minerls_no_op_is_an_action_and_its_timeout_an_error(path):
    game = gym.make("MineRLTreechop-v0", fate={3: "timeout"})
    with demoreel.Recorder(game, path) as env:
        env.reset()
        for _ in range(3):
            _, _, terminated, truncated, _ = env.step(game.action_space.no_op())
    assert (terminated, truncated, game.actions[0]["craft"]) == (False, True, "none")
    assert [(len(e), e.end_reason) for e in demoreel.open(path)] == [(2, "error")]


def test_crafter_from_the_old_make_is_seeded(path):
    env = gym.make("CrafterReward-v1", area=(16, 16))
    (episode,) = demoreel.collect_episodes(env, path, policy="random", seed=3, max_steps=5)
    np.testing.assert_array_equal(episode["obs"][0], crafter.Env((16, 16), seed=3).reset())
    assert demoreel.replay_episodes(path)[0].exact
