import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

import old_mod
from machine import ENVIRONMENT, PROJECT, lacking, program

MOD = PROJECT / "mod"
PACKAGES = {
    "libgoogle-gson-java": "gson",
    "libslf4j-java": "slf4j-api",
    "junit5": "junit-jupiter-api",
    "libasm-java": "asm-tree",
}


class FakeGame:
    """The mod's core in a process of its own, with the fake game behind it."""

    def __init__(self, process):
        self.process = process
        self.port = int(process.stdout.readline())

    def happen(self, event="nothing"):
        """Send an event to the window. Return the game's `frozen`, `keys_down` and `ticks`."""
        print(event, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@pytest.fixture(scope="session")
def make():
    """Runs the mod's Makefile, and returns what it printed."""
    for package, jar in PACKAGES.items():
        if not Path(f"/usr/share/java/{jar}.jar").exists():
            lacking(f"{package} is not installed")
    environment = os.environ | {"JAVA_HOME": str(old_mod.jdk()), "MAKEFLAGS": ""}
    command = [program("make"), "--silent"]

    def run(*words, folder=MOD, status=0):
        options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run([*command, *words], timeout=600, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    with FileLock(MOD / "build/lock"):  # Workers share what is compiled.
        run("classes")
    return run


@pytest.fixture(scope="session")
def start_game(make):
    words = make("fake-command").splitlines()

    @contextmanager
    def start():
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": MOD}
        with subprocess.Popen(
            words, env=ENVIRONMENT | {"DEMOREEL_PORT": "0"}, **options
        ) as process:
            try:
                yield FakeGame(process)
            finally:
                process.kill()

    return start


@pytest.fixture(scope="session")
def game(start_game):
    with start_game() as started:
        yield started
