"""Whose controls are the label at each step."""

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import Controls, Decision, InputError
from demoreel.schemas import Declaration
from envs import SampleEnv, StampEnv, stamp_policy
from stores import forge

PIXEL = 0.15
HANDS = {
    "W": Controls(move_z=1),
    "T": Controls(yaw_delta=20 * PIXEL),
    "C": Controls(cursor_x_delta=0.05),
    "n": Controls(pitch_delta=3 * PIXEL),
    "c": Controls(cursor_y_delta=0.002),
    ".": Controls(),
}


def labels_of(episode):
    return "".join("L" if is_label else "-" for is_label in episode["label_mask"])


def recorded(path, env, steps, **facts):
    with demoreel.Recorder(env, path, **facts) as recorder:
        recorder.reset(seed=0)
        for step in steps:
            recorder.step(step)
    return demoreel.open(path)[-1]


def in_minecraft(path, play, mode="dagger"):
    """`play` has a letter for each step: "p" is the policy's, and the others are a person's."""
    policy = Controls(jump=True)
    steps = [
        Decision("agent", policy) if hand == "p" else Decision("human", policy, HANDS[hand])
        for hand in play
    ]
    return recorded(path, gym.make("demoreel/Wood-v0", width=16, height=16), steps, mode=mode)


@pytest.mark.parametrize(
    ("play", "labels"),
    [
        ("pWW....p", "-LL-----"),
        ("pW..T..p", "-LLLL---"),  # A pause within a correction is meant.
        ("pW..", "-L--"),
        ("WW..pC.p", "LL---L--"),
        ("pn...pc.p", "---------"),
        ("pW..n..p", "-L------"),
        ("pTnn...p", "-LLL----"),  # The slow end of a turn is no nudge.
        ("pnnnn..p", "-LLLL---"),  # Nor is slow motion that goes on.
    ],
)
def test_the_steps_after_a_person_lets_go_are_no_labels(path, play, labels):
    episode = in_minecraft(path, play)
    assert labels_of(episode) == labels
    assert (episode["label_actions"][~episode["label_mask"]] == -1).all()
    assert np.isnan(episode["label_controls"][~episode["label_mask"]]).all()
    rows = [episode.array("label_mask", at, at + 1)[0] for at in range(len(play))]
    assert rows == episode["label_mask"].tolist()


def test_a_person_who_plays_alone_means_every_step(path):
    assert labels_of(in_minecraft(path, "n.W..", mode="human")) == "LLLLL"


def test_a_trim_changes_no_label(path):
    episode = in_minecraft(path, "pW..T..pW.")
    demoreel.Curator(path).trim(episode, 2, 4)
    assert labels_of(demoreel.open(path)[0]) == "LL"


def test_an_experts_label_takes_the_place_of_a_quiet_step(path):
    in_minecraft(path, "pW..p")
    demoreel.relabel(path, expert=lambda observation: Controls(attack=True))
    assert demoreel.open(path)[0]["label_controls"][:, 5].tolist() == [1, 0, 1, 1, 1]


def env_of(space, **declared):
    env = type("Endless", (SampleEnv,), {"step": lambda self, action: (0, 0.0, False, False, {})})
    env.declaration = Declaration(**declared)
    return env(action_space=space)


BOX = gym.spaces.Box(-1, 1, (2,))
ARM = env_of(BOX, action_names=["eef_x", "gripper"])
NAMED = env_of(gym.spaces.Discrete(2), action_names=["fire", "noop"])


@pytest.mark.parametrize(
    ("env", "actions", "noted", "labels"),
    [
        (env_of(gym.spaces.Discrete(2)), [1, 0, 0], [{}] * 3, "LLL"),
        (env_of(gym.spaces.Discrete(2)), [1, 1, 1], [{"touched": n < 1} for n in range(3)], "L--"),
        (NAMED, [0, 1, 1], [{}] * 3, "L--"),
        (NAMED, [0, 1, 1], [{"touched": True}] * 3, "LLL"),
        (env_of(BOX), [[1, 0], [0, 0], [0, 0]], [{}] * 3, "LLL"),
        # As the play page stored them in format 1.
        (env_of(BOX), [[1, 0], [0, 0], [0, 0]], [{"seen_step": 0}] * 3, "L--"),
        (ARM, [[1, -1], [0, 1], [0, 1]], [{"seen_step": 0}] * 3, "LL-"),
    ],
)
def test_in_other_envs_only_a_step_that_is_known_to_be_quiet_is_masked(
    path, env, actions, noted, labels
):
    steps = [Decision("human", human=a, **more) for a, more in zip(actions, noted, strict=True)]
    episode = recorded(path, env, [*steps, Decision("agent", actions[0])], mode="dagger")
    assert labels_of(episode) == labels + "-"
    demoreel.convert(path, path.with_name("copy"))
    assert labels_of(demoreel.open(path.with_name("copy"))[0]) == labels + "-"


LEARNER, HELP = [0.5, 0.5], [-1.0, 1.0]


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(
    "helped",
    [
        Decision("human", LEARNER, human=HELP),
        Decision("expert", expert=HELP),
        Decision("agent", LEARNER, expert=HELP),
    ],
)
def test_with_no_mode_a_policy_that_has_had_help_is_a_learner(path, bare, helped):
    alone = LEARNER if bare else Decision("agent", LEARNER)
    with demoreel.Recorder(StampEnv(3), path) as env:
        for steps in ([alone, helped, alone], [alone] * 3):
            env.reset(seed=0)
            for step in steps:
                env.step(step)
    found = [(episode.mode, labels_of(episode)) for episode in demoreel.open(path)]
    assert found == [("dagger", "-L-"), ("dagger", "---")]


@pytest.mark.parametrize(
    ("facts", "labels"),
    [({}, "LL"), ({"policy": "net"}, "LL"), ({"policy": "net", "human": "a script"}, "--")],
)
def test_a_policy_alone_is_the_label_unless_a_teacher_is_named_too(path, facts, labels):
    assert labels_of(recorded(path, StampEnv(), [LEARNER] * 2, **facts)) == labels


def test_a_takeover_that_was_stored_in_the_agent_mode_masks_the_learner_too(path):
    recorded(path, StampEnv(), [LEARNER, Decision("human", human=HELP)])
    forge(path, 2, lambda commit: commit["add"][0]["episodes"][0].update(mode="agent"))
    episode = demoreel.open(path)[0]
    assert (episode.mode, labels_of(episode)) == ("agent", "-L")


def test_a_branch_is_judged_by_its_own_steps(path):
    env = gym.make("tests/Stamp-v0")
    (parent,) = demoreel.collect_episodes(env, path, expert=stamp_policy, seed=0)
    (child,) = demoreel.collect_episodes(demoreel.branch(parent, 2), path, policy=stamp_policy)
    assert (child.mode, labels_of(child)) == ("agent", "LLL")


def teach(label):
    return lambda observation: [label, label]


def trimmed_and_taught(path):
    options = {"mode": "dagger", "policy": "random", "expert": teach(0.0), "seed": 0}
    (episode,) = demoreel.collect_episodes(StampEnv(6), path, **options)
    curator = demoreel.Curator(path)
    curator.trim(episode, 2, 4)
    return curator, episode.id


@pytest.mark.parametrize("how", ["undo", "restore"])
def test_a_relabelling_cannot_come_back_over_steps_that_it_never_reached(path, how):
    curator, key = trimmed_and_taught(path)
    relabelled = demoreel.relabel(path, expert=teach(1.0)).version
    undone = curator.undo(relabelled)
    curator.untrim(key)
    if how == "undo":
        with pytest.raises(InputError, match="would show old ones"):
            curator.undo(undone)
    else:
        curator.restore(relabelled)
    assert len(np.unique(demoreel.open(path)[0]["label_controls"])) == 1


def test_steps_that_are_shown_while_an_episode_is_relabelled_get_labels_too(path):
    curator, key = trimmed_and_taught(path)

    def meanwhile(observation):
        curator.untrim(key)
        return [1.0, 1.0]

    assert demoreel.relabel(path, expert=meanwhile).relabelled == [key]
    assert demoreel.open(path)[0]["label_controls"].tolist() == [[1, 1]] * 6


def test_old_labels_that_a_store_already_shows_beside_new_ones_are_masked(path):
    trimmed_and_taught(path)
    version = demoreel.relabel(path, expert=teach(1.0)).version
    forge(
        path, version, lambda commit: commit["edits"][0].update(offset=0, length=6, trimmed_end=0)
    )
    assert labels_of(demoreel.open(path)[0]) == "--LL--"
    assert demoreel.Curator(path).tag(demoreel.open(path), "still editable")


@pytest.mark.parametrize("reward", [None, lambda episode: np.ones(len(episode))])
def test_relabelling_says_that_a_humans_labels_stay(path, reward):
    episode = recorded(path, StampEnv(), [HELP] * 3, mode="human")
    result = demoreel.relabel(path, expert=teach(0.0), reward=reward)
    assert result.relabelled == [episode.id] * bool(reward)
    assert [line.startswith(f"{episode.id}: a human has") for line in result.skipped] == [True]
    assert list(demoreel.open(path)[0].relabelled) == ["rewards"] * bool(reward)
