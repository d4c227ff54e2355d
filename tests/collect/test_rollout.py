import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import collect_episodes
from envs import SampleEnv, StampEnv, nan_policy, raising_policy, stamp_policy
from stores import assert_sound


def test_episode_i_has_seed_s_plus_i(path):
    episodes = collect_episodes(
        StampEnv(), path, policy=stamp_policy, episodes=3, seed=0, max_steps=6
    )
    assert episodes == list(assert_sound(path))
    assert [(e.seed, len(e), e.end_reason, e.policy) for e in episodes] == [
        (0, 5, "terminated", "stamp_policy"),
        (1, 6, "terminated", "stamp_policy"),
        (2, 6, "truncated", "stamp_policy"),
    ]


def test_a_script_is_recorded_as_an_expert_and_never_as_a_human(path):
    (episode,) = collect_episodes(gym.make("demoreel/Wood-v0"), path, policy="expert", seed=0)
    assert set(episode["control_source"]) == {"expert"}
    assert np.isnan(episode["human_controls"]).all()
    np.testing.assert_array_equal(episode["label_controls"], episode["executed_controls"])
    assert (episode.task, episode.ticks_per_step, episode.success) == (
        "Collect three logs.",
        1,
        True,
    )


@pytest.mark.parametrize("beta", [0, 0.3, 1])
def test_dagger_labels_every_step_and_mixes_by_beta(path, beta):
    players = {"policy": lambda _: [0.5, 0.5], "expert": stamp_policy}
    first, again = (
        collect_episodes(StampEnv(400), path, mode="dagger", beta=beta, round=2, seed=1, **players)[
            0
        ]
        for _ in range(2)
    )
    by_expert = first["control_source"] == "expert"
    assert by_expert.mean() == pytest.approx(beta, abs=0.06 if 0 < beta < 1 else 0)
    assert (first["control_source"] == again["control_source"]).all()
    assert (first["policy_controls"] == 0.5).all()
    mixed = np.where(by_expert[:, None], first["expert_controls"], 0.5)
    np.testing.assert_array_equal(first["executed_controls"], mixed)
    np.testing.assert_array_equal(first["label_controls"], first["expert_controls"])
    assert (first.mode, first.beta, first.round) == ("dagger", beta, 2)


def test_a_policy_that_reuses_its_buffer_cannot_change_the_label(path):
    buffer = np.zeros(2, np.float32)

    def filling(value):
        return lambda _: buffer.fill(value) or buffer

    (episode,) = collect_episodes(
        StampEnv(), path, mode="dagger", policy=filling(1), expert=filling(-1)
    )
    assert (episode["expert_controls"] == -1).all()


def test_a_policy_is_reset_before_each_episode(path):
    class Recurrent:
        def reset(self):
            self.steps = 0

        def __call__(self, observation):
            self.steps += 1
            return self.steps - 1

    episodes = collect_episodes(SampleEnv(), path, policy=Recurrent(), episodes=2)
    assert [episode["actions"].tolist() for episode in episodes] == [[0, 1, 2]] * 2


@pytest.mark.parametrize(
    ("env", "policy", "message"),
    [
        (StampEnv(), raising_policy, r"policy raised KeyError: 'no such layer' \(envs.py, line"),
        (StampEnv(), nan_policy, "policy gave an unusable action.*must be finite"),
        (StampEnv(crash_at=3), stamp_policy, "env raised ZeroDivisionError"),
    ],
)
def test_a_failure_names_the_culprit_and_keeps_the_steps(stamped, env, policy, message):
    with pytest.raises(demoreel.RolloutError, match=f"{message}.*step 3.*seed 4"):
        collect_episodes(env, stamped, policy=policy, seed=4)
    *_, last = store = assert_sound(stamped)
    assert (len(store), len(last), last.end_reason) == (4, 3, "error")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "takes one policy"),
        ({"policy": "expert"}, "no scripted expert"),
        ({"policy": "randm"}, "Did you mean 'random'"),
        ({"policy": "nowhere:act"}, "no module 'nowhere'"),
        ({"policy": "envs:stamp_polcy"}, "Did you mean 'stamp_policy'"),
        ({"policy": 3}, "must be callable"),
        ({"policy": "random", "episodes": 0}, "1 or more"),
        ({"policy": "random", "seed": -1}, "A seed is"),
        ({"mode": "dagger", "policy": "random", "expert": "random", "beta": 2}, "probability"),
        ({"policy": "random", "ask": 0.5}, "Only in the dagger mode"),
        *(
            ({"mode": "dagger", "policy": "random", "expert": "random", "ask": ask}, "threshold")
            for ask in (1.5, True, "often", float("nan"))
        ),
        ({"mode": "human", "human": "Ada"}, "must be a demoreel.PlayPage"),
    ],
)
def test_bad_arguments_make_no_store(path, arguments, message):
    with pytest.raises(demoreel.InputError, match=message):
        collect_episodes(StampEnv(), path, **arguments)
    assert not path.exists()


def test_an_expert_that_changes_the_observation_leaves_the_policy_its_own(path):
    def expert(observation):
        observation["state"] *= 0
        return [0, 0]

    collect_episodes(StampEnv(), path, mode="dagger", policy=stamp_policy, expert=expert, beta=0)
    assert_sound(path)


def test_two_files_of_one_name_are_two_modules(path, tmp_path):
    for value, role in enumerate(("policy", "expert")):
        (tmp_path / role).mkdir()
        (tmp_path / role / "code.py").write_text(f"class model: act = lambda _: {value}")
    players = {role: f"{tmp_path}/{role}/code.py:model.act" for role in ("policy", "expert")}
    (episode,) = collect_episodes(SampleEnv(), path, mode="dagger", **players)
    assert (episode["policy_actions"][0], episode["expert_actions"][0]) == (0, 1)
