"""A script stands in for the human here, and is named as one."""

import math
import types

import numpy as np
import pytest

import demoreel
from demoreel import collect_episodes
from demoreel.collect.human import Move, Verdict
from envs import StampEnv, stamp_policy
from machine import python
from stores import assert_sound

IDLE, PUSH, PROPOSAL = [0, 0], [1, 1], [0.5, 0.5]
TOUCH, HAND_BACK = Move(PUSH, True), Move(IDLE, False, hands_back=True)


class ScriptedHuman:
    """Follows one script, by step, for each attempt."""

    name = "a test's script"

    def __init__(self, *scripts, quiet_steps=2):
        self.scripts, self.quiet_steps = list(scripts), quiet_steps
        self.duties, self.verdicts = [], []

    def join(self, env, with_policy):
        self.with_policy = with_policy

    def show(self, observation, status):
        self.step = status.step

    def act(self, duty, action_mask, proposal):
        self.duties.append(duty)
        return self.scripts[0].get(self.step, Move(IDLE, False))

    def reconsider(self, verdict, envs_verdict):
        return verdict

    def finish(self, verdict):
        self.scripts.pop(0)
        self.verdicts.append(verdict)


class Unsure:
    def __call__(self, observation):
        self.uncertainty = np.float32(observation["state"][1] % 4 / 4)
        return PROPOSAL


def at_steps(*steps):
    return lambda observation: observation["state"][1] in steps


def dagger(path, policy=lambda _: PROPOSAL, **arguments):
    return collect_episodes(StampEnv(8), path, mode="dagger", policy=policy, **arguments)[0]


def sources(episode):
    return "".join(source[0] for source in episode["control_source"])


@pytest.mark.parametrize(
    ("script", "quiet_steps", "expected"),
    [
        ({}, 2, "aaaaaaaa"),
        ({2: TOUCH}, 2, "aahhhaaa"),
        ({1: TOUCH, 3: TOUCH}, 2, "ahhhhhaa"),
        ({2: TOUCH}, 0, "aahaaaaa"),
        ({1: TOUCH, 6: HAND_BACK}, math.inf, "ahhhhhaa"),
        ({1: Move(PUSH, True, hands_back=True)}, 2, "ahaaaaaa"),
    ],
)
def test_a_human_takes_over_by_touch_and_hands_back_by_key_or_quiet(
    path, script, quiet_steps, expected
):
    episode = dagger(path, human=ScriptedHuman(script, quiet_steps=quiet_steps))
    assert sources(episode) == expected
    by_human = episode["control_source"] == "human"
    last_touch = max((step for step, move in script.items() if move.touched), default=0)
    assert (episode["label_mask"] == by_human & (np.arange(8) <= last_touch)).all()
    assert (episode["policy_controls"] == 0.5).all()
    assert (episode["executed_controls"][~by_human] == 0.5).all()
    assert (episode["executed_controls"] == episode["human_controls"])[by_human].all()


def test_a_human_is_called_when_the_policy_asks(path):
    human = ScriptedHuman({1: TOUCH, 3: TOUCH}, quiet_steps=1)
    episode = dagger(path, human=human, ask=at_steps(1, 2, 3))
    assert human.duties[:6] == ["watch", "help", "play", "help", "play", "watch"]
    assert np.flatnonzero(episode["help_asked"]).tolist() == [1, 2, 3]
    assert sources(episode) == "ahhhhaaa"


def test_a_human_who_declines_is_left_alone_until_the_policy_asks_anew(path):
    human = ScriptedHuman({1: HAND_BACK, 5: HAND_BACK})
    episode = dagger(path, human=human, ask=at_steps(1, 2, 3, 5))
    assert [step for step, duty in enumerate(human.duties) if duty == "help"] == [1, 5]
    assert sources(episode) == "aaaaaaaa"
    assert episode["help_asked"].sum() == 4


@pytest.mark.parametrize("ask", [0.25, at_steps(2, 3, 6, 7)])
def test_an_expert_acts_and_labels_only_where_it_is_asked(path, ask):
    episode = dagger(path, Unsure(), expert=stamp_policy, ask=ask)
    assert sources(episode) == "aaeeaaee"
    assert episode["help_asked"].tolist() == [False, False, True, True] * 2
    assert (episode["label_mask"] == episode["help_asked"]).all()
    assert (episode["policy_controls"] == 0.5).all()
    assert episode.beta is None


def test_with_a_beta_too_the_expert_labels_every_step(path):
    episode = dagger(path, Unsure(), expert=stamp_policy, ask=0.5, beta=0)
    assert sources(episode) == "aaaeaaae"
    assert episode["label_mask"].all()


def test_the_function_sees_what_the_env_gave_though_the_policy_changes_it(path):
    def policy(observation):
        observation["state"] *= 0
        return PROPOSAL

    assert sources(dagger(path, policy, expert="random", ask=at_steps(3))) == "aaaeaaaa"


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (0.5, "must set its `uncertainty`.*it is None"),
        (lambda observation: observation["nothing"], "asks for help raised KeyError"),
        (lambda observation: observation["rgb"], "asks for help raised ValueError"),
    ],
)
def test_asking_that_fails_names_the_cause(path, ask, message):
    with pytest.raises(demoreel.RolloutError, match=message):
        dagger(path, expert="random", ask=ask)


def test_a_human_judges_discards_and_moves_on(path):
    human = ScriptedHuman(
        {3: Verdict(keep=False)},
        {2: Verdict(True, True)},
        {0: Verdict(True, True)},
        {1: Verdict(True, False)},
        {4: Verdict(True)},
        {},
    )
    episodes = collect_episodes(StampEnv(6), path, mode="human", human=human, episodes=4, seed=0)
    assert [(e.seed, len(e), e.end_reason, e.success) for e in episodes] == [
        (0, 2, "truncated", True),
        (1, 1, "truncated", False),
        (2, 4, "truncated", None),
        (3, 6, "terminated", True),
    ]
    assert [verdict.keep for verdict in human.verdicts] == [False, True, False, True, True, True]
    assert list(demoreel.open(path)) == episodes
    assert demoreel.check(path).ok
    assert not list((path / "journal").iterdir())
    assert all(result.exact for result in demoreel.replay_episodes(path, env=StampEnv(6)))


def test_what_was_seen_and_pointed_at_survives_converting(path, tmp_path):
    goal = types.MappingProxyType({"x": 0.5, "mask": np.eye(3, dtype=bool)})
    human = ScriptedHuman({1: Move(PUSH, True, seen_step=0, goal=goal)})
    collect_episodes(StampEnv(3), path, mode="human", human=human)
    demoreel.convert(path, tmp_path / "copy")
    (episode,) = demoreel.open(tmp_path / "copy")
    assert episode["seen_step"].tolist() == [-1, 0, -1]
    assert [found is None for found in episode["goal"]] == [True, False, True]
    np.testing.assert_array_equal(episode["goal"][1]["mask"], goal["mask"], strict=True)


def test_shards_and_journals_without_the_notes_still_read(path):
    older_writer = """
import os, sys
from demoreel.schemas import spec
spec.STEP_NOTES = ()
import demoreel
from envs import StampEnv, stamp_policy
demoreel.collect_episodes(StampEnv(), sys.argv[1], policy=stamp_policy, seed=0)
env = demoreel.Recorder(StampEnv(), sys.argv[1])
env.step(stamp_policy(env.reset(seed=1)[0]))
os._exit(0)
"""
    python(older_writer, path)
    assert len(demoreel.recover(path).episodes) == 1
    assert [len(episode) for episode in assert_sound(path)] == [5, 1]
    for episode in demoreel.open(path):
        assert not episode["help_asked"].any()
        assert (set(episode["seen_step"]), set(episode["goal"])) == ({-1}, {None})
