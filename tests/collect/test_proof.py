import json
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import InputError, RolloutError, prove
from demoreel.collect import Evaluation, Proof
from demoreel.collect.proof.results import Trial
from machine import run


def balance(observation):
    return int(observation[2] + observation[3] / 2 > 0)


def topple(observation):
    return 1 - balance(observation)


def cart():
    return gym.make("CartPole-v1", max_episode_steps=40)


@pytest.fixture
def store(path):
    """Most steps are of a player who does the opposite of what is right."""
    good = demoreel.collect_episodes(cart(), path, policy=balance, episodes=3, seed=0)
    demoreel.collect_episodes(cart(), path, policy=topple, episodes=30, seed=10)
    demoreel.Curator(path).tag(good, "good")
    return demoreel.open(path)


def by_majority(store, seed):
    return balance if store.facts("policy").count("balance") > len(store) / 2 else topple


def test_the_selection_beats_both_controls_and_the_plot_keeps_names_as_text(store):
    trained = []

    def train(view, seed):
        trained.append((view, seed))
        return by_majority(view, seed)

    good, name = store.where("'good' in tags"), "<b>all\x00</b> & more"
    proof = prove(good, cart, train=train, others={name: store}, seeds=2, episodes=5)
    assert (proof.measure, proof.results()) == ("mean_return", [40, 40])
    assert all(proof.gain_over(other).low > 20 for other in ("everything", "random", name))
    assert len(trained) == 6  # The other selection is everything again.
    drawn = [view for view, _ in trained if len(view) not in (3, 33)]
    assert all(abs(view.lengths.sum() - 120) <= 20 for view in drawn)
    assert drawn[0].ids != drawn[1].ids
    assert "<b>all</b> & more" in ElementTree.parse(proof.plot).getroot().itertext()


def test_it_resumes_only_when_asked_and_only_what_is_the_same(store):
    calls = []

    def train(view, seed):
        calls.append(seed)
        return 1 / 0 if len(calls) == 3 else balance

    def again(view, env=cart, **options):
        before = len(calls)
        prove(view, env, train=train, seeds=1, episodes=2, **options)
        return len(calls) - before

    with pytest.raises(RolloutError, match="with seed 0, train raised ZeroDivisionError"):
        again(store[:3])
    assert [again(store[:3], resume=True), again(store[:3], resume=True)] == [1, 0]
    assert again(store[:3]) == 3
    assert again(store[1:3], resume=True) == 2
    assert again(store[:3], gym.make("CartPole-v1", max_episode_steps=9), resume=True) == 3


def test_held_out_episodes_are_not_trained_on_and_bad_settings_are_refused_first(store):
    demoreel.Curator(store).tag(store[0], "validation")
    now = demoreel.open(store.path)
    proof = prove(now[:3], cart, train=by_majority, seeds=1, episodes=2)
    assert [proof.trials[name][0].episodes for name in ("selection", "everything")] == [2, 32]
    for wrong in ({"baseline": {"update": 1}}, {"others": {"random": now}}, {"folder": now.path}):
        with pytest.raises(InputError):
            prove(now[:3], cart, **wrong)


def test_the_intervals_cover_the_truth_as_often_as_they_say(tmp_path):
    rng, covered = np.random.default_rng(0), []

    def trials(rate):
        suits = rng.normal(0, 0.15, 60)  # Each selection is better at some of the env's seeds.
        wins = rng.random((3, 60)) < rate + suits + rng.normal(0, 0.06, (3, 1))
        return tuple(Trial(1, 1, Evaluation(0, (0,) * 60, (), tuple(w))) for w in wins.tolist())

    for _ in range(400):
        arms = {"selection": trials(0.6), "everything": trials(0.4), "random": trials(0.5)}
        gain = Proof(arms, tmp_path).gain_over("everything")
        covered.append(gain.low <= 0.2 <= gain.high)
    assert 0.93 <= np.mean(covered) <= 0.99


@pytest.mark.learning
def test_the_command_trains_the_baseline_in_workers(store):
    words = "--env=CartPole-v1", "--max-steps=40", "--updates=60", "--seeds=2", "--episodes=5"
    words = "prove", store.path, "--where", "'good' in tags", *words, "--resume"
    assert "everything" in run(*words, "--workers=2").stdout
    assert json.loads(run(*words, "--json").stdout)["gains"]["everything"]["mean"] > 10
