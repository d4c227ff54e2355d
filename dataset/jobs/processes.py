"""The worker processes that one job has on one machine.

They are started here rather than by `multiprocessing`, whose pools cannot say which task killed a
worker, and which would run the user's script again in each.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from platform import node

from demoreel.dataset.jobs.messages import BatchReply, PackedJobs, TaskBatch, receive, send
from demoreel.dataset.jobs.serving import GRACE_SECONDS

_PROGRAM = "from demoreel.dataset.jobs.serving import serve; serve()"
# Or each worker's NumPy and torch would start a thread for every core.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class WorkerPool:
    """Runs batches for any number of threads. It starts a process whenever none is idle."""

    def __init__(self, packed: PackedJobs) -> None:
        self._packed = packed
        self._lock = threading.Lock()
        self._all: set[_Worker] = set()
        self._idle: dict[int, list[_Worker]] = {}  # By the job that they hold.
        self._is_closed = False

    def run(self, batch: TaskBatch) -> BatchReply:
        with self._lock:
            if self._is_closed:
                return BatchReply(death="was dismissed")
            holds = 0 if batch.closes_job else batch.seat % len(self._packed.jobs)
            idle = self._idle.setdefault(holds, [])
            worker = idle.pop() if idle else _Worker(self._packed)
            self._all.add(worker)
        reply = worker.run(batch)
        with self._lock:
            if reply.death:
                self._all.discard(worker)
            else:
                idle.append(worker)
        return reply

    def close(self) -> None:
        with self._lock:
            self._is_closed, workers = True, list(self._all)
        deadline = time.monotonic() + GRACE_SECONDS
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.wait(deadline)


class _Worker:
    def __init__(self, packed: PackedJobs) -> None:
        self._unsent: PackedJobs | None = packed
        self._sending = threading.Lock()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**_ONE_THREAD, **os.environ, "PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for its parent to answer.
        )

    def run(self, batch: TaskBatch) -> BatchReply:
        assert self._process.stdout
        if self._unsent:
            self._send(self._unsent)
            self._unsent = None
        self._send(batch)
        with suppress(ValueError):  # It has been dismissed, and the pipe is closed.
            if isinstance(reply := receive(self._process.stdout), BatchReply):
                return reply
        self.dismiss()
        status = self.wait(time.monotonic() + GRACE_SECONDS)
        how = f"exited with status {status}" if status >= 0 else f"was killed by {_signal(-status)}"
        return BatchReply(death=f"{how} on {node()}")

    def dismiss(self) -> None:
        assert self._process.stdin
        self._send(None)  # A fork of this process may hold the pipe open, so closing is not enough.
        with self._sending, suppress(OSError):
            self._process.stdin.close()

    def wait(self, deadline: float) -> int:
        assert self._process.stdout
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
        self._process.kill()
        status = self._process.wait()
        self._process.stdout.close()
        return status

    def _send(self, message: PackedJobs | TaskBatch | None) -> None:
        assert self._process.stdin
        with self._sending, suppress(OSError, ValueError):  # Its death shows when it is read.
            send(self._process.stdin, message)


def _signal(number: int) -> str:
    return signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"
