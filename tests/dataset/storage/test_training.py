"""Loading from a bucket: the same batches, by few requests, in any kind of worker."""

import os
import signal

import numpy as np
import psutil
import pytest
import torch
from torch.utils.data import DataLoader

import demoreel
from demoreel import StreamSampler, WindowDataset, WindowSampler
from demoreel.dataset.storage.s3 import server
from machine import python, wait_for
from stores import assert_sound, assert_stamped, record

LARGE = {"length": 40, "shape": (48, 48, 3)}


@pytest.fixture
def twins(bucket, path):
    """The same episodes in a folder and in a bucket, a shard for each."""
    for episode in record(path, range(6), **LARGE):
        demoreel.merge(episode, bucket)
    return path, bucket


def assert_equal(loader, expected):
    for batch, wanted in zip(loader, expected, strict=True):
        torch.testing.assert_close(dict(batch), dict(wanted), rtol=0, atol=0, equal_nan=True)


def epoch(store, sampler=WindowSampler, kind=WindowDataset, **options):
    data = kind(store, 4, pad="edge")
    return DataLoader(data, batch_sampler=sampler(data, 32), **options)


def reads(proxy):
    return [request for request in proxy.requests if "/shards/" in request.path]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_serve_what_the_disk_does_though_the_parent_has_used_the_client(twins, start):
    path, url = twins
    workers = 2 if start == "fork" else 1
    loader = epoch(url, num_workers=workers, multiprocessing_context=start, timeout=120)
    loader.dataset[0]
    assert_equal(loader, epoch(path))


class Doubled(WindowDataset):
    def __getitem__(self, index):
        return {"state": super().__getitem__(index)["obs_state"] * 2}


def test_streams_subclasses_mixtures_and_packed_shards_serve_the_same(twins):
    path, url = twins
    assert_equal(epoch(url, StreamSampler), epoch(path, StreamSampler))
    assert_equal(epoch(url, kind=Doubled), epoch(path, kind=Doubled))
    demoreel.compact(url)
    assert_equal(epoch([path, url]), epoch([path, path]))
    idle = {"skip": "idle", "idle_action": [0, 0]}
    assert len(WindowDataset(url, **idle)) == len(WindowDataset(path, **idle))


def test_a_batchs_reads_are_merged_and_sent_at_once_and_then_cached(proxy, twins):
    data = WindowDataset(twins[1], 30, ["obs_rgb"])
    starts, proxy.delay = list(range(0, len(data), 40)), 0.5
    data._reader._meet(np.arange(6))
    proxy.requests.clear()
    proxy.most_at_once = 0
    data[starts]
    assert len(reads(proxy)) == proxy.most_at_once == 6
    proxy.requests.clear()
    WindowDataset(twins[1], 30, ["obs_rgb"])[starts]
    assert reads(proxy) == []


@pytest.mark.parametrize("is_ours", [True, False])
def test_any_samplers_next_batches_are_fetched_before_they_are_asked_for(proxy, twins, is_ours):
    data = WindowDataset(twins[1], 4)
    shuffled = {"batch_size": 2, "shuffle": True}
    batches = iter(
        DataLoader(data, **{"batch_sampler": WindowSampler(data, 2)} if is_ours else shuffled)
    )
    next(batches)
    for begun in data._ahead._begun.values():
        for file in begun.result().values():
            file.wait()
    proxy.fault = lambda request: 403
    assert [len(next(batches)["step"]) for _ in range(8)] == [2] * 8


def test_a_store_larger_than_the_cache_reads_within_it(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("DEMOREEL_CACHE_MB", "8")
    store = record(bucket, [0], length=250, shape=(128, 128, 3))
    assert store._catalog.total_bytes(store._rows) > 10e6
    assert_sound(bucket)
    (file,) = (tmp_path / "machine/cache").iterdir()
    assert 6e6 < file.stat().st_size <= 8e6
    assert file.stat().st_mode & 0o077 == 0


def test_a_cache_that_is_damaged_or_cannot_be_made_costs_only_time(twins, tmp_path, monkeypatch):
    monkeypatch.setenv("DEMOREEL_CACHE_MB", "8")
    assert_stamped(demoreel.open(twins[1])[0])
    with (tmp_path / "machine/cache/blocks").open("r+b") as file:
        for offset in range(5000, 7_000_000, 5000):
            os.pwrite(file.fileno(), b"rubbish", offset)
    assert_stamped(demoreel.open(twins[1])[0])
    monkeypatch.setenv("DEMOREEL_CACHE", str(tmp_path / "machine/cache/blocks/folder"))
    assert_stamped(demoreel.open(twins[1])[0])


def test_a_forked_child_and_its_own_can_write_and_leave_no_process(bucket):
    code = """
import multiprocessing, psutil, sys, stores
def record(seed):
    stores.record(sys.argv[1], [seed])
    print(*(child.pid for child in psutil.Process().children()), flush=True)
    if seed < 2:
        child = multiprocessing.get_context("fork").Process(target=record, args=(seed + 1,))
        child.start()
        child.join()
record(0)
"""
    done = python(code, bucket)
    relays = list(map(int, done.stdout.split()))
    assert (len(relays), done.stderr) == (2, "")
    assert [episode.seed for episode in assert_sound(bucket)] == [0, 1, 2]
    wait_for(lambda: not any(map(is_running, relays)))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_relay_that_is_killed_is_replaced(bucket, monkeypatch):
    record(bucket, [0])
    monkeypatch.setattr(server, "_clients", clients := server._Clients())
    clients.after_fork()
    demoreel.open(bucket)
    (relay,) = clients._own.values()
    os.kill(relay._process.pid, signal.SIGKILL)
    wait_for(lambda: relay.has_ended)
    assert_sound(bucket)
    (relay,) = clients._own.values()
    relay._process.kill()
