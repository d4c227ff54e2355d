"""Real limits, each met in a process of its own. Mounts are private to it, and go with it."""

import ctypes
import itertools
import os
import resource
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

import demoreel
from envs import stamped_action
from faults.promises import contents, new_rewards, whole
from machine import lacking, processes
from stores import assert_sound, record, recorder

_NEW_MOUNTS, _NEW_USERS = 0x00020000, 0x10000000  # As unshare(2) has them.


def in_own_mounts(function, *arguments):
    with ProcessPoolExecutor(1, processes) as child:
        if not child.submit(_become_root).result():
            lacking("this system does not let a user mount a small disk")
        return child.submit(function, *arguments).result()


def _become_root():
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None).unshare(_NEW_USERS | _NEW_MOUNTS):
        return False
    maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
    try:
        for name, text in maps.items():
            Path("/proc/self", name).write_text(text)
    except PermissionError:
        return False
    return True


def _give_up_privileges():
    """Root may write whatever the mode says, but not with no capabilities."""
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()  # See capset(2).
    assert not ctypes.CDLL(None).capset(header, none)


def _mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


def fill_a_disk(folder, kilobytes):
    """The disk grows once it is full, and the same process goes on."""
    _mount("-t", "tmpfs", "-o", f"size={kilobytes}k", "none", folder)
    path, steps = folder / "store", 0

    def record_for_ever():
        nonlocal steps
        with recorder(path, length=100) as env:
            for seed in itertools.count():
                env.reset(seed=seed)
                for step in range(100):
                    env.step(stamped_action(seed, step))
                    steps += 1

    with pytest.raises(demoreel.StoreError, match=r"No space left on device\. Free some space"):
        record_for_ever()
    assert demoreel.check(path).problems == []
    _mount("-o", "remount,size=64m", folder)
    assert demoreel.recover(path).problems == []
    assert assert_sound(path).lengths.sum() in (steps, steps + 1)
    return steps


def use_read_only(path, how):
    if how == "mount":
        _mount("--bind", "-o", "ro", path, path)
    else:
        for each in (path, *path.rglob("*")):
            each.chmod(0o555)
        _give_up_privileges()
    assert contents(demoreel.open(path)) == whole(0)
    assert demoreel.check(path).ok
    assert demoreel.find_garbage(path).shards == []
    remedy = {"mount": "a folder that can be written", "mode": "the folder's permissions"}[how]
    for write in (
        lambda: record(path, [5]),
        lambda: record(path / "new", [5]),
        lambda: demoreel.recover(path),
        lambda: demoreel.Curator(path).drop(demoreel.open(path)),
        lambda: demoreel.relabel(path, reward=new_rewards),
        lambda: demoreel.compact(path),
        lambda: demoreel.merge(path.with_name("other"), path),
    ):
        with pytest.raises(demoreel.StoreError, match=remedy):
            write()


def with_few_files(job, spare, path, caller):
    # A rehearsal loads the modules, which takes open files too.
    if path.exists():
        shutil.copytree(path, path.with_name("rehearsal"))
    job(path.with_name("rehearsal"), Mock())
    taken = [os.open(os.devnull, os.O_RDONLY) for _ in range(100)]  # Those leave no gap.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (taken[-1] + 1 + spare, most))
    job(path, caller)


def read_all(path, caller):
    store = demoreel.open(path)
    caller.say((contents(store), demoreel.check(path).problems, len(demoreel.history(path))))
