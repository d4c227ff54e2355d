import json
import os
import re
import signal
import threading
from contextlib import ExitStack
from functools import partial

import gymnasium as gym
import numpy as np
import psutil
import pytest

import demoreel
from clusters import Saboteur, workers_of
from envs import StampEnv, raising_policy, stamp_policy
from machine import command, run, running, wait_for
from stores import assert_sound

stamp_env = partial(gym.make, "tests/Stamp-v0")
HESITANT = ["--env", "envs:tests/Stamp-v0", "--policy", "clusters:hesitant", "--episodes", 9]


def assert_whole(path, seeds):
    """Each seed is there once, to its end, and nothing else is."""
    store = assert_sound(path)
    found = sorted((episode.seed, len(episode), episode.end_reason) for episode in store)
    assert found == [(seed, 5 + seed % 3, "terminated") for seed in sorted(seeds)]


def assert_played_alike(episodes, expected):
    assert [episode.seed for episode in episodes] == [episode.seed for episode in expected]
    for episode, wanted in zip(episodes, expected, strict=True):
        for key in set(wanted.keys()) - {"wall_time"}:
            np.testing.assert_equal(episode[key].tolist(), wanted[key].tolist(), key)


def test_the_episodes_depend_on_the_seeds_alone(tmp_path):
    env = gym.make("demoreel/Wood-v0", width=16, height=16)
    options = {"mode": "dagger", "policy": "random", "expert": "expert", "max_steps": 20}
    options |= {"episodes": 5, "seed": 3}
    alone = demoreel.collect_episodes(env, tmp_path / "alone", **options)
    shared = demoreel.collect_episodes(env, tmp_path / "shared", **options, workers=2)
    assert_played_alike(shared, alone)
    assert [e.env_args for e in shared] == [e.env_args for e in alone]
    assert len(demoreel.open(tmp_path / "shared")) == 5
    assert not list(tmp_path.glob(".*"))


def test_a_killed_workers_episode_is_played_again_and_stored_once(path, tmp_path, workers, caplog):
    policy = Saboteur(tmp_path, once=(0, 27))  # The second is in the middle of a batch.
    played = demoreel.collect_episodes(
        stamp_env, path, policy=policy, episodes=40, seed=0, **workers
    )
    assert [episode.seed for episode in played] == list(range(40))
    assert_whole(path, range(40))
    assert caplog.text.count("A worker was killed by SIGKILL") == 2
    assert demoreel.check(path).ok  # A shard that no commit lists would be a problem.


def test_a_seed_that_always_kills_is_named_and_the_rest_are_done(path, tmp_path):
    collect = partial(demoreel.collect_episodes, stamp_env, path, episodes=6, seed=0, workers=2)
    message = (
        "Gave up on seed 2: 3 workers died of it, and the last was killed by SIGKILL.* All else"
    )
    with pytest.raises(demoreel.RolloutError, match=message):
        collect(policy=Saboteur(tmp_path, always=(2,)))
    assert not workers_of(os.getpid())
    kept = [episode.id for episode in demoreel.open(path)]
    assert len(kept) == 5
    assert len(collect(policy=Saboteur(tmp_path), resume=True)) == 6
    assert_whole(path, range(6))
    assert [episode.id for episode in demoreel.open(path)[:5]] == kept


def test_a_new_job_adds_its_own_episodes_and_other_stores_have_other_ids(tmp_path):
    options = {"policy": stamp_policy, "episodes": 2, "seed": 0, "workers": 2}
    for name in "aab":
        demoreel.collect_episodes(stamp_env(), tmp_path / name, **options)
    demoreel.merge([tmp_path / "a", tmp_path / "b"], tmp_path / "all")
    assert_whole(tmp_path / "all", [0, 1] * 3)


def test_a_failure_comes_back_with_its_cause_and_its_steps_are_kept(path):
    with pytest.raises(demoreel.RolloutError, match=r"KeyError.*step 3 of the episode") as raised:
        demoreel.collect_episodes(stamp_env, path, policy=raising_policy, episodes=50, workers=2)
    assert "in raising_policy" in raised.value.__notes__[0]
    assert {(len(episode), episode.end_reason) for episode in assert_sound(path)} == {(3, "error")}


@pytest.mark.parametrize(
    ("how", "workers"), [(signal.SIGKILL, 2), (signal.SIGINT, 2), (signal.SIGKILL, 1)]
)
def test_resume_finishes_an_interrupted_command(path, tmp_path, how, workers):
    words = ["collect", path, *HESITANT, "--workers", workers, "--seed", 0]
    with running(command(*words), cwd=tmp_path) as job:
        wait_for(lambda: len(list(tmp_path.glob("seed [4-8]"))) == workers)  # All are waiting.
        crew = workers_of(job.pid)
        assert len(crew) == (workers if workers > 1 else 0)
        job.send_signal(how)
        # Its workers hold that pipe until they end.
        assert "Traceback" not in job.communicate(timeout=120)[1]
    wait_for(lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in crew))
    (tmp_path / "go").touch()
    done = run(*words, "--resume", "--json", cwd=tmp_path)
    assert "Resuming with 4 of 9 episodes done" in done.stderr
    assert [record["seed"] for record in json.loads(done.stdout)] == list(range(9))
    assert_whole(path, range(9))


def test_resume_goes_by_the_env_and_the_players_and_finds_a_drawn_seed(path):
    collect = partial(demoreel.collect_episodes, stamp_env(), path, policy=stamp_policy)
    first = collect(episodes=3)[0].seed
    collect(episodes=2, seed=first + 3, round=1)
    collect(episodes=1, seed=first + 4, max_steps=50)
    demoreel.Curator(path).drop(demoreel.open(path)[1].id)
    assert [e.seed - first for e in collect(episodes=5, resume=True)] == [0, 2, 3, 4]
    assert [e.seed - first for e in demoreel.open(path)] == [0, 2, 3, 4, 4, 3, 4]
    version = demoreel.open(path).version
    assert len(collect(episodes=5, resume=True)) == 4
    assert demoreel.open(path).version == version


def test_several_games_are_several_ports(tmp_path, cluster):
    with ExitStack() as stack:
        games = [stack.enter_context(running(command("serve", "--port", 0))) for _ in range(2)]
        ports = [int(re.search(r":(\d+)", game.stdout.readline())[1]) for game in games]
        words = ["--env", "demoreel/Survival-v0", "--policy", "clusters:overlapping"]
        words += ["--max-steps", 40]
        words += ["--env-arg=backend=socket", "--env-arg=width=16", "--env-arg=height=16"]
        words += ["--episodes", 6, "--seed", 0, "--env-arg"]
        both = "port={},{}".format(*ports)
        run("collect", tmp_path / "one", *words, f"port={ports[0]}")
        for name, where in {"two": [], "far": ["--cluster", cluster.file]}.items():
            (tmp_path / "overlap").touch()  # Or one worker could end before the other has started.
            run("collect", tmp_path / name, *words, both, *where, cwd=tmp_path)
        refused = run(
            "collect", tmp_path / "no", *words, f"port={ports[0]}", "--workers=2", status=2
        )
    assert "A game serves one worker" in refused.stderr
    for name in ("two", "far"):
        episodes = sorted(demoreel.open(tmp_path / name), key=lambda episode: episode.seed)
        assert_played_alike(episodes, list(demoreel.open(tmp_path / "one")))
        assert {episode.env_args["port"] for episode in episodes} == set(ports)


def test_an_env_that_is_pickled_as_its_arguments_keeps_its_id(path, monkeypatch):
    class Remade(StampEnv, gym.utils.EzPickle):  # As MuJoCo's and Box2D's envs are.
        def __init__(self):
            StampEnv.__init__(self)
            gym.utils.EzPickle.__init__(self)

    monkeypatch.setitem(
        gym.registry, "Remade-v0", gym.envs.registration.EnvSpec("Remade-v0", Remade)
    )
    env = gym.make("Remade-v0", disable_env_checker=True)
    (episode,) = demoreel.collect_episodes(env, path, policy="random", workers=2)
    assert episode.env_id == "Remade-v0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers must be from 1 to 1,024"),
        ({"workers": 2.0}, "workers must be a whole number"),
        ({"cluster": " "}, "cluster is a Dask scheduler's address"),
        ({"cluster": "lost.json"}, "There is no scheduler file"),
        ({"workers": 2, "mode": "human"}, "A human plays one game at a time"),
        ({"workers": 2, "policy": threading.Lock()}, "cannot be sent to a worker.*MODULE:NAME"),
        ({"workers": 2, "policy": "nobody"}, "There is no policy 'nobody'"),
    ],
)
def test_bad_input_is_refused_and_makes_no_store(path, options, message):
    with pytest.raises(demoreel.InputError, match=message):
        demoreel.collect_episodes(stamp_env, path, **{"policy": "random", "episodes": 2} | options)
    assert not path.exists()


def test_each_worker_can_step_several_envs(tmp_path):
    words = ["--env", "CartPole-v1", "--policy", "random", "--episodes", 30, "--seed", 0]
    run("collect", tmp_path / "shared", *words, "--num-envs", 3, "--workers", 2)
    env = gym.make("CartPole-v1")
    alone = demoreel.collect_episodes(env, tmp_path / "alone", policy="random", episodes=30, seed=0)
    assert_played_alike(sorted(demoreel.open(tmp_path / "shared"), key=lambda e: e.seed), alone)
