"""Trimmed episodes and branches, which both replay through steps that they hide."""

import json

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Curator, InputError
from demoreel.sim.callbacks import CommandsCallback
from envs import StampEnv, stamp_policy
from machine import run
from stores import assert_sound, assert_stamped, forge, record


def wood(path, env_id="demoreel/Wood-v0", frames=None, steps=60, **parameters):
    options = {"policy": "expert", "seed": 3, "max_steps": steps, "frames": frames}
    return demoreel.collect_episodes(gym.make(env_id, **parameters), path, **options)[0]


def statuses(store):
    return [result.status for result in demoreel.replay_episodes(store)]


def test_a_trimmed_episode_replays_and_diverges_at_its_own_step(stamped):
    curator = Curator(stamped)
    curator.trim(curator.store[2], 2, 6)
    episode = curator.store[2]
    assert statuses([episode]) == ["exact"]
    (result,) = demoreel.replay_episodes(episode, env_args={"drift_at": 5})
    assert (result.step, result.field) == (3, "obs_state")
    assert episode[result.field][result.step][1] == 5
    assert demoreel.replay_actions(episode)[0].drift == {"obs_state": 0}


@pytest.mark.parametrize(
    "made",
    [
        {},
        {"frames": "video"},
        {"frames": "none"},
        {"env_id": "demoreel/Diamond-v0"},
        {"callbacks": [CommandsCallback(["/give @s dirt 5"])]},
    ],
)
def test_a_branch_begins_in_its_parents_state_and_replays_without_it(path, made):
    parent = wood(path, **made)
    env = demoreel.branch(parent, 40)
    one, two = demoreel.collect_episodes(env, path, policy="random", episodes=2, seed=0)
    assert (one.parent_id, one.parent_step, one.seed, len(one)) == (parent.id, 40, 3, 20)
    assert one["state_hash"][0] == two["state_hash"][0] == parent["state_hash"][40]
    assert len({episode["state_hash"][-1] for episode in (parent, one, two)}) == 3
    assert (one.policy, one.expert, set(one["control_source"])) == ("random", None, {"agent"})
    Curator(path).drop(parent)
    demoreel.find_garbage(path, keep_days=0).delete()
    assert statuses(path) == ["exact", "exact"]


def test_the_expert_finishes_what_a_policy_began(path):
    env = gym.make("demoreel/Wood-v0")
    (lost,) = demoreel.collect_episodes(env, path, policy="random", seed=1, max_steps=40)
    words = ["branch", path, lost.id, "--step", 30, "--policy", "expert", "--max-steps", 900]
    (saved,) = json.loads(run(*words, "--json").stdout)
    assert (lost.success, saved["success"], saved["max_steps"]) == (False, True, 930)
    assert statuses(path) == ["exact", "exact"]


def test_a_branch_of_a_trimmed_branch_counts_its_parents_steps_as_shown(path):
    parent = record(path, [4], length=30)[0]
    (curator := Curator(path)).tag(parent, "validation", "good")
    env = demoreel.branch(curator.store[0], 10)
    (child,) = demoreel.collect_episodes(env, path, policy=stamp_policy)
    curator.trim(child, 5)
    env = demoreel.branch(curator.store[1], 3)
    (last,) = demoreel.collect_episodes(env, path, policy=stamp_policy, max_steps=4)
    assert (last.parent_id, last.parent_step, last.tags) == (child.id, 18, ("validation",))
    assert last["obs_state"][:, 1].tolist() == [18, 19, 20, 21, 22]
    assert_stamped(last.untrimmed)
    assert statuses(assert_sound(path)) == ["exact"] * 3


def test_a_recorder_keeps_no_branch_that_has_no_step_of_its_own(stamped, tmp_path):
    env = demoreel.branch(demoreel.open(stamped)[2], 4)
    with demoreel.Recorder(env, tmp_path / "new", mode="human") as recorder:
        recorder.reset()
        seen, _ = recorder.reset()
        recorder.step(demoreel.Decision("human", human=stamp_policy(seen), seen_step=0))
    (episode,) = assert_sound(tmp_path / "new")
    assert (len(episode), episode["seen_step"].tolist()) == (1, [0])


def test_an_interrupted_episode_goes_on_from_its_end(path):
    with demoreel.Recorder(gym.make("tests/Stamp-v0"), path) as env:
        env.step(stamp_policy(env.reset(seed=0)[0]))
    env = demoreel.branch(demoreel.open(path)[0], 1)
    (rest,) = demoreel.collect_episodes(env, path, policy=stamp_policy)
    assert (len(rest), rest.end_reason) == (4, "terminated")


def test_an_env_that_is_not_registered_can_be_given(path):
    (parent,) = demoreel.collect_episodes(StampEnv(), path, policy=stamp_policy, seed=0)
    with pytest.raises(InputError, match="Only an episode that replays can branch"):
        demoreel.branch(parent, 2)
    seen, _ = demoreel.branch(parent, 2, env=StampEnv()).reset()
    np.testing.assert_array_equal(seen["rgb"], parent["obs_rgb"][2])


def test_a_wrong_step_or_a_parent_that_diverges_records_nothing(stamped):
    with pytest.raises(InputError, match="must be from 0 to 4, not 5"):
        demoreel.branch(demoreel.open(stamped)[0], 5)
    forge(stamped, 2, lambda commit: commit["add"][0]["episodes"][0]["env_args"].update(drift_at=2))
    env = demoreel.branch(demoreel.open(stamped)[0], 4)
    with pytest.raises(demoreel.RolloutError, match="diverged at step 2, in obs_state"):
        demoreel.collect_episodes(env, stamped, policy=stamp_policy)
    assert demoreel.open(stamped).version == 4


def test_a_branch_of_a_relabelled_episode_replays_through_its_wrappers(path):
    def wrapped():
        return gym.wrappers.ClipReward(gym.make("demoreel/Wood-v0"), -1, 1)

    demoreel.collect_episodes(wrapped(), path, policy="expert", seed=3, max_steps=30)
    demoreel.relabel(path, expert=lambda observation: demoreel.Controls(jump=True))
    env = demoreel.branch(demoreel.open(path)[0], 20, env=wrapped())
    demoreel.collect_episodes(env, path, policy="expert")
    assert [r.status for r in demoreel.replay_episodes(path, env=wrapped())] == ["exact"] * 2


def test_rounded_actions_are_judged_by_the_whole_attempt(stamped):
    (curator := Curator(stamped)).trim(curator.store[0], 1, 3)
    (result,) = demoreel.replay_actions(curator.store[0])
    assert (result.stored_success, result.success) == (True, True)
