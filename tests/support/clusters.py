"""A real Dask scheduler and workers, on loopback alone, and policies that kill their workers."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil

import demoreel
import machine
from envs import stamp_policy

# To name itself, Dask asks for the route to a public address. The hook holds it to loopback.
_DASK = """
import sys
def only_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        assert arguments[1][0] == "127.0.0.1", arguments
import dask.__main__, distributed.comm.inproc
sys.addaudithook(only_loopback)
distributed.comm.inproc.global_manager._ip = "127.0.0.1"
dask.__main__.main()
"""
# By default each process wakes a hundred times a second to watch itself.
_QUIET = {
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "5s",
}
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(ExitStack):
    """Its workers have no nanny, so one that is killed stays dead."""

    def __init__(self, folder, workers=2):
        super().__init__()
        self.file, self._folder = folder / "scheduler.json", folder
        self.scheduler = self._start("scheduler", "--port", "0")
        self.address = machine.wait_for(self._address)
        self.workers = [self.add_worker() for _ in range(workers)]

    def add_worker(self, threads=1, **environment):
        words = ["--no-nanny", "--nthreads", str(threads), "--local-directory", self._folder]
        return self._start("worker", *words, **environment)

    def _address(self):
        assert self.scheduler.poll() is None, (self._folder / "dask.log").read_text()
        text = self.file.read_text() if self.file.exists() else ""
        return text.endswith("}") and json.loads(text)["address"]

    def _start(self, *words, **environment):
        words = [sys.executable, "-c", _DASK, *words, "--scheduler-file", self.file, *_LOOPBACK]
        log = self.enter_context((self._folder / "dask.log").open("a"))
        process = subprocess.Popen(
            words,
            env=machine.ENVIRONMENT | _QUIET | environment,
            cwd=self._folder,
            stdout=log,
            stderr=log,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process


def workers_of(pid):
    """The live processes that a process has started for jobs."""
    found = []
    for child in psutil.Process(pid).children():
        try:
            found += [child] if "jobs.serving" in " ".join(child.cmdline()) else []
        except psutil.Error:
            continue
    return found


def is_first(folder, name):
    """True for one caller only, among all processes."""
    try:
        Path(folder, name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def die(and_parent=False):
    if and_parent:
        os.kill(os.getppid(), signal.SIGKILL)
    os.kill(os.getpid(), signal.SIGKILL)


@dataclass
class Saboteur:
    """Plays as `stamp_policy` does, but at step 3 of some seeds it kills its worker, or waits."""

    folder: Path
    once: tuple = ()
    always: tuple = ()
    with_parent: tuple = ()  # Once, and its Dask worker too.
    waits: tuple = ()  # Until there is a file named "go".

    def __call__(self, observation):
        seed, step = observation["state"].astype(int)
        if step == 3:
            is_new = is_first(self.folder, f"seed {seed}")
            if seed in self.always or (is_new and seed in (*self.once, *self.with_parent)):
                die(and_parent=seed in self.with_parent)
            while seed in self.waits and not (self.folder / "go").exists():
                time.sleep(0.01)
        return stamp_policy(observation)


def hesitant(observation):
    """For a command, which runs in the folder."""
    return Saboteur(Path.cwd(), waits=range(4, 9))(observation)


class Overlapping:
    """If its folder has a file named "overlap", seed 1 waits until another worker has begun one."""

    def reset(self, seed):
        self._seed, deadline = seed, time.monotonic() + 60
        if seed > 2:  # No batch has both.
            Path("overlap").unlink(missing_ok=True)
        while seed == 1 and Path("overlap").exists() and time.monotonic() < deadline:
            time.sleep(0.01)

    def __call__(self, observation):
        return demoreel.Controls(move_z=1, yaw_delta=self._seed)


overlapping = Overlapping()
