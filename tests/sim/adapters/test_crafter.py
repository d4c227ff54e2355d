"""The real crafter, which does not replay: it keeps its creatures in sets."""

import itertools
import json

import crafter
import numpy as np
import pytest

import demoreel
from machine import run

SMALL = {"area": (36, 36), "length": 150, "seed": 1}
ACTIONS = np.random.default_rng(0).integers(1, 6, 150).tolist()


@pytest.fixture
def arrange(monkeypatch):
    """Decides the order of crafter's sets, which its place in memory does otherwise."""

    def arrange(direction):
        numbers = itertools.count()

        def number(thing):
            return vars(thing).setdefault("number", direction * next(numbers))

        monkeypatch.setattr(crafter.objects.Object, "__hash__", number)

    return arrange


def played_bare():
    """Its frames, with none of our code."""
    env = crafter.Env(**SMALL)
    frames = [env.reset()]
    for action in ACTIONS:
        frame, _, done, _ = env.step(action)
        frames.append(frame)
        if done:
            break
    return frames


def recorded(path):
    with demoreel.Recorder(crafter.Env(**SMALL), path) as env:
        env.reset()
        for action in ACTIONS:
            if any(env.step(action)[2:4]):
                break
    return demoreel.open(path)[-1]


def test_replay_names_the_step_at_which_two_bare_runs_part(arrange, path):
    runs = []
    for direction in (1, -1):
        arrange(direction)
        runs.append(played_bare())
    parting = next(at for at, (a, b) in enumerate(zip(*runs, strict=False)) if (a != b).any())
    assert parting >= 10  # It removes creatures at every tenth step.

    arrange(1)
    np.testing.assert_array_equal(recorded(path)["obs"], runs[0])
    arrange(1)
    assert demoreel.replay_episodes(path)[0].exact
    arrange(-1)
    (replay,) = demoreel.replay_episodes(path)
    assert (replay.status, replay.step, replay.field) == ("diverged", parting, "obs")
    assert "place in memory" in replay.detail


def test_an_episodes_seed_gives_its_world_whatever_came_before(path):
    with demoreel.Recorder(crafter.Env(area=(16, 16), seed=5), path) as env:
        frames = [env.reset(seed=seed)[0] for seed in (None, 8, 5)]
    for frame, seed in zip(frames, (5, 8, 5), strict=True):
        np.testing.assert_array_equal(frame, crafter.Env(area=(16, 16), seed=seed).reset())


def test_its_time_limit_is_no_death(path):
    game = crafter.Env(area=(16, 16), length=3)
    with demoreel.Recorder(game, path) as env:
        env.reset(seed=0)
        assert [env.step(0)[2:4] for _ in range(3)][-1] == (False, True)
        env.reset(seed=0)
        game._player.health = 0
        env.step(0)
    assert [episode.end_reason for episode in demoreel.open(path)] == ["truncated", "terminated"]


def test_one_command_collects_and_one_replays(path):
    settings = ("--env-arg", "area=[16,16]", "--env-arg", "size=[36,27]", "--max-steps", 8)
    run("collect", path, "--env", "CrafterNoReward-v1", *settings, "--policy", "random")
    store = demoreel.open(path)
    assert store.spec.action_names[:2] == ("noop", "move_left")
    assert store[0]["obs"].shape == (9, 27, 36, 3)  # It declares the sides the other way round.
    assert json.loads(run("replay", path, "--json").stdout)["episodes"][0]["status"] == "exact"
