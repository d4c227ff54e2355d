"""New labels and rewards, as commits."""

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Controls, Curator, InputError
from demoreel.dataset.writing import packing
from demoreel.sim import RewardResult
from envs import StampEnv, raising_policy, stamp_policy
from machine import run
from stores import assert_same, assert_sound, files_of, flip, forge

LABELS = ["expert_controls", "expert_actions", "expert_action_present", "subgoal"]


def played(path, env_id="demoreel/Wood-v0", **options):
    options = {"policy": "random", "seed": 2, "max_steps": 30} | options
    return demoreel.collect_episodes(gym.make(env_id), path, **options)[0]


def contrary(observation):
    return -stamp_policy(observation)


def doubled(episode):
    return episode["rewards"] * 2


@pytest.mark.parametrize(
    ("env_id", "frames"), [("demoreel/Wood-v0", "video"), ("demoreel/Diamond-v0", "none")]
)
def test_the_scripts_labels_are_those_that_dagger_would_have_recorded(path, env_id, frames):
    plain = played(path, env_id, frames=frames)
    dagger = played(path, env_id, mode="dagger", expert="expert", beta=0)
    assert demoreel.relabel(plain, expert="expert").relabelled == [plain.id]
    relabelled = demoreel.open(path)[plain.id]
    for name in (*LABELS, "label_actions", "executed_controls"):
        np.testing.assert_array_equal(relabelled[name], dagger[name], name)
    assert (relabelled.expert, relabelled.relabelled["expert"]["by"]) == (None, "expert")
    assert all(result.exact for result in demoreel.replay_episodes(path))


def test_a_policy_labels_stored_observations_in_one_commit_that_copies_no_frame(path):
    demoreel.collect_episodes(StampEnv(), path, policy=stamp_policy, seed=1, episodes=3)
    before = demoreel.open(path)
    result = demoreel.relabel(path, expert=contrary, reward=doubled)
    assert (len(result.relabelled), result.version) == (3, before.version + 1)
    for old, new in zip(before, assert_sound(path), strict=True):
        np.testing.assert_array_equal(new["label_controls"], -old["label_controls"])
        np.testing.assert_array_equal(new["rewards"], old["rewards"] * 2)
    assert len({file.stat().st_ino for file in path.glob("shards/*/arrays.zarr/*/c.*")}) == 3
    Curator(path).undo(result.version)
    assert_same(demoreel.open(path), before)


@pytest.mark.parametrize("as_given", ["controls", "vpt"])
def test_for_minecraft_it_gives_controls_or_an_action_of_the_stores_codec(path, as_given):
    codec, wanted = demoreel.action_codec("vpt"), Controls(move_z=1, yaw_delta=10)
    label = codec.encode(wanted.to_array()) if as_given == "vpt" else wanted
    played(path, action_codec="vpt")
    demoreel.relabel(path, expert=lambda observation: label)
    episode = demoreel.open(path)[0]
    # In a screen, the camera of an action stands for the cursor.
    turns = (episode["obs_ui_mode"][:-1] == 0) | (as_given == "controls")
    np.testing.assert_allclose(episode["label_controls"][:, 9], turns * 10, atol=1e-5)
    assert (episode["label_actions"] == codec.encode(wanted.to_array())).all()


def test_a_reward_function_of_the_envs_own_form_is_run_in_replay(path):
    def looking_down(previous, transition):
        pitch = float(transition.observation.pose[7])
        return RewardResult(pitch, {"pitch": pitch})

    before = played(path)
    demoreel.relabel(path, reward=looking_down)
    after = demoreel.open(path)[0]
    assert after["rewards"].tolist() == before["obs_pose"][1:, 7].tolist()
    assert after["reward_terms"][4] == {"pitch": after["rewards"][4]}
    (result,) = demoreel.replay_episodes(path)
    assert (result.exact, "rewards were not compared" in result.detail) == (True, True)


def test_one_trimmed_episode_of_a_packed_shard_changes_alone(stamped):
    curator = Curator(stamped)
    curator.trim(curator.store[1], 2, 5)
    demoreel.compact(stamped)
    demoreel.relabel(curator.store[1], reward=lambda episode: [7, 8, 9])
    first, second, third = assert_sound(stamped)
    assert second["rewards"].tolist() == [7, 8, 9]
    assert_same([first, third], curator.store[::2])


def test_a_compaction_meanwhile_costs_no_label(stamped, monkeypatch):
    real = packing.pack_sound

    def interrupted(*arguments):
        monkeypatch.setattr(packing, "pack_sound", real)
        demoreel.compact(stamped)
        return real(*arguments)

    before = demoreel.open(stamped)
    monkeypatch.setattr(packing, "pack_sound", interrupted)
    assert len(demoreel.relabel(stamped, reward=doubled).relabelled) == 3
    for old, new in zip(before, assert_sound(stamped), strict=True):
        np.testing.assert_array_equal(new["rewards"], old["rewards"] * 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "Give an expert, a reward function, or both"),
        ({"expert": "expert"}, "has no scripted expert"),
        ({"expert": raising_policy}, "no such layer"),
        ({"expert": lambda observation: [1, 2, 3]}, "unusable action at step 0"),
        ({"reward": lambda episode: np.zeros(5)}, "must give 6 finite numbers"),
        ({"reward": lambda episode: [np.nan] * 5}, "must give 5 finite numbers"),
        ({"reward": lambda episode: 1 / 0}, "ZeroDivisionError"),
        ({"reward": max}, "is indexed by column"),
        ({"reward": 3}, "reward is a function"),
    ],
)
def test_a_faulty_function_leaves_the_store_as_it_was(stamped, options, words):
    before = files_of(stamped)
    with pytest.raises((InputError, demoreel.RolloutError), match=words):
        demoreel.relabel(stamped, **options)
    assert files_of(stamped) == before


def test_the_command_names_the_episodes_that_it_cannot_label(stamped):
    store = demoreel.open(stamped)
    flip(stamped / f"shards/{store[0].id}/steps.parquet", 100)
    forge(stamped, 3, lambda commit: commit["add"][0]["episodes"][0]["env_args"].update(drift_at=2))
    done = run("relabel", stamped, "--expert", "random", "--import", "envs", status=1)
    assert f"Episode {store[0].id} is damaged" in done.stdout
    assert f"{store[1].id}: it diverged at step 2" in done.stdout
    assert [bool(episode.relabelled) for episode in demoreel.open(stamped)] == [False, False, True]
