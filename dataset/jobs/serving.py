"""A worker's process. It takes batches on standard input, and answers on standard output."""

import logging
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

import cloudpickle

from demoreel.dataset.jobs.messages import (
    BatchReply,
    Job,
    PackedJobs,
    TaskBatch,
    WorkerError,
    receive,
    send,
)
from demoreel.schemas.errors import describe

GRACE_SECONDS = 10  # To close its env and commit what has ended, once it is told to stop.


def serve() -> None:
    inbox, outbox = _take_pipes()
    if (packed := receive(inbox)) is None:
        return
    server, batches = _BatchRunner(packed), SimpleQueue[TaskBatch | None]()
    signal.signal(signal.SIGINT, server.interrupt)
    threading.Thread(target=_listen, args=(inbox, batches), daemon=True).start()
    try:
        with suppress(KeyboardInterrupt, BrokenPipeError):
            for batch in iter(batches.get, None):
                send(outbox, server.answer(batch))
    finally:
        server.close()


class _BatchRunner(logging.Handler):
    """Runs batches. It returns log messages and warnings to the sender, which shows each once."""

    def __init__(self, packed: PackedJobs) -> None:
        super().__init__()
        self._packed, self._is_set_up, self._is_busy = packed, False, False
        self._job: Job[Any] | None = None
        self._width = 1
        self._notices: list[str | Warning] = []
        logging.getLogger("demoreel").addHandler(self)
        warnings.showwarning = lambda text, *_, **__: self._notices.append(UserWarning(str(text)))
        warnings.filterwarnings("ignore", ".*Overriding environment")  # Envs are registered twice.

    def emit(self, record: logging.LogRecord) -> None:
        self._notices.append(record.getMessage())

    def answer(self, batch: TaskBatch) -> BatchReply:
        started, self._is_busy = time.monotonic(), True
        try:
            outcome = cloudpickle.dumps(self._run(batch))
        except Exception as error:  # noqa: BLE001  (the sender raises it)
            outcome = _pickled(error)
        finally:
            self._is_busy = False
        notices, self._notices = self._notices, []
        return BatchReply(outcome, time.monotonic() - started, self._width, notices)

    def interrupt(self, *_: object) -> None:
        if self._is_busy:
            raise KeyboardInterrupt

    def close(self) -> None:
        job, self._job = self._job, None
        if job:
            job.close()

    def _run(self, batch: TaskBatch) -> list[Any]:
        if not self._is_set_up:
            self._packed.set_up_process()
            self._is_set_up = True
        self._job = self._job or self._packed.job(batch.seat % len(self._packed.jobs))
        results = list(self._job.run(batch.tasks))
        self._width = getattr(self._job, "width", 1)
        if batch.closes_job:
            self.close()
        return results


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Take stdin and stdout for messages, and send whatever envs and policies print to stderr."""
    pipes = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if hasattr(os, "register_at_fork"):  # A child that held it open would hide this one's death.
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, pipes[1], inheritable=False))
    return os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb")


def _listen(inbox: IO[bytes], batches: SimpleQueue[TaskBatch | None]) -> None:
    """Queue the incoming batches. If the sender goes, stop the worker, even in mid-task."""
    while batch := receive(inbox):
        batches.put(batch)
    batches.put(None)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _pickled(error: Exception) -> bytes:
    story = "".join(["In a worker:\n", *traceback.format_exception(error)]).rstrip()
    try:
        error.add_note(story)
        pickle.loads(pickled := cloudpickle.dumps(error))  # Many exceptions do not come back.
    except Exception:  # noqa: BLE001
        stand_in = WorkerError(f"A worker raised {describe(error)}")
        stand_in.add_note(story)
        return pickle.dumps(stand_in)
    return bytes(pickled)
