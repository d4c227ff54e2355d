import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

import demoreel
from demoreel import ChunkPolicy, Goal, InputError, RolloutError, WindowDataset
from lessons import CatchEnv, EchoEnv
from numbered import arm, camera, joints, words

KEYS = {"obs_joints": range(-2, 1), "label_controls": 4}


class Spy:
    """It keeps its batches, and answers with the chunks that it is given."""

    def __init__(self, answer):
        self.batches, self._answer = [], answer

    def __call__(self, batch):
        self.batches.append(batch)
        return self._answer(len(self.batches) - 1)


def played(policy, episode=1):
    policy.reset(0)
    seen = zip(joints(episode)[:-1], camera(episode), strict=False)
    return np.array([policy({"joints": state, "front": frame}) for state, frame in seen])


@pytest.mark.parametrize("pad", ["zeros", "edge"])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_the_model_gets_the_datasets_own_samples_and_its_labels_become_the_actions(
    path, tmp_path, pad, is_mixed
):
    stores = [arm(path), *[arm(tmp_path / "large", 5, ("front", "wrist"))] * is_mixed]
    keys = KEYS | {"obs_front": [-3, 0], "task": 1, "instruction": 1}
    keys |= {"obs_wrist": 1} if is_mixed else {}
    data = WindowDataset(
        stores,
        keys=keys,
        pad=pad,
        normalize="quantiles",
        relative="obs_joints",
        resize=8,
        tokenize=words,
        goal=Goal("obs_joints", "end"),
        mix="padded" if is_mixed else "alike",
    )
    data.normalizers[0].save(file := tmp_path / "normalizer.json")
    model = Spy(lambda call: data[[call]]["label_controls"])
    goal = {"joints": joints(0)[-1]}
    policy = ChunkPolicy(model, file, execute=1, task="lift it", tokenize=words, goal=goal)
    np.testing.assert_allclose(played(policy, 0), joints(0)[1:], atol=1e-4)
    assert {*keys, "goal_obs_joints", "mask_obs_joints"} - model.batches[0].keys() == {
        "label_controls"
    }
    for step, batch in enumerate(model.batches):
        torch.testing.assert_close(batch, {key: data[[step]][key] for key in batch})


def counting(call):
    """Each action says which call it is from, and which of its chunk it is."""
    return torch.tensor([[[call, place, 0.0] for place in range(4)]])


def test_part_of_each_chunk_is_executed(path):
    normalizer = WindowDataset(arm(path), keys=KEYS).normalizer
    actions = played(ChunkPolicy(Spy(counting), normalizer, execute=3))
    assert actions[:, :2].tolist() == [[*divmod(step, 3)] for step in range(9)]
    assert played(ChunkPolicy(Spy(counting), normalizer))[:, 1].tolist() == [0, 1] * 4 + [0]


def test_a_chunk_that_begins_in_the_past_is_executed_from_the_present(path):
    data = WindowDataset(arm(path), keys=KEYS | {"label_controls": range(-1, 3)})
    assert played(ChunkPolicy(Spy(counting), data.normalizer, execute=3))[:4, 1].tolist() == [
        1,
        2,
        3,
        1,
    ]


def test_overlapping_chunks_are_averaged(path):
    normalizer = WindowDataset(arm(path), keys=KEYS).normalizer
    actions = played(ChunkPolicy(Spy(counting), normalizer, average=True))
    assert actions[:6, 0].tolist() == [0, 0.5, 1, 1.5, 2.5, 3.5]


@pytest.fixture
def pendulum(path):
    demoreel.collect_episodes(gym.make("Pendulum-v1"), path, policy="random", max_steps=30, seed=0)
    return WindowDataset(path, keys={"obs": range(-1, 1), "label_controls": 6}, normalize="mean")


class Noisy(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout = nn.Dropout(0.5)

    def forward(self, batch, noise):
        return self.dropout(noise) + batch["obs"][:, :1, 2:]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_many_envs_play_the_episodes_that_one_does(pendulum, mode):
    policy, made = ChunkPolicy(model := Noisy(), pendulum.normalizer), {"max_episode_steps": 11}
    envs = gym.make_vec("Pendulum-v1", 3, vectorization_mode=mode, **made)
    alone = demoreel.evaluate(gym.make("Pendulum-v1", **made), policy, episodes=5)
    assert demoreel.evaluate(envs, policy, episodes=5) == alone
    assert len(set(alone.returns)) == 5
    assert model.dropout.training
    envs.close()


@pytest.mark.parametrize("count", [None, 2])
def test_in_dagger_it_plans_anew_after_the_expert_has_acted(pendulum, tmp_path, count):
    def places(batch):
        return torch.arange(6.0)[:, None].expand(len(batch["obs"]), 6, 1) / 10

    plain = WindowDataset(pendulum.stores[0], keys={"obs": 1, "label_controls": 6}).normalizer
    env = gym.make_vec("Pendulum-v1", count, "sync") if count else gym.make("Pendulum-v1")
    players = {"policy": ChunkPolicy(places, plain, execute=6), "expert": "random", "beta": 0.3}
    for episode in demoreel.collect_episodes(
        env, tmp_path / "dagger", mode="dagger", **players, episodes=2, max_steps=40, seed=0
    ):
        expected = [0]
        for source in episode["control_source"][:-1]:
            expected.append((expected[-1] + 1) % 6 if source == "agent" else 0)
        np.testing.assert_allclose(episode["policy_controls"][:, 0] * 10, expected, atol=1e-5)


def test_discrete_labels_and_nested_actions_reach_the_env(path, tmp_path):
    demoreel.collect_episodes(CatchEnv(), path, policy="expert")
    policy = ChunkPolicy(lambda _: torch.zeros(1, 1).long(), WindowDataset(path).normalizer)
    assert policy(CatchEnv().reset()[0]) == -1
    pairs = WindowDataset(path, keys={"obs": 1, "label_actions": 2}).normalizer
    averaged = ChunkPolicy(lambda _: torch.zeros(1, 2).long(), pairs, average=True)
    with pytest.raises(RolloutError, match="has no mean"):
        demoreel.evaluate(CatchEnv(), averaged)

    demoreel.collect_episodes(EchoEnv(), tmp_path / "echo", policy="expert", seed=0)
    echo = ChunkPolicy(
        lambda batch: {f"label_controls_{k}": batch[f"obs_{k}"] for k in ("level", "keys", "slot")},
        WindowDataset(tmp_path / "echo").normalizer,
    )
    assert demoreel.evaluate(EchoEnv(), echo, episodes=1).mean_return == 0


def test_minecrafts_controls_replay_the_experts_episode(path):
    env = gym.make("demoreel/Wood-v0")
    (episode,) = demoreel.collect_episodes(env, path, policy="expert", seed=0)
    data = WindowDataset(path, keys={"obs_rgb": 1, "label_controls": 8})
    policy = ChunkPolicy(Spy(lambda call: data[[4 * call]]["label_controls"]), data.normalizer)
    result = demoreel.evaluate(env, policy, episodes=1, seed=0)
    assert (result.successes, result.lengths) == ((True,), (len(episode),))


@pytest.mark.parametrize(
    ("dataset", "options", "said"),
    [
        ({"window": 4}, {}, "from later steps"),
        ({"keys": ["obs_joints"]}, {}, "A chunk is the labels"),
        ({"keys": KEYS | {"label_controls": [0, 2]}}, {}, "consecutive"),
        ({"keys": KEYS}, {"execute": 5}, "from 1 to 4"),
        ({"keys": KEYS | {"task": 1}, "tokenize": words}, {}, "same tokenize"),
        ({"keys": KEYS | {"task": 1}}, {}, "Give the policy a task"),
        ({"keys": KEYS, "goal": Goal("obs_front")}, {}, "as its goal"),
        ({"keys": KEYS | {"label_controls": 5}}, {}, r"with the shape \(1, 5, 3\)"),
    ],
)
def test_what_cannot_be_played_is_refused(path, dataset, options, said):
    normalizer = WindowDataset(arm(path), **dataset).normalizer
    with pytest.raises(InputError, match=said):
        played(ChunkPolicy(Spy(counting), normalizer, **options))


def test_an_env_with_other_observations_is_named(pendulum):
    with pytest.raises(RolloutError, match=r"obs with the shape \(3,\), but the env gives \(4,\)"):
        demoreel.evaluate(gym.make("CartPole-v1"), ChunkPolicy(Noisy(), pendulum.normalizer))
