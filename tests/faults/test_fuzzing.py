"""The readers that we wrote, under caps on memory and time."""

import os
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import demoreel
from demoreel.dataset.format.log import entry_name
from demoreel.dataset.storage.checksums import list_file, with_checksum
from faults import SEED, effort, fuzzing
from faults.jobs import abandoned
from faults.promises import new_rewards
from machine import processes
from stores import forge, play, record


@pytest.fixture(scope="module")
def child():
    with ProcessPoolExecutor(1, processes) as pool:
        yield lambda *call: pool.submit(*call).result()


def edited(path):
    record(path, [0, 1])
    curator = demoreel.Curator(path)
    curator.caption(curator.store[0], 1, 3, "a caption")
    curator.trim(curator.store[0], 1, 4)
    demoreel.compact(path)
    curator.undo(demoreel.relabel(path, reward=new_rewards).version)


def in_codec(name):
    def make(path):
        frames = None if name == "lossless" else demoreel.frame_codec(name, columns=["obs_rgb"])
        with demoreel.Recorder(gym.make("tests/Stamp-v0", length=20), path, frames=frames) as env:
            play(env, 0)

    return make


@pytest.mark.parametrize(
    ("target", "make", "cases"),
    [
        ("log", edited, effort(40, 1000)),
        ("journal", lambda path: abandoned(path, {1: 3}), effort(30, 1000)),
        *(
            ("shard index", in_codec(name), effort(10, 300))
            for name in ("lossless", "jpeg", "video")
        ),
        ("filter", edited, effort(10, 400)),
    ],
    ids=["log", "journal", "lossless", "jpeg", "video", "filter"],
)
def test_any_input_is_read_or_refused_within_the_caps(child, path, target, make, cases, count):
    make(path)
    refused, faults = child(fuzzing.fuzz, target, path, SEED, cases)
    if faults:
        pytest.fail(faults, pytrace=False)
    assert refused
    count(f"fuzzed inputs, to the {target}", cases * (50 if target == "filter" else 1))


@pytest.mark.parametrize(
    "odd", [{"$float": "x"}, {"$dict": [1]}, {"$array": ["<f8", [2**70], ""]}, {"$str": "/w=="}]
)
def test_a_value_that_no_writer_makes_is_given_as_it_is_stored(stamped, odd):
    forge(stamped, 2, lambda c: c["add"][0]["episodes"][0].update(metadata={"odd": odd}))
    assert demoreel.open(stamped)[0].metadata == {"odd": odd}


def with_length(length):
    return lambda path: forge(path, 2, lambda c: c["add"][0]["episodes"][0].update(length=length))


def with_shape(key, shape):
    def change(commit):
        spec = commit["spec"]
        parts = dict(spec["observation_space"]["items"])
        actions = [spec["action_space"], spec["action_codecs"][0]["space"]]
        for space in [parts[key]] if key in parts else actions:
            space.update(shape=shape)

    return lambda path: forge(path, 1, change)


def with_a_huge_entry(path):
    os.truncate(path / entry_name(2), 2**33)


def with_a_huge_row_group(path):
    file = path / "shards" / demoreel.open(path)[0].id / "steps.parquet"
    pq.write_table(pa.table({"rewards": pa.nulls(2**17, pa.float64())}), file)
    listed = {"steps.parquet": msgspec.to_builtins(list_file(file))}
    forge(path, 2, lambda commit: commit["add"][0]["files"].update(listed))
    with_length(2**17 - 1)(path)


def with_a_huge_journal_entry(path):
    (file,) = path.glob("journal/*/*/entries")
    file.write_bytes(file.read_bytes() + with_checksum(b"\xff" * 4) + with_checksum(b"short"))


@pytest.mark.parametrize(
    ("declare", "refusal"),
    [
        (with_length(2**31), "Expected `int` <= 2147483647"),
        (with_length(2**31 - 1), "rows"),
        (with_shape("rgb", [2**14, 2**14, 3]), "limit of 134,217,728 values"),
        (with_shape("action", [2**27]), "limit of 1,048,576 values"),
        (with_a_huge_entry, "the limit is 268,435,456"),
        (with_a_huge_row_group, "limit of 65,536 rows"),
        (lambda path: (path / entry_name(10**11)).touch(), "missing"),
        (with_a_huge_journal_entry, ""),
    ],
)
def test_a_declared_size_is_refused_before_room_is_made_for_it(child, path, declare, refusal):
    abandoned(path, {1: 3})
    declare(path)
    peak, complaints = child(fuzzing.cost_of_using, path)
    assert refusal in complaints
    assert peak < 64 * 2**20


@pytest.mark.parametrize(
    ("declare", "refusal"),
    [
        (with_shape("rgb", [2**12, 2**12, 3]), "another shape"),
        (with_shape("action", [2**20]), "cannot reshape"),
    ],
)
def test_a_shape_within_the_limits_is_still_held_to_the_files(child, path, declare, refusal):
    record(path, [0], length=200)  # All its rows would be past the cap.
    declare(path)
    assert refusal in child(fuzzing.cost_of_using, path)[1]
