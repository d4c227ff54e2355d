import sys

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import demoreel
from demoreel import collect_episodes, replay_episodes
from demoreel.sim import RewardResult
from demoreel.sim.minecraft.world.backend import WorldBackend
from demoreel.sim.minecraft.world.world import RULES_VERSION
from envs import StampEnv
from stores import flip, forge


def change_record(path, **facts):
    forge(path, 2, lambda commit: commit["add"][0]["episodes"][0].update(facts))


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1", "Blackjack-v1", "FrozenLake-v1"])
def test_gymnasium_envs_replay(path, env_id):
    collect_episodes(gym.make(env_id), path, policy="random", episodes=3, max_steps=30)
    assert [result.status for result in replay_episodes(path)] == ["exact"] * 3


def test_the_first_step_and_field_that_differ_are_named(stamped):
    results = replay_episodes(stamped, env_args={"drift_at": 6})
    assert [(r.status, r.step, r.field) for r in results] == [
        ("exact", None, None),
        *[("diverged", 6, "obs_state")] * 2,
    ]
    assert "at [1], stored 6.0, replayed 6.5" in results[1].detail


@pytest.mark.parametrize(
    ("env", "step", "field"),
    [
        (gym.wrappers.TransformReward(StampEnv(), lambda reward: reward * 2), 1, "rewards"),
        (StampEnv(length=3), 2, "terminated"),
        (gym.wrappers.TimeLimit(StampEnv(), 2), 1, "truncated"),
        (StampEnv(crash_at=4), 4, None),
    ],
)
def test_rewards_and_endings_are_compared(stamped, env, step, field):
    result = replay_episodes(stamped, env=env)[0]
    assert (result.status, result.step, result.field) == ("diverged", step, field)


def test_a_change_that_cannot_be_seen_is_caught_by_the_state_hash(path, monkeypatch):
    collect_episodes(gym.make("demoreel/Wood-v0"), path, policy="expert", max_steps=9)
    real = WorldBackend.step

    def step(self, *args, **kwargs):
        if self.world.game.tick == 4:
            self.world.terrain[1, 1, 1] = 0
        return real(self, *args, **kwargs)

    monkeypatch.setattr(WorldBackend, "step", step)
    monkeypatch.setattr(WorldBackend, "rules_version", "next")
    (result,) = replay_episodes(path)
    assert (result.step, result.field) == (5, "state_hash")
    needs = f"the episode needs rules {RULES_VERSION}, and these are next"
    assert result.rules_changed
    assert needs in result.detail
    assert needs in demoreel.render(path, path.with_name("drawn")).skipped[0]
    with pytest.raises(demoreel.InputError, match=needs):
        demoreel.branch(demoreel.open(path)[0], 8).reset()
    assert demoreel.check(path).ok


def test_damage_is_told_from_divergence(stamped):
    flip(stamped / "shards" / demoreel.open(stamped)[1].id / "steps.parquet", 9)
    assert [result.status for result in replay_episodes(stamped)] == ["exact", "damaged", "exact"]


def test_a_wrapped_env_must_be_given(path):
    def wrapped():
        return gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: -reward)

    collect_episodes(wrapped(), path, policy="random")
    assert "recorded through TransformReward" in replay_episodes(path)[0].detail
    assert replay_episodes(path, env=wrapped())[0].exact


def test_all_but_the_rewards_replay_without_the_users_reward_function(path):
    arguments = {"reward_function": lambda *_: RewardResult(5.0, {})}
    collect_episodes(gym.make("demoreel/Wood-v0", **arguments), path, policy="random", max_steps=4)
    (result,) = replay_episodes(path)
    assert result.exact
    assert "rewards were not compared" in result.detail
    assert replay_episodes(path, env_args=arguments)[0].detail is None


def test_nothing_that_a_store_names_is_imported(stamped, tmp_path, monkeypatch):
    (tmp_path / "planted.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    change_record(stamped, env_id="planted:CartPole-v1")
    result = replay_episodes(stamped)[0]
    assert result.status == "not replayable"
    assert "--import" in result.detail
    assert "planted" not in sys.modules


@pytest.mark.parametrize("value", ["/some/file", ["model.xml"], {"a": "package:thing"}])
def test_an_argument_that_may_name_a_file_must_come_from_the_user(stamped, value):
    change_record(stamped, env_args={"label": value})
    assert "--env-arg label=" in replay_episodes(stamped)[0].detail
    assert replay_episodes(stamped, env_args={"label": value})[0].exact


def test_a_wrapper_that_edits_actions_gets_actions_and_is_not_needed(path):
    class NoJumping(gym.Wrapper):
        def step(self, action):
            return self.env.step(action * (np.arange(15) != 2))

    env = NoJumping(gym.make("demoreel/Wood-v0"))
    collect_episodes(env, path, policy="random", max_steps=20)
    assert replay_episodes(path, env=env)[0].exact
    assert replay_episodes(path)[0].exact


@pytest.mark.parametrize(
    ("tolerance", "status"), [(None, "diverged"), (0.4, "diverged"), (0.5, "within tolerance")]
)
def test_a_tolerance_allows_so_much_and_the_error_is_given(stamped, tolerance, status):
    first, second, _ = replay_episodes(stamped, env_args={"drift_at": 6}, tolerance=tolerance)
    assert (first.status, second.status) == ("exact", status)
    assert (second.step, second.field, second.error) == (6, "obs_state", 0.5)


def test_no_tolerance_covers_another_ending(stamped):
    assert replay_episodes(stamped, env=StampEnv(length=3), tolerance=9)[0].status == "diverged"


def test_a_divergence_is_pictured(path, tmp_path):
    collect_episodes(gym.make("demoreel/Wood-v0"), path, policy="expert", seed=0)
    (result,) = replay_episodes(path, env_args={"break_speed": 2}, pictures=tmp_path / "new")
    pixels = np.array(Image.open(result.picture))
    stored = demoreel.open(path)[0]["obs_rgb"][result.step]
    np.testing.assert_array_equal(pixels[26:282:4, 8:264:4], stored)
    assert not result.rules_changed


@pytest.mark.parametrize(("codec", "frames"), [("lossless", False), ("video", True)])
def test_the_state_hash_stands_for_frames_that_are_not_compared(path, monkeypatch, codec, frames):
    collect_episodes(gym.make("demoreel/Wood-v0"), path, policy="expert", frames=codec)
    monkeypatch.setattr(WorldBackend, "draw", lambda *_: pytest.fail("It drew."))
    assert [result.status for result in replay_episodes(path, frames=frames)] == ["exact"]
    (result,) = replay_episodes(path, frames=frames, env_args={"break_speed": 2})
    assert (result.status, result.field) == ("diverged", "state_hash")


def test_workers_give_the_same_results_for_an_env_registered_only_here(path):
    gym.register("tests/Local-v0", lambda **arguments: StampEnv(**arguments))
    collect_episodes(gym.make("tests/Local-v0"), path, policy="random", episodes=5, seed=0)
    alone, together = (replay_episodes(path, env_args={"drift_at": 6}, workers=n) for n in (1, 2))
    assert alone == together
    assert {result.status for result in together} == {"exact", "diverged"}
