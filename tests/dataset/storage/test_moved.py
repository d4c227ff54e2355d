"""Sound stores, as other tools and file systems leave them."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
from gymnasium import spaces

import demoreel
from demoreel.dataset.storage import disk
from envs import SampleEnv
from plain_reader import read_store
from recordings import LFS_POINTER
from stores import assert_same, assert_sound, record


def test_a_git_clone_with_autocrlf_reads(stamped, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "-m", "A store"]):
        subprocess.run([*git, *words], cwd=stamped, check=True, capture_output=True)
    clone = [*git, "-c", "core.autocrlf=true", "clone", stamped, tmp_path / "clone"]
    subprocess.run(clone, check=True, capture_output=True)
    assert next(tmp_path.glob("clone/shards/*/arrays.zarr/zarr.json")).read_bytes()[-2:] == b"\r\n"
    assert_same(assert_sound(tmp_path / "clone"), demoreel.open(stamped))
    assert demoreel.compact(tmp_path / "clone").episodes == 3


@pytest.mark.parametrize("litter", ["@eaDir", "#recycle", "lost+found", "__MACOSX"])
def test_what_a_file_server_leaves_is_passed_over(stamped, litter):
    for folder in ("", "log", "shards", "journal"):
        (stamped / folder / litter).mkdir()
    assert len(assert_sound(stamped)) == 3
    assert demoreel.repair(stamped).problems == []


def test_a_folder_of_links_reads_and_packs(stamped, tmp_path):
    """The Hub's client, DVC and git-annex all make such folders."""

    def link(source, target):
        os.symlink(os.path.relpath(source, os.path.dirname(target)), target)  # noqa: PTH120, PTH211

    links = shutil.copytree(stamped, tmp_path / "links", copy_function=link)
    assert_same(assert_sound(links), demoreel.open(stamped))
    assert len(demoreel.WindowDataset(links)[:]["obs_rgb"]) == 18
    demoreel.relabel(links, reward=lambda episode: episode["rewards"])
    assert_sound(links)


def test_shards_on_another_disk_read_and_each_refusal_has_a_remedy_that_works(stamped, tmp_path):
    (stamped / "shards").rename(disk_two := tmp_path / "two")
    (stamped / "shards").symlink_to(disk_two)
    assert len(assert_sound(stamped)) == 3
    with pytest.raises(demoreel.StoreError, match=r"behind a link.*demoreel merge FOLDER"):
        record(stamped, [3])
    demoreel.merge(stamped, tmp_path / "copy")
    assert len(record(tmp_path / "copy", [3])) == 4
    disk_two.rename(tmp_path / "unmounted")
    assert all("Mount that disk" in problem.message for problem in demoreel.check(stamped).problems)


@pytest.mark.parametrize("files", ["shards/*/steps.parquet", "shards/*/*/*/c.*", "log/*4.json"])
def test_git_lfs_pointers_are_named(stamped, files):
    next(stamped.glob(files)).write_text(LFS_POINTER)
    message = demoreel.check(stamped).problems[0].message
    assert "it is a Git LFS pointer. Run `git lfs pull`" in message
    assert "log" in files or "Restore" not in message


@pytest.mark.parametrize("format", ["hf", "lerobot", "webdataset", "minari", "mp4"])
def test_a_long_key_in_any_script_names_a_file(path, tmp_path, format):
    keys = ["前方" * 17 + "左", "前方" * 17 + "右", "𠮷" * 70]
    space = spaces.Dict({key: spaces.Box(0, 255, (16, 16, 3), "uint8") for key in keys})
    demoreel.collect_episodes(env := SampleEnv(space), path, policy="random", seed=0)
    ((_, columns),) = read_store(path)
    assert all((columns[f"obs_{key}"][0] == env.observations[0][key]).all() for key in keys)
    assert demoreel.export_episodes(path, tmp_path / "out", format).steps == 3


def test_a_share_that_lacks_full_fsync_gets_a_plain_one(tmp_path, monkeypatch):
    """macOS is stood in for."""
    import fcntl

    def refuse(descriptor, command):
        raise OSError(refusal, "refused")

    synced = []
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", synced.append)
    refusal = errno.ENOTSUP
    disk.write_durably(tmp_path / "first", b"")
    refusal = errno.EIO
    with pytest.raises(OSError, match="refused"):
        disk.write_durably(tmp_path / "second", b"")
    assert len(synced) == 1
