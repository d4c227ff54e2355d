"""Legal actions, from Gymnasium's own Taxi and from envs that give them in other ways."""

import io
import tarfile

import gymnasium as gym
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from gymnasium import spaces

import demoreel
from demoreel.collect.baseline.training import mean_loss

TAXI = max(name for name in gym.registry if name.startswith("Taxi-"))


class Masked(gym.Env):
    """Its observation is always the same, so only the mask says what is legal."""

    observation_space = spaces.Discrete(1)

    def __init__(self, action_space, mask_at):
        self.action_space, self._mask_at = action_space, mask_at

    def reset(self, *, seed=None, options=None):
        self._step = 0
        return 0, {"action_mask": self._mask_at(0)}

    def step(self, action):
        self._step += 1
        return 0, 0.0, False, self._step == 12, {"action_mask": self._mask_at(self._step)}


def one_at_a_time(size=4):
    return Masked(spaces.Discrete(size, start=-1), lambda step: np.arange(size) == step % size)


def was_legal(episode):
    return episode["action_mask"][np.arange(len(episode)), episode["executed_actions"]]


@pytest.fixture
def taxi(path):
    demoreel.collect_episodes(gym.make(TAXI), path, policy="random", episodes=2, seed=0)
    return demoreel.open(path)


def test_each_observation_has_the_mask_that_came_with_it(taxi):
    episode, rules = taxi[0], gym.make(TAXI).unwrapped
    assert episode["action_mask"].dtype == bool
    assert episode["action_mask"].tolist() == [
        rules.action_mask(s).tolist() for s in episode["obs"]
    ]


def test_random_takes_only_legal_actions(taxi):
    assert all(was_legal(episode).all() for episode in taxi)
    assert {action for episode in taxi for action in episode["actions"]} >= set(range(4))


def test_evaluation_gives_the_mask_too():
    returns = demoreel.evaluate(gym.make(TAXI), "random", episodes=3).returns
    assert min(returns) >= -200  # An illegal pick-up costs 10.


def test_windows_serve_it_by_default(taxi):
    sample = demoreel.WindowDataset(taxi, window=4)[3]
    assert sample["action_mask"].tolist() == taxi[0]["action_mask"][3:7].tolist()


class Module(torch.nn.Module):
    def forward(self, observation, action_mask):
        return action_mask.argmax() - 1


def spoiling(observation, *, action_mask):
    action = action_mask.argmax() - 1
    action_mask[:] = False
    return action


@pytest.mark.parametrize("policy", [Module(), spoiling])
def test_a_policy_or_expert_gets_it_by_naming_it(path, policy):
    (episode,) = demoreel.collect_episodes(
        one_at_a_time(), path, mode="dagger", policy=policy, expert=policy
    )
    assert episode["policy_controls"].tolist() == [-1, 0, 1, 2] * 3
    assert episode["expert_controls"].tolist() == [-1, 0, 1, 2] * 3


def test_relabelling_gives_the_stored_mask(path):
    demoreel.collect_episodes(one_at_a_time(), path, policy=lambda _: 0)
    demoreel.relabel(path, expert=spoiling)
    assert demoreel.open(path)[0]["expert_controls"].tolist() == [-1, 0, 1, 2] * 3


def test_an_env_with_no_mask_gives_none_and_has_no_column(path):
    given = []
    (episode,) = demoreel.collect_episodes(
        gym.make("CartPole-v1"), path, policy=lambda _, action_mask: given.append(action_mask) or 0
    )
    assert given == [None] * len(episode)
    assert "action_mask" not in episode


@pytest.mark.parametrize("mask", [([0, 1], [0, 0, 1]), [0, 1, 0, 0, 1]])
def test_components_of_a_multidiscrete_action_lie_end_to_end(path, mask):
    env = Masked(spaces.MultiDiscrete([2, 3]), lambda _: mask)
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    assert episode["action_mask"].tolist() == [[0, 1, 0, 0, 1]] * 13
    assert episode["actions"].tolist() == [[1, 2]] * 12


@pytest.mark.parametrize("size", [3, 5000])
def test_a_step_with_no_mask_forbids_nothing(path, size):
    env = Masked(spaces.Discrete(size), lambda step: None if step % 2 else np.arange(size) == 2)
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    assert episode["action_mask"].sum(1).tolist() == [1, size] * 6 + [1]


@pytest.mark.parametrize("mask", [[1, 0], [0, -np.inf, 0, 0, 0, 0, 0], "all"])
def test_what_is_no_mask_of_these_actions_stays_in_the_info(path, mask):
    env = Masked(spaces.Discrete(7), lambda _: mask)
    (episode,) = demoreel.collect_episodes(env, path, policy="random")
    assert "action_mask" not in episode
    assert episode["info"][0]["action_mask"] == mask


def test_the_baseline_learns_and_acts_among_legal_actions(path, tmp_path):
    demoreel.collect_episodes(one_at_a_time(), path, policy="random")
    policy = demoreel.train_baseline(path, updates=2)
    assert mean_loss(policy, demoreel.open(path), 64) == 0  # There was never a choice.
    (episode,) = demoreel.collect_episodes(one_at_a_time(), tmp_path / "own", policy=policy)
    assert was_legal(episode).all()
    assert policy.uncertainty == 0
    assert policy(0, np.zeros(4)) in range(-1, 3)  # A dead end.
    with pytest.raises(demoreel.InputError, match="must be 4 flags"):
        policy(0, [1, 0])


def test_an_illegal_label_is_learnt_like_any_other(path):
    demoreel.collect_episodes(one_at_a_time(), path, policy=lambda _: 2)
    policy = demoreel.train_baseline(path, updates=30)
    assert mean_loss(policy, demoreel.open(path), 64) < 0.1
    assert policy(0) == 2


def test_the_baseline_plays_many_envs_as_it_plays_one(taxi):
    policy, episode = demoreel.train_baseline(taxi, updates=5), taxi[0]
    seen, masks = episode["obs"][:20], episode["action_mask"][:20]
    players, alone = policy.for_envs(20), []
    for index in range(20):
        players.reset(index, index)
        policy.reset(index)
        alone.append((policy(seen[index], masks[index]), pytest.approx(policy.uncertainty, 1e-4)))
    actions = players(dict(enumerate(seen)), dict(enumerate(masks))).values()
    assert [*zip(actions, players.uncertainty, strict=True)] == alone


def from_hf(folder):
    return pq.read_table(folder / "data")["action_mask"].to_pylist()


def from_lerobot(folder):
    return pq.read_table(folder / "data")["legal_action_mask"].to_pylist()


def from_webdataset(folder):
    files = {}
    for path in folder.rglob("*.tar"):
        with tarfile.open(path) as tar:
            files |= {name: tar.extractfile(name).read() for name in tar.getnames()}
    names = sorted(name for name in files if name.endswith(".action_mask.npy"))
    return [np.load(io.BytesIO(files[name])).tolist() for name in names[:12]]  # Then padding.


def from_minari(folder):
    with h5py.File(next(folder.rglob("*.hdf5"))) as file:
        return file["episode_0/infos/action_mask"][:-1].tolist()


@pytest.mark.parametrize("read", [from_hf, from_lerobot, from_webdataset, from_minari])
def test_exports_carry_it(path, tmp_path, read):
    (episode,) = demoreel.collect_episodes(one_at_a_time(), path, policy="random")
    demoreel.export_episodes(path, tmp_path / "out", format=read.__name__.removeprefix("from_"))
    assert read(tmp_path / "out") == episode["action_mask"][:-1].tolist()


def test_it_comes_back_from_an_export_and_through_a_conversion(path, tmp_path):
    (episode,) = demoreel.collect_episodes(one_at_a_time(), path, policy="random")
    demoreel.export_episodes(path, tmp_path / "out", format="hf")
    demoreel.import_episodes(tmp_path / "out", tmp_path / "back")
    demoreel.convert(tmp_path / "back", tmp_path / "again")
    assert (demoreel.open(tmp_path / "again")[0]["action_mask"] == episode["action_mask"]).all()
