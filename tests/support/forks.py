"""Runs programs in forks of one Python that has already imported torch and loaded the world.

Each program still has a process of its own, but does not spend seconds on starting.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

# Modules that read the environment as they are imported, such as huggingface_hub, must not be here.
PRELOADED_MODULES = ["pandas", "torch", "torch._dynamo", "demoreel.cli"]
PRELOADED_NAMES = ["collect_episodes", "replay_episodes", "train_baseline", "Curator", "Writer"]


@contextmanager
def forking(environment):
    """Yield a function that runs `python -c CODE`, `python FILE` or `demoreel ...` in a folder."""
    words = [sys.executable, "-c", "__import__('forks').serve()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=environment, **pipes) as server:

        def run(words, cwd):
            with tempfile.TemporaryDirectory() as folder:
                outputs = [str(Path(folder, name)) for name in ("stdout", "stderr")]
                request = [words, str(cwd), dict(os.environ), outputs]
                print(json.dumps(request), file=server.stdin, flush=True)
                status = server.stdout.readline()
                assert status, "The Python that forks has died. Its error is on stderr."
                texts = [Path(name).read_text() for name in outputs]
            return subprocess.CompletedProcess(words, int(status), *texts)

        yield run


def serve():
    """Fork for each request on stdin, and answer with the program's exit status."""
    _preload()
    for line in sys.stdin:
        if not (child := os.fork()):
            _become(*json.loads(line))
            return  # Python exits as usual, and so runs the program's exit handlers.
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _preload():
    import gymnasium as gym

    import demoreel

    for name in PRELOADED_MODULES:
        import_module(name)
    for name in PRELOADED_NAMES:
        getattr(demoreel, name)
    demoreel.evaluate(gym.make("demoreel/Wood-v0"), "expert", episodes=1)
    gc.freeze()  # Or each fork's garbage collector would touch, and so copy, all this memory.


def _become(words, cwd, environment, outputs):
    signal.alarm(600)
    os.chdir(cwd)
    os.environ.update(environment)
    for number, name in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(name, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    main = vars(sys.modules["__main__"])
    match words:
        case ["demoreel", *_]:
            sys.argv = words
            import_module("demoreel.cli").main()
        case ["python", "-c", code]:
            exec(code, main)
        case ["python", name, *_]:
            file = Path(name).resolve()
            sys.argv, sys.path[0], main["__file__"] = words[1:], str(file.parent), str(file)
            exec(compile(file.read_text(), file, "exec"), main)
        case _:
            raise ValueError(f"Only python and demoreel can run in a fork, not {words}.")
