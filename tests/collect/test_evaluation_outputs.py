import json
from functools import partial

import av
import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import InputError, RolloutError
from demoreel.collect import Evaluation
from lessons import STEPS, CatchEnv
from machine import run


def catchers(count):
    return gym.vector.SyncVectorEnv([CatchEnv] * count)


def test_it_is_the_same_with_a_store_many_envs_or_workers(path):
    settings = {"episodes": 7, "max_steps": 9}
    alone = demoreel.evaluate(CatchEnv(), "random", **settings)
    assert demoreel.evaluate(catchers(3), "random", store=path, **settings) == alone
    assert (
        demoreel.evaluate(
            partial(gym.vector.SyncVectorEnv, [CatchEnv] * 2), "random", workers=2, **settings
        )
        == alone
    )
    kept = sorted(demoreel.open(path), key=lambda episode: episode.seed)
    assert alone.best_rewards == tuple(episode["rewards"].max() for episode in kept)
    assert 0 < alone.mean_best_reward < 1
    assert alone.lengths == (9,) * 7


def test_it_resumes_and_counts_what_a_curator_has_dropped(path):
    calls = []

    def policy(observation):
        calls.append(observation)
        return 1 // (len(calls) != 3 * STEPS + 5)

    with pytest.raises(RolloutError):
        demoreel.evaluate(CatchEnv(), policy, episodes=6, store=path)
    demoreel.Curator(path).drop(demoreel.open(path)[0].id)
    resumed = demoreel.evaluate(CatchEnv(), policy, episodes=6, store=path, resume=True)
    assert len(calls) == 6 * STEPS + 5
    assert resumed == demoreel.evaluate(CatchEnv(), policy, episodes=6)
    with pytest.raises(InputError, match="Give a store"):
        demoreel.evaluate(CatchEnv(), policy, resume=True)


def frames_in(file):
    with av.open(file) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def test_each_episode_gets_a_video_of_its_own_pictures(path, tmp_path):
    folder = tmp_path / "videos"
    demoreel.evaluate(catchers(2), "expert", episodes=3, seed=0, store=path, videos=folder)
    assert len(list(folder.iterdir())) == 3
    for episode in demoreel.open(path):
        frames = np.array(frames_in(folder / f"seed-{episode.seed}-success.mp4"))[:, 8::16, 8::16]
        assert abs(frames.astype(int) - episode["obs"]).mean() < 5


def test_an_env_with_no_camera_is_filmed_as_it_renders(tmp_path):
    with pytest.raises(InputError, match="render_mode"):
        demoreel.evaluate(gym.make("CartPole-v1"), "random", videos=tmp_path)
    env = gym.make("CartPole-v1", render_mode="rgb_array")
    result = demoreel.evaluate(env, "random", episodes=1, seed=4, videos=tmp_path)
    assert np.shape(frames_in(tmp_path / "seed-4.mp4")) == (result.lengths[0] + 1, 400, 600, 3)


def evaluation(returns, successes):
    return Evaluation(0, tuple(returns), (1,) * len(returns), tuple(map(bool, successes)))


def test_a_comparison_is_paired_so_the_seeds_luck_cancels():
    luck = np.arange(50.0)
    found = evaluation(luck + 1, luck > 9).compare(evaluation(luck, luck > 19))
    assert (found.mean_return, found.mean_best_reward) == ((1, 1, 1), None)
    assert found.success_rate == pytest.approx((0.2, 0.0727, 0.3120), abs=1e-4)
    with pytest.raises(InputError, match="same seeds"):
        evaluation(luck, luck).compare(evaluation(luck[1:], luck[1:]))


def test_the_interval_on_success_covers_the_truth_95_times_in_100():
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        ease = rng.random(20)
        ours, theirs = (evaluation(ease, rng.random(20) < ease * skill) for skill in (1, 0.6))
        _, low, high = ours.compare(theirs).success_rate
        covered.append(low <= 0.2 <= high)
    assert 0.94 <= np.mean(covered) <= 0.985


def test_the_command_compares_two_policies_over_many_envs(path):
    words = ["eval", "expert", "--against", "random", "--env", "lessons:tests/Catch-v0"]
    words += ["--episodes", 20, "--num-envs", 4]
    facts = json.loads(run(*words, "--store", path, "--json").stdout)
    gain = facts["difference"]["success_rate"]
    assert gain["mean"] == pytest.approx(1 - facts["against"]["success_rate"])
    assert (facts["mean_best_reward"], len(demoreel.open(path))) == (1, 40)
    assert f"Success      +{gain['mean'] * 100:.0f} points (+" in run(*words).stdout


class Achieving(gym.Wrapper):
    """Its achievements follow from the seed: one is a flag, and one a count, as in crafter."""

    def reset(self, *, seed=None, options=None):
        self._seed = seed
        return super().reset(seed=seed, options=options)

    def step(self, action):
        *result, info = super().step(action)
        reached = {"even": self._seed % 2 == 0, "count": np.int64(self._seed), "text": "none"}
        return *result, info | {"achievements": reached}


@pytest.mark.parametrize("stored", [False, True])
def test_each_achievement_has_its_rate(stored, path):
    env, store = Achieving(CatchEnv()), path if stored else None
    result = demoreel.evaluate(env, "random", episodes=4, seed=0, store=store)
    assert result.achievements["even"] == (True, False, True, False)
    assert result.achievement_rates == {"even": 0.5, "count": 0.75}
    assert demoreel.evaluate(CatchEnv(), "random", episodes=1).achievement_rates == {}


def test_the_command_lists_the_achievements():
    said = run("eval", "expert", "--env=demoreel/Diamond-v0", "--episodes=1", "--max-steps=150")
    assert "100% reached log\n" in said.stdout
    assert "  0% reached diamond\n" in said.stdout
