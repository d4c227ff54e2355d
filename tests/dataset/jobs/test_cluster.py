import pickle
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import gymnasium as gym
import pytest

import demoreel
from clusters import Cluster, Saboteur, workers_of
from demoreel.dataset.jobs import cluster as module
from machine import wait_for
from stores import assert_sound

collect = partial(demoreel.collect_episodes, partial(gym.make, "tests/Stamp-v0"), seed=0)


def test_a_job_outlives_dask_workers_but_not_its_scheduler(path, tmp_path, caplog):
    with Cluster(tmp_path, workers=0) as cluster, ThreadPoolExecutor() as threads:
        policy = Saboteur(tmp_path, with_parent=(0, 15), waits=(31,))
        job = threads.submit(collect, path, policy=policy, episodes=20, cluster=cluster.address)
        wait_for(lambda: "has no workers" in caplog.text)
        for _ in range(2):  # Each time, the only one dies, with all that it held.
            assert cluster.add_worker().wait(60) == -9
        survivor = cluster.add_worker(threads=2)
        assert [episode.seed for episode in job.result(60)] == list(range(20))
        assert [episode.end_reason for episode in assert_sound(path)] == ["terminated"] * 20
        assert not workers_of(survivor.pid)

        job = threads.submit(collect, path, policy=policy, seed=31, cluster=cluster.address)
        wait_for((tmp_path / "seed 31").exists)
        cluster.scheduler.kill()
        with pytest.raises(demoreel.RolloutError, match=r"scheduler at .* has gone.*--resume"):
            job.result(90)


def test_only_numbers_and_ids_pass_through_the_scheduler(path, cluster, monkeypatch):
    sent, submit, reply = [], module.ClusterPool.submit, module.ClusterPool.reply

    def noted(message):
        sent.append(len(pickle.dumps(message)))
        return message

    monkeypatch.setattr(module.ClusterPool, "submit", lambda pool, b: submit(pool, noted(b)))
    monkeypatch.setattr(module.ClusterPool, "reply", lambda pool, done: noted(reply(pool, done)))
    env = partial(gym.make, "tests/Stamp-v0", shape=(128, 128, 3))
    played = demoreel.collect_episodes(env, path, policy="random", episodes=8, cluster=cluster.file)
    assert 0 < sum(sent) < played[0]["obs_rgb"][0].nbytes


def test_a_scheduler_that_does_not_answer_is_named(path, monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(demoreel.InputError, match=f"No Dask scheduler answers at {address}"):
            collect(path, policy="random", cluster=address)


def test_without_dask_the_error_says_what_to_install(path, cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, module.__name__)
    with pytest.raises(demoreel.InputError, match=r"pip install .*\[cluster\]"):
        collect(path, policy="random", cluster=cluster.address)


def test_a_worker_that_does_not_share_the_folder_writes_nothing(path, cluster, monkeypatch):
    """A marker that is gone stands for one on another machine's disk."""
    unseen = nullcontext(path.parent / ".unseen")
    monkeypatch.setattr("demoreel.dataset.jobs.marked", lambda target: unseen)
    with pytest.raises(demoreel.RolloutError, match=r"does not share the folder .* s3://"):
        collect(path, policy="random", cluster=cluster.address)
    assert not path.exists()


def test_a_worker_with_another_release_is_refused(path, cluster, monkeypatch):
    monkeypatch.setattr("demoreel.dataset.jobs.messages.version", lambda name: "99")
    with pytest.raises(demoreel.RolloutError, match=r"from demoreel 99 .* Install the same"):
        collect(path, policy="random", cluster=cluster.address)
