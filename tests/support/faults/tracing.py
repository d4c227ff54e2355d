"""Runs a job in a process that stops before each system call on a file. See seccomp_unotify(2).

The kernel does the stopping, so it is all one whether Python or a library makes the call.
"""

import fcntl
import os
import select
import struct
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import reduction
from pathlib import Path

import pytest

import demoreel
from faults import prepare_to_die
from machine import processes

if sys.platform != "linux":
    pytest.skip("only Linux lets a test stop a process at a system call", allow_module_level=True)

import pyseccomp

# What each call does, and which of its arguments are a descriptor and a path.
_CALLS = {
    **dict.fromkeys(("write", "pwrite64"), ("write", 0, None)),
    **dict.fromkeys(("writev", "pwritev", "pwritev2", "sendfile", "fallocate"), ("fill", 0, None)),
    **dict.fromkeys(("fsync", "fdatasync"), ("sync", 0, None)),
    **dict.fromkeys(("renameat", "renameat2"), ("rename", 2, 3)),
    **dict.fromkeys(("unlink", "rmdir"), ("remove", None, 0)),
    "unlinkat": ("remove", 0, 1),
    "copy_file_range": ("fill", 2, None),
    "ftruncate": ("truncate", 0, None),
    "truncate": ("truncate", None, 0),
    "open": ("open", None, 0),
    "openat": ("open", 0, 1),
    "mkdir": ("mkdir", None, 0),
    "mkdirat": ("mkdir", 0, 1),
    "link": ("link", None, 1),
    "linkat": ("link", 2, 3),
    "rename": ("rename", None, 1),
}
_NAMES = {pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name): name for name in _CALLS}
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTICE, _REPLY = struct.Struct("=QI4xi12x6Q"), struct.Struct("=QqiI")
_AT_CWD = -100


@dataclass
class Call:
    """One that has not been made yet. Setting `error` refuses it."""

    kind: str
    path: Path
    arguments: list[int]
    error: int = 0


class Traced:
    """Iterating gives the calls that `job(folder / "store", caller)` makes within `folder`.

    No sync reaches the real disk. With `patient`, a job's `rest` lasts until it has made no call
    for a second.
    """

    def __init__(self, job, folder, *, reads=False, patient=False):
        self.said = self.said_before_rest = self.error = None
        self.finished, self._crash = False, "the job died"
        self._folder, self._patient, self._resting = folder, patient, False
        self._line, theirs = processes.Pipe()
        self._process = processes.Process(
            target=_run, args=(job, folder / "store", theirs, reads), daemon=True
        )
        self._process.start()
        theirs.close()
        self._listener = reduction.recv_handle(self._line)
        self._memory = os.open(f"/proc/{self._process.pid}/mem", os.O_RDONLY)

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        self._process.kill()
        self._process.join()
        self._listen()
        self._line.close()
        os.close(self._listener)
        os.close(self._memory)

    def __iter__(self):
        while notice := self._next_notice():
            number, _, which, *arguments = _NOTICE.unpack(notice)
            call = self._describe(_NAMES[which], arguments)
            if call.path.is_relative_to(self._folder):
                yield call
            elif not call.path.is_relative_to("/dev") and "__pycache__" not in call.path.parts:
                # It may read modules, write to pipes, and keep what numba has compiled.
                assert call.kind in ("open", "write", "fill"), f"{call} is outside the store"
            flags = 0 if call.error or call.kind == "sync" else _CONTINUE
            with suppress(FileNotFoundError):  # Its process has exited.
                fcntl.ioctl(self._listener, _SEND, _REPLY.pack(number, 0, -call.error, flags))
        assert self.finished or self.error, self._crash

    def tear(self, call):
        """Do half of a write, as a kill in the middle of it would."""
        descriptor, address, size = call.arguments[:3]
        facts = Path(f"/proc/{self._process.pid}/fdinfo/{descriptor}").read_text().split()
        with call.path.open("r+b") as file:
            file.seek(int(facts[facts.index("pos:") + 1]))
            file.write(os.pread(self._memory, size // 2, address))

    def _next_notice(self):
        watched = select.poll()
        for descriptor in (self._listener, self._line):
            watched.register(descriptor, select.POLLIN)
        while True:
            ready = dict(watched.poll(1000 * (self._patient if self._resting else 120)))
            if not self._listen():
                return None
            if ready.get(self._listener, 0) & select.POLLIN:
                with suppress(FileNotFoundError):
                    fcntl.ioctl(self._listener, _RECEIVE, notice := bytearray(_NOTICE.size))
                    return notice
            elif not ready:
                assert self._resting, "the job hangs"
                self.said_before_rest, self._resting = self.said, False
                self._line.send(None)

    def _listen(self):
        """Whether the job is still running."""
        try:
            while self._line.poll():
                setattr(self, *self._line.recv())
        except (EOFError, ConnectionResetError):
            return False
        return not (self.finished or self.error)

    def _describe(self, name, arguments):
        kind, descriptor_at, path_at = _CALLS[name]
        descriptor = _AT_CWD if descriptor_at is None else _signed(arguments[descriptor_at])
        link = "cwd" if descriptor == _AT_CWD else f"fd/{descriptor}"
        path = Path(f"/proc/{self._process.pid}/{link}").readlink()
        if path_at is not None:
            text = os.pread(self._memory, 4096, arguments[path_at]).partition(b"\0")[0]
            path /= os.fsdecode(text)
        if kind == "open" and arguments[path_at + 1] & (os.O_CREAT | os.O_TRUNC):
            kind = "create"
        return Call(kind, path, arguments)


class Caller:
    """A job's line to its test."""

    def __init__(self, line):
        self._line = line

    def say(self, what):
        self._line.send(("said", what))

    def rest(self):
        self._line.send(("_resting", True))
        self._line.recv()


def _run(job, path, line, reads):
    sys.dont_write_bytecode = True
    prepare_to_die()
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for name, (kind, _, path_at) in _CALLS.items():
        if kind != "open" or reads:
            rules.add_rule(pyseccomp.NOTIFY, name)
            continue
        for flag in (os.O_CREAT, os.O_TRUNC):
            is_set = pyseccomp.Arg(path_at + 1, pyseccomp.MASKED_EQ, flag, flag)
            rules.add_rule(pyseccomp.NOTIFY, name, is_set)
    listener = os.dup(line.fileno())  # The lowest number that is free, which the filter takes.
    os.close(listener)
    rules.load()
    reduction.send_handle(line, listener, None)
    try:
        job(path, Caller(line))
    except demoreel.StoreError as error:
        line.send(("error", str(error)))
    except Exception:  # noqa: BLE001  (the test fails, and shows it)
        line.send(("_crash", traceback.format_exc()))
    else:
        line.send(("finished", True))


def _signed(argument):
    return (argument + 2**31) % 2**32 - 2**31
