"""A client in a process of its own, for a forked child.

obstore's threads do not survive a fork, and it cannot start them again, so in the child it would
wait for ever. The child starts this module as a program, and passes it requests through a pipe.
"""

import errno
import itertools
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from io import BufferedReader
from typing import IO, Any

from demoreel.dataset.storage.s3.client import Client

_PIPE_BYTES = 2**20


class Relay:
    def __init__(self, *settings: Any) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as relay; relay.main()"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=pipe,
            stdout=pipe,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for its owner, who may have episodes to commit.
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        _widen(self._replies)
        self._waiting: dict[int, Future[Any]] = {}
        self._numbers = itertools.count()
        self._sending = threading.Lock()
        self.has_ended = False
        _send(self._requests, (os.getpid(), settings))
        threading.Thread(target=self._keep_receiving, name="demoreel", daemon=True).start()

    def submit(self, method: str, *arguments: Any) -> Future[Any]:
        reply: Future[Any] = Future()
        with self._sending:
            if self.has_ended:
                reply.set_exception(_ended())
                return reply
            self._waiting[number := next(self._numbers)] = reply
            try:
                _send(self._requests, (number, method, arguments))
            except BaseException as error:
                self._process.kill()  # It may have half a request. The next starts another.
                if not isinstance(error, BrokenPipeError):
                    raise
        return reply

    def _keep_receiving(self) -> None:
        replies = BufferedReader(self._replies)  # type: ignore[type-var]
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, error, value = pickle.load(replies)
                reply = self._waiting.pop(number)
                reply.set_exception(error) if error else reply.set_result(value)
        with self._sending:
            self.has_ended = True
            self._requests.close()
        self._process.wait()
        for reply in self._waiting.values():
            reply.set_exception(_ended())


def _ended() -> ConnectionError:
    return ConnectionError(errno.EPIPE, "the process that sends this one's requests has ended")


def _widen(pipe: IO[bytes]) -> None:
    """Enlarge a pipe's buffer, so that a reply crosses it in one piece."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _send(pipe: IO[bytes], message: object) -> None:
    view = memoryview(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    while view:
        view = view[pipe.write(view) :]


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    owner, settings = pickle.load(requests)
    client, sending = Client(*settings), threading.Lock()
    threading.Thread(target=_end_with, args=(owner,), daemon=True).start()

    def answer(number: int, reply: Future[Any]) -> None:
        error = reply.exception()
        if error and not isinstance(error, OSError):
            error = ConnectionError(errno.EIO, str(error))
        with sending, suppress(BrokenPipeError):
            _send(replies, (number, error, None if error else reply.result()))

    while True:
        number, method, arguments = pickle.load(requests)
        client.submit(method, *arguments).add_done_callback(partial(answer, number))


def _end_with(owner: int) -> None:
    """Exit when the owner does. Its forks may hold the pipe open, so EOF is not enough."""
    pause = threading.Event()
    while os.getppid() == owner:
        pause.wait(1)
    os._exit(0)


def main() -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        _serve(sys.stdin.buffer, os.fdopen(1, "wb", 0))
    os._exit(0)  # Nobody waits for what is under way.
