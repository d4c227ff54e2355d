import gymnasium as gym
import numpy as np
import pytest
import safetensors.torch
import torch
from gymnasium import spaces

import demoreel
from demoreel import Controls, InputError
from envs import SampleEnv
from lessons import CatchEnv, EchoEnv


@pytest.fixture(autouse=True)
def one_thread():
    """Tests run side by side, and torch's threads wait for each other by spinning."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def trained(env, path, episodes=1, updates=3, policy="expert", **settings):
    demoreel.collect_episodes(env, path, policy=policy, episodes=episodes, seed=0)
    return demoreel.train_baseline(path, updates=updates, **settings)


def test_it_learns_from_pixels_what_random_play_cannot_do(path):
    env = CatchEnv()
    policy = trained(env, path, episodes=80, updates=200)
    assert demoreel.evaluate(env, "random", episodes=50).success_rate < 0.3
    assert demoreel.evaluate(env, policy, episodes=50).success_rate >= 0.9


def test_it_learns_each_kind_of_action_from_each_kind_of_vector(path):
    env = EchoEnv()
    policy = trained(env, path, episodes=10, updates=300)
    assert demoreel.evaluate(env, "random", episodes=2).mean_return < -1
    assert demoreel.evaluate(env, policy, episodes=2).mean_return > -0.05


def test_its_minecraft_head_has_the_shape_that_saved_checkpoints_have(path, tmp_path):
    env = gym.make("demoreel/Wood-v0", width=16, height=16, max_episode_steps=4)
    trained(env, path).save(file := tmp_path / "policy.safetensors")
    assert safetensors.torch.load_file(file)["outputs.0.logits.weight"].shape == (78, 256)


def test_it_learns_a_turn_that_the_stores_codec_rounds_to_none(path):
    env = gym.make("demoreel/Wood-v0", width=16, height=16, max_episode_steps=60)
    wanted = Controls(move_z=1, yaw_delta=1.5, hotbar_slot=8)
    policy = trained(env, path, updates=100, policy=lambda _: wanted)
    assert policy(env.reset(seed=0)[0]) == wanted
    assert policy.uncertainty < 0.1


def test_it_is_unsure_where_the_labels_disagree(path):
    policy = trained(CatchEnv(), path, episodes=200, updates=20, policy="random")
    policy(CatchEnv().reset(seed=999)[0])
    assert 0.4 < policy.uncertainty < 0.7


@pytest.mark.parametrize(
    "shape", [(3, 17, 40), (4, 20, 20, 3), (30, 16), (128, 128, 1), (3, 4), ()]
)
def test_it_takes_any_shape(path, shape):
    env = SampleEnv(spaces.Box(0, 255, shape, np.uint8), spaces.MultiDiscrete([[2, 3], [4, 5]]))
    policy = trained(env, path, policy="random")
    assert policy(env.reset(seed=0)[0]) in env.action_space


def test_it_plays_diamond_v0_with_its_own_actions(path):
    env = gym.make("demoreel/Diamond-v0", max_episode_steps=20)
    assert trained(env, path, updates=60, policy=lambda _: 12)(env.reset(seed=0)[0]) == 12


def test_a_checkpoint_is_the_same_policy_and_serves_as_one(path, tmp_path):
    env, checkpoint = CatchEnv(), tmp_path / "new" / "catch.safetensors"
    policy = trained(env, path, episodes=3)
    policy.save(checkpoint)
    assert demoreel.evaluate(env, checkpoint, episodes=5) == demoreel.evaluate(
        env, policy, episodes=5
    )
    (episode,) = demoreel.collect_episodes(env, path, policy=str(checkpoint))
    assert episode.policy == policy.policy_id
    with pytest.raises(InputError, match=r"trained for another env: here, obs is Box"):
        demoreel.evaluate(gym.make("CartPole-v1"), checkpoint)


def test_the_seed_decides_the_weights_and_torchs_own_generator_is_left_alone(path):
    first, before = trained(CatchEnv(), path), torch.get_rng_state()
    again, other = (demoreel.train_baseline(path, updates=3, seed=seed) for seed in (0, 1))
    assert first.policy_id == again.policy_id != other.policy_id
    assert torch.equal(before, torch.get_rng_state())


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def test_what_is_no_checkpoint_is_refused_and_runs_nothing(path, tmp_path):
    trained(CatchEnv(), path).save(good := tmp_path / "good.safetensors")
    torch.save(Trap(tmp_path / "ran"), tmp_path / "pickle")
    safetensors.torch.save_file({"w": torch.zeros(1)}, tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(good.read_bytes()[:-9])
    (tmp_path / "flipped").write_bytes(good.read_bytes()[:-9] + bytes(range(9)))
    (tmp_path / "newer").write_bytes(
        good.read_bytes().replace(b'"demoreel":"1"', b'"demoreel":"2"')
    )
    causes = {"foreign": "not a baseline", "flipped": "damaged", "newer": "newer demoreel"}
    for name, cause in (
        dict.fromkeys(("pickle", "cut", "store"), "cannot be loaded") | causes
    ).items():
        with pytest.raises(InputError, match=cause):
            demoreel.load_policy(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"keys": ["obs_rbg"]}, "obs_rbg"), ({"device": "tpu"}, "tpu"), ({"updates": 0}, "updates")],
)
def test_a_bad_setting_is_named(path, settings, named):
    with pytest.raises(InputError, match=named):
        trained(CatchEnv(), path, **settings)


def test_a_store_with_no_label_says_so(path):
    players = {"policy": "random", "expert": "expert", "ask": lambda _: False}
    demoreel.collect_episodes(CatchEnv(), path, mode="dagger", **players)
    with pytest.raises(InputError, match="has a label"):
        demoreel.train_baseline(path)


def test_a_checkpoint_is_refused_where_steps_are_longer(path, tmp_path):
    env = gym.make("demoreel/Survival-v0", frame_skip=1, max_episode_steps=3)
    trained(env, path).save(checkpoint := tmp_path / "quick.safetensors")
    with pytest.raises(InputError, match="frame_skip is 4, not 1"):
        demoreel.evaluate(gym.make("demoreel/Survival-v0"), checkpoint)
