"""Real processes, and the programs and data that a machine may lack."""

import io
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from demoreel import cli

PROJECT = Path(__file__).parents[2]
IMPORTED_FROM = os.pathsep.join([str(Path(__file__).parent), str(PROJECT / "src")])
ENVIRONMENT = os.environ | {"PYTHONPATH": IMPORTED_FROM, "BROWSER": "true"}

# Processes that start in milliseconds, from a parent that has no threads.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        *(
            "demoreel.collect.recording.recorder",
            "demoreel.relabelling",
            "demoreel.dataset.curation.curator",
        ),
        *("demoreel.dataset.frames.for_zarr", "pandas", "pyseccomp", "pytest", "numpy.ma"),
    ]
)


def lacking(what):
    """CI installs every program, so there a missing one is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{what}, and CI must not skip for that")
    pytest.skip(what)


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or lacking(
        f"{names[0]} is not installed"
    )


def public_data(name):
    folder = Path(os.environ.get("DEMOREEL_TEST_DATA", PROJECT.parent / "shared" / "data"))
    if not (folder / name).exists():
        pytest.skip(f"there is no {folder / name}; DEMOREEL_TEST_DATA can name another folder")
    return folder / name


def command(*words):
    return [sys.executable, "-m", "demoreel", *map(str, words)]


def run(*words, status=0, cwd="."):
    """Run a command in this process. It must exit as expected."""
    out, err = (
        io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True)
        for _ in "12"
    )
    with chdir(cwd), _own_imports(), redirect_stdout(out), redirect_stderr(err):
        code = cli.run(list(map(str, words)))
    done = subprocess.CompletedProcess(
        words, code, *(s.buffer.getvalue().decode() for s in (out, err))
    )
    assert code == status, done.stdout + done.stderr
    return done


@contextmanager
def _own_imports():
    """A command may import a user's module from a folder, and the next must not find it."""
    path = list(sys.path)
    try:
        yield
    finally:
        added, sys.path[:] = set(sys.path) - set(path), path
        for name, module in list(sys.modules.items()):
            if str(Path(vars(module).get("__file__") or "/").parent) in added:
                del sys.modules[name]


def run_process(*words, status=0, timeout=600, **options):
    """Run a command in a process of its own. It must exit as expected, with no traceback."""
    done = subprocess.run(
        command(*words), env=ENVIRONMENT, capture_output=True, text=True, timeout=timeout, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


@contextmanager
def running(words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=ENVIRONMENT, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def link_of(process):
    """The page that a running command serves. A first run says before it that it is compiling."""
    line = next(line for line in process.stderr if "http://" in line)
    return re.search(r"http://127\.0\.0\.1\S+", line)[0]


def python(code, *arguments, **options):
    words = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(
        words, env=ENVIRONMENT, capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


def example(name, *arguments):
    script = (
        f"import runpy; runpy.run_path({str(PROJECT / 'examples' / name)!r}, run_name='__main__')"
    )
    return python(script, *arguments).stdout.splitlines()
