"""Hands out tasks in batches, and hands them out again if their worker dies."""

import logging
import pickle
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, Protocol

from demoreel.dataset.jobs.messages import BatchReply, TaskBatch, WorkerError
from demoreel.dataset.jobs.processes import WorkerPool
from demoreel.schemas.errors import some_of

ATTEMPTS = 3
_HOPELESS = 3  # Tasks given up in a row, after which the rest are not tried.
_BATCH_SECONDS = 2.0  # Long beside a wait for the disk, and short beside a job.
_POLL_SECONDS = 0.1

logger = logging.getLogger("demoreel")


class Pool(Protocol):
    def seats(self) -> int:
        """Return how many batches may be in progress at once, for now."""

    def submit(self, batch: TaskBatch) -> Future[BatchReply]: ...

    def reply(self, done: Future[BatchReply]) -> BatchReply: ...

    def close(self) -> None:
        """Stop the workers, whatever they are doing, and wait for them."""


class LocalPool:
    def __init__(self, workers: WorkerPool, seats: int) -> None:
        self._workers, self._seats = workers, seats
        self._threads = ThreadPoolExecutor(seats, "demoreel")  # Each only waits for a process.

    def seats(self) -> int:
        return self._seats

    def submit(self, batch: TaskBatch) -> Future[BatchReply]:
        return self._threads.submit(self._workers.run, batch)

    def reply(self, done: Future[BatchReply]) -> BatchReply:
        try:
            return done.result()
        except OSError as error:
            raise WorkerError(f"A worker cannot be started: {error}. Use fewer.") from error

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown()


class Dispatcher:
    def __init__(
        self,
        pool: Pool,
        tasks: Sequence[int],
        name: Callable[[int], str],
        ready: Callable[[], bool],
    ) -> None:
        self._pool, self._name, self._ready = pool, name, ready
        self._waiting = deque(tasks)
        self._again: deque[int] = deque()  # Retried one by one, to find which task kills workers.
        self._out: dict[Future[BatchReply], TaskBatch] = {}
        self._size, self._width, self._is_ready = 1, 1, False
        self._deaths = Counter[int]()
        self._lost: dict[int, str] = {}  # With how the last worker died.
        self._lost_in_a_row = 0
        self._said: set[str] = set()

    def results(self) -> Iterator[tuple[int, Any]]:
        """Yield each task and its result as it finishes. A lost task does not stop the rest."""
        self._hand_out(warm_up=True)
        while self._waiting or self._again or self._is_working():
            for done in wait(self._out, _POLL_SECONDS, FIRST_COMPLETED).done:
                yield from self._take_in(self._out.pop(done), self._pool.reply(done))
            if self._lost_in_a_row >= _HOPELESS:
                break
            self._hand_out()
        if self._lost:
            raise self._failure()

    def _is_working(self) -> bool:
        return any(batch.tasks for batch in self._out.values())

    def _hand_out(self, warm_up: bool = False) -> None:
        self._is_ready = self._is_ready or self._ready()
        seats, taken = self._pool.seats(), {batch.seat for batch in self._out.values()}
        for seat in (seat for seat in range(seats) if seat not in taken):
            tasks = self._next_tasks(seats) if self._is_ready or not self._is_working() else []
            if not (tasks or warm_up):  # An empty batch has a worker load the job meanwhile.
                return
            batch = TaskBatch(seat, tasks)
            self._out[self._pool.submit(batch)] = batch

    def _next_tasks(self, seats: int) -> list[int]:
        if self._again:
            return [self._again.popleft()]
        share = -(-len(self._waiting) // (2 * seats))  # So that all end at about the same time.
        size = min(max(min(self._size, share), self._width), len(self._waiting))
        return [self._waiting.popleft() for _ in range(size)]

    def _take_in(self, batch: TaskBatch, reply: BatchReply) -> Iterator[tuple[int, Any]]:
        for notice in reply.notices:
            self._say_once(notice)
        if reply.death:
            self._retry_or_give_up(batch.tasks, reply.death)
            return
        if isinstance(outcome := pickle.loads(reply.outcome), Exception):
            raise outcome
        self._width = reply.width
        if batch.tasks:
            fitting = int(len(batch.tasks) * _BATCH_SECONDS / max(reply.seconds, 1e-6))
            self._size, self._lost_in_a_row = min(fitting, 4 * len(batch.tasks)), 0
        yield from zip(batch.tasks, outcome, strict=True)

    def _retry_or_give_up(self, tasks: Sequence[int], death: str) -> None:
        if len(tasks) == 1:
            self._deaths.update(tasks)
            if self._deaths[tasks[0]] == ATTEMPTS:
                self._lost[tasks[0]] = death
                self._lost_in_a_row += 1
                return
        if tasks:
            self._again += tasks
            logger.warning("A worker %s. Trying again: %s.", death, self._names(tasks))

    def _say_once(self, notice: str | Warning) -> None:
        if str(notice) not in self._said:
            self._said.add(str(notice))
            if isinstance(notice, Warning):
                warnings.warn(notice, stacklevel=1)
            else:
                logger.warning("%s", notice)

    def _failure(self) -> WorkerError:
        stopped = self._waiting or self._again or self._is_working()
        rest = "The job was stopped, and what is done is kept" if stopped else "All else is done"
        return WorkerError(
            f"Gave up on {self._names(sorted(self._lost))}: {ATTEMPTS} workers died of "
            f"{'each' if len(self._lost) > 1 else 'it'}, and the last "
            f"{[*self._lost.values()][-1]}. {rest}. Look for a crash in the env or a lack of "
            "memory; with no workers, it happens in plain view."
        )

    def _names(self, tasks: Sequence[int]) -> str:
        return some_of([self._name(task) for task in tasks])
