"""Requests that fail, replies that are lost, and writers that nobody can tell are alive."""

import os
import random
import signal
import threading

import pytest

import demoreel
from demoreel import Curator
from demoreel.dataset.format import log
from demoreel.dataset.format.root import resolve
from demoreel.dataset.storage import pending, storage_of
from demoreel.dataset.storage.s3 import bucket as buckets
from demoreel.dataset.storage.s3 import client, server
from demoreel.dataset.writing import packing
from machine import command, running, wait_for
from minio import (
    CUT_REPLY,
    IGNORE_CONDITION,
    LOSE_REPLY,
    LOSE_REQUEST,
    names_in,
    objects,
    once,
    set_environment,
)
from stores import assert_sound, assert_stamped, play, record, recorder


def operations(url):
    return [version.operation for version in demoreel.history(url)]


def shards(url):
    return {name.split("/")[1] for name in names_in(url, "shards")}


@pytest.fixture
def impatient(monkeypatch):
    set_environment(monkeypatch, DEMOREEL_RETRY_SECONDS=0)


@pytest.mark.parametrize("fault", [LOSE_REPLY, LOSE_REQUEST, 503, 409])
def test_a_commit_that_meets_a_fault_is_made_once_and_known_as_ours(bucket, proxy, fault):
    record(bucket, [0])
    proxy.fault = once(lambda request: request.is_commit, fault)
    store = record(bucket, [1])
    proxy.fault = once(lambda request: request.is_commit, fault)
    curator = Curator(bucket)
    assert curator.trim(store[1], 1).number == 4
    assert sum(request.is_commit for request in proxy.requests) == 2 + 2 + 2
    curator.undo()  # It would not know a commit that it took for a rival's.
    assert operations(bucket) == ["create", "record", "record", "trim", "undo"]
    assert [len(episode) for episode in assert_sound(bucket)] == [5, 6]


def test_a_lost_reply_does_not_pass_a_rivals_commit_for_ours(bucket, proxy):
    store, ours = record(bucket, [0]), Curator(bucket)
    Curator(bucket).tag(store[0], "theirs")
    entry = bytes(objects(bucket).get(log.entry_name(3)).bytes())
    objects(bucket).delete(log.entry_name(3))
    direct, lose = objects(bucket), once(lambda request: request.is_commit, LOSE_REPLY)
    real = buckets.Bucket.put_if_absent

    def overtaken(self, name, data):
        if name == log.entry_name(3):
            direct.put(name, entry)
            proxy.fault = lose
        return real(self, name, data)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(buckets.Bucket, "put_if_absent", overtaken)
        assert ours.tag(store[0], "ours").number == 4
    assert set(demoreel.open(bucket)[0].tags) == {"theirs", "ours"}


def test_a_server_that_ignores_the_condition_is_refused_and_can_still_be_read(bucket, proxy):
    store = record(bucket, [0, 1])
    before = names_in(bucket)
    proxy.fault = lambda request: IGNORE_CONDITION
    buckets._bucket.cache_clear()  # As in a new process.
    for attempt in (
        lambda: record(bucket, [2]),
        lambda: record(bucket + "-new", [2]),
        lambda: Curator(bucket).drop(store[0]),
        lambda: demoreel.compact(bucket),
        lambda: demoreel.find_garbage(bucket),
    ):
        with pytest.raises(demoreel.StoreError, match="ignores If-None-Match"):
            attempt()
    assert names_in(bucket) == before
    assert len(assert_sound(bucket)) == 2


@pytest.mark.usefixtures("impatient")
def test_a_server_that_rejects_the_condition_is_told_apart_from_a_failing_one(bucket, proxy):
    proxy.fault = lambda request: 501 if request.method == "PUT" else None
    with pytest.raises(demoreel.StoreError, match="needs a server that has conditional writes"):
        record(bucket, [0])


def test_a_slow_first_answer_is_mentioned_once(bucket, proxy, monkeypatch, caplog):
    monkeypatch.setattr(server, "_SLOW_START", 0)
    proxy.delay = 0.2
    recorder(bucket)
    assert [f"has not answered about {bucket}" in line for line in caplog.messages] == [True]


def test_ctrl_c_does_not_wait_for_the_retries(bucket, proxy, monkeypatch):
    set_environment(monkeypatch, DEMOREEL_RETRY_SECONDS=240)
    proxy.fault = lambda request: 503
    with running(command("info", bucket)) as process:
        wait_for(lambda: proxy.requests)
        process.send_signal(signal.SIGINT)
        assert process.wait(100) == 130


def test_everything_gets_through_a_network_that_fails_one_request_in_eight(bucket, proxy):
    chance, faults = random.Random(0), [LOSE_REPLY, LOSE_REQUEST, CUT_REPLY, 500, 503, 429]
    proxy.fault = lambda request: chance.choice(faults) if chance.random() < 1 / 8 else None
    store = record(bucket, range(4))
    Curator(bucket).drop(store[0])
    demoreel.compact(bucket)
    demoreel.find_garbage(bucket, keep_days=0).delete()
    assert [episode.seed for episode in assert_sound(bucket)] == [1, 2, 3]
    assert operations(bucket) == ["create", *["record"] * 4, "drop", "compact", "gc"]
    assert len(shards(bucket)) == 1


def test_a_reply_that_is_cut_short_is_asked_for_again(bucket, proxy):
    record(bucket, [0])
    for name in ("02.json", "steps.parquet", "c.0.0.0.0", "list-type"):
        proxy.fault = once(lambda r, name=name: r.method == "GET" and name in r.path, CUT_REPLY)
        assert_sound(bucket)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("fault", [503, 403, LOSE_REQUEST])
def test_a_failing_server_is_never_taken_for_damage(bucket, proxy, fault):
    store = record(bucket, [0, 1])
    data = demoreel.WindowDataset(store, on_damage="skip")
    proxy.fault = lambda r: fault if "/shards/" in r.path or "03.json" in r.path else None
    for attempt in (
        lambda: demoreel.open(bucket),
        lambda: demoreel.check(bucket),
        lambda: store[0]["rewards"],
        lambda: store[0]["obs_rgb"],
        lambda: data[0],
    ):
        with pytest.raises(demoreel.StoreError, match=f"Cannot use {bucket}") as failure:
            attempt()
        assert not isinstance(failure.value, demoreel.DamageError)
    assert data.skipped == 0


@pytest.mark.usefixtures("impatient")
def test_an_outage_at_any_request_of_a_commit_loses_and_doubles_nothing(bucket, proxy):
    record(bucket, [0])
    for seed in range(1, 10):
        env, left = recorder(bucket), [*[LOSE_REQUEST] * 99, LOSE_REPLY, *[None] * (seed - 1)]
        proxy.fault = lambda request, left=left: left.pop()
        play(env, seed)
        with pytest.raises(demoreel.StoreError, match=f"demoreel recover {bucket}` on this mach"):
            env.close()
        proxy.fault = lambda request: None
        assert demoreel.check(bucket).ok
        demoreel.recover(bucket)
    demoreel.find_garbage(bucket).delete()
    assert [episode.seed for episode in assert_sound(bucket)] == list(range(10))
    assert len(shards(bucket)) == 10
    assert names_in(bucket, "journal") == ["journal/.identity"]


@pytest.mark.usefixtures("impatient")
def test_a_commit_that_arrives_after_its_writer_gave_up_finds_its_shard(bucket, proxy, monkeypatch):
    record(bucket, [0, 1])
    sent, real = [], log.encode_entry
    monkeypatch.setattr(log, "encode_entry", lambda commit: sent.append(real(commit)) or sent[-1])
    proxy.fault = lambda request: LOSE_REQUEST if request.is_commit else None
    with pytest.raises(demoreel.StoreError, match="may have arrived"):
        demoreel.compact(bucket)
    proxy.fault = lambda request: None
    garbage = demoreel.find_garbage(bucket)
    assert len(garbage.drafts) == 1
    objects(bucket).put(log.entry_name(4), sent[0], mode="create")
    garbage.delete()
    assert len(assert_sound(bucket)._fact("shard").unique()) == 1


def elsewhere(url, folder, days_later=0):
    """What check finds and gc takes on a machine that sees none of this one's locks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEMOREEL_JOURNAL", str(folder / "elsewhere"))
        patch.setattr(buckets, "ABANDONED_AFTER", (1 - days_later) * 86_400)
        problems, garbage = demoreel.check(url).problems, demoreel.find_garbage(url, keep_days=0)
        garbage.delete()
    return problems, len(garbage.drafts)


@pytest.mark.parametrize(("days_later", "taken"), [(0, 0), (2, 1)])
def test_gc_takes_only_a_stalled_upload_and_its_recorder_sends_it_again(
    bucket, tmp_path, monkeypatch, days_later, taken
):
    record(bucket, [0])
    seen, real = [], log.Log.append

    def late(*arguments):
        monkeypatch.setattr(log.Log, "append", real)
        monkeypatch.setattr(pending, "settle", lambda root: None)  # It would wait for this commit.
        seen.append(elsewhere(bucket, tmp_path, days_later))
        return real(*arguments)

    monkeypatch.setattr(log.Log, "append", late)
    record(bucket, [1])
    assert seen == [([], taken)]
    assert [episode.seed for episode in assert_sound(bucket)] == [0, 1]
    assert len(shards(bucket)) == 2


def test_a_compaction_whose_shard_gc_took_commits_nothing(bucket, tmp_path, monkeypatch):
    record(bucket, [0, 1])
    real = packing.pack_sound

    def stalled(*arguments):
        shard = real(*arguments)
        elsewhere(bucket, tmp_path, days_later=2)
        return shard

    monkeypatch.setattr(packing, "pack_sound", stalled)
    with pytest.raises(demoreel.StoreError, match="gc has deleted its new shards"):
        demoreel.compact(bucket)
    assert operations(bucket)[-1] == "gc"
    assert len(assert_sound(bucket)) == len(shards(bucket)) == 2


def test_rivals_at_a_distance_lose_no_commit(bucket, proxy):
    store, proxy.delay = record(bucket, [0]), 0.005

    def tag(name):
        curator = Curator(bucket)
        for number in range(4):
            curator.tag(store[0].id, f"{name}{number}")

    rivals = [threading.Thread(target=tag, args=(name,)) for name in "abc"]
    rivals += [threading.Thread(target=record, args=(bucket, [s, s + 1])) for s in (1, 3)]
    for rival in rivals:
        rival.start()
    assert_stamped(store[0])
    for rival in rivals:
        rival.join()
    assert sorted(episode.seed for episode in assert_sound(bucket)) == [0, 1, 2, 3, 4]
    assert len(demoreel.open(bucket)[0].tags) == 12


@pytest.mark.parametrize("method", ["replace", "put_if_absent"])
def test_an_upload_that_is_moving_finishes_however_long_it_takes(
    bucket, proxy, monkeypatch, method
):
    monkeypatch.setattr(client, "QUIET_SECONDS", 0.5)
    monkeypatch.setattr(client, "SLOW_RATE", 10**9)  # So its first try is too short.
    set_environment(monkeypatch, DEMOREEL_RETRY_SECONDS=0)
    storage, data = storage_of(resolve(bucket)), os.urandom(300_000)
    storage.prepare()
    proxy.rate = 200_000
    getattr(storage, method)("slow", data)
    assert storage.read("slow") == data
