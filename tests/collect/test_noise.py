import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import InputError
from lessons import CatchEnv, EchoEnv, stay_still
from machine import run


def test_a_box_gets_gaussian_noise_and_the_clean_action_is_the_label(path):
    played = demoreel.collect_episodes(
        gym.make("Pendulum-v1"), path, expert=lambda _: [0.5], noise=0.1, episodes=3, seed=0
    )
    executed = np.concatenate([episode["executed_controls"] for episode in played])
    assert (executed.mean(), executed.std()) == pytest.approx((0.5, 0.2), abs=0.02)
    for episode in played:
        assert (episode["label_controls"] == 0.5).all()
        assert set(episode["control_source"]) == {"expert"}
        assert episode.metadata == {"noise": 0.1}
    assert all(result.exact for result in demoreel.replay_episodes(path))


def test_a_choice_is_replaced_by_chance_and_a_seed_repeats_the_noise(path, tmp_path):
    first, again = (
        demoreel.collect_episodes(EchoEnv(), store, policy="expert", noise=0.4, episodes=8, seed=0)
        for store in (path, tmp_path / "again")
    )
    done, meant = (
        np.concatenate([episode[f"{stream}_controls_slot"] for episode in first])
        for stream in ("executed", "label")
    )
    assert np.mean(done != meant) == pytest.approx(0.4 * 3 / 4, abs=0.06)
    np.testing.assert_array_equal(first[0]["label_controls_level"], first[0]["obs_level"][:-1])
    np.testing.assert_array_equal(first[7]["actions_level"], again[7]["actions_level"])


def test_in_dagger_only_the_teachers_own_steps_are_disturbed(path):
    settings = {"rounds": 2, "episodes": 3, "eval_episodes": 1, "train": stay_still}
    demoreel.run_dagger(CatchEnv(), path, noise=lambda action, rng: 1, **settings)
    for episode in demoreel.open(path):
        by_expert = episode["control_source"] == "expert"
        assert episode["actions"].tolist() == by_expert.tolist()
        assert episode["label_mask"].all()
    assert -1 in np.concatenate([episode["label_controls"] for episode in demoreel.open(path)])


def test_minecrafts_noisy_expert_replays(path):
    words = ["--env", "demoreel/Wood-v0", "--policy", "expert", "--max-steps", 40, "--seed", 0]
    run("collect", path, *words, "--noise", 0.3)
    (episode,) = demoreel.open(path)
    assert 3 < (episode["executed_controls"] != episode["label_controls"]).any(1).sum() < 25
    assert demoreel.replay_episodes(path)[0].exact


@pytest.mark.parametrize(
    ("players", "said"),
    [({"policy": "random", "noise": 0.1}, "expert="), ({"policy": "expert", "noise": 2}, "0 to 1")],
)
def test_noise_is_for_an_expert(path, players, said):
    with pytest.raises(InputError, match=said):
        demoreel.collect_episodes(CatchEnv(), path, **players)
