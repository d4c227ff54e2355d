"""File systems that differ from the usual. A patched `os.link` stands in for each."""

import errno
import os
import threading

import pytest

import demoreel
from demoreel.dataset.format import log
from demoreel.dataset.storage import disk
from demoreel.dataset.store import open_despite_damage
from stores import assert_sound, record


@pytest.fixture
def no_links(monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)


@pytest.mark.usefixtures("no_links")
def test_without_hard_links_a_store_is_recorded_and_curated(path):
    record(path, [0, 1])
    demoreel.relabel(path, reward=lambda episode: episode["rewards"] * 0 + 7)
    demoreel.compact(path)
    assert len(demoreel.find_garbage(path, keep_days=0).delete()) == 4
    assert [set(episode["rewards"]) for episode in assert_sound(path)] == [{7}, {7}]


@pytest.mark.usefixtures("no_links")
def test_without_hard_links_one_of_many_rivals_wins(tmp_path, monkeypatch):
    exists, together, won = os.path.lexists, threading.Barrier(4), []

    def slowly(path):
        found = exists(path)
        threading.Event().wait(0.02)  # Unless they take turns, all find it absent.
        return found

    def put(data):
        together.wait()
        won.extend([data] if disk.put_if_absent(tmp_path / "entry", data) else [])

    monkeypatch.setattr(os.path, "lexists", slowly)
    rivals = [threading.Thread(target=put, args=(bytes([n]),)) for n in range(4)]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()
    assert won == [(tmp_path / "entry").read_bytes()]


@pytest.mark.usefixtures("no_links")
@pytest.mark.parametrize("mount", [("s3fs", "fuse.s3fs"), ("mountpoint-s3", "fuse")])
def test_a_mounted_bucket_is_refused(path, monkeypatch, mount):
    mounts = [["/dev/root", "/", "ext4"], [mount[0], str(path.parent), mount[1]]]
    monkeypatch.setattr(disk, "_mounts", lambda: mounts)
    with pytest.raises(demoreel.StoreError, match=r"mounted bucket.*s3:// URL"):
        record(path, [0])
    mounts.append(["/dev/stick", str(path), "vfat"])
    assert len(record(path, [0])) == 1


def test_a_link_whose_reply_was_lost_is_known_as_ours(path, monkeypatch):
    real = os.link
    monkeypatch.setattr(os, "link", lambda *names: real(*names) or real(*names))
    store = record(path, [0])
    assert demoreel.Curator(path).tag(store[0], "keep").number == 3
    assert len(assert_sound(path)) == 1


def test_an_entry_past_the_limit_is_neither_written_nor_read(stamped, monkeypatch):
    curator = demoreel.Curator(stamped)
    with (stamped / log.entry_name(3)).open("r+b") as file:
        file.truncate(2**28 + 1)
    assert "the limit is 268,435,456" in open_despite_damage(stamped).left_out[0]
    monkeypatch.setattr(log, "MOST_ENTRY_BYTES", 100)
    with pytest.raises(demoreel.InputError, match="fewer episodes"):
        curator.tag(curator.store, "keep")
