"""Works through numbered tasks: in this process, in several, or on a Dask cluster.

A task may run twice, even twice at once, so it must write under a name that only one run can take.
A worker is sent only the task's number, and returns only a small result.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from demoreel.dataset.format.root import is_store
from demoreel.dataset.jobs.dispatch import Dispatcher, LocalPool, Pool
from demoreel.dataset.jobs.messages import Job, PackedJobs, marked
from demoreel.dataset.jobs.processes import WorkerPool
from demoreel.dataset.storage import Root
from demoreel.dataset.writing.recovery import recover
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.errors import InputError

T = TypeVar("T")

_MOST_HERE, _MOST_ON_A_CLUSTER = 1024, 100_000


@dataclass(frozen=True)
class Workers:
    """Where work runs: in `count` local processes, or on up to `count` threads of a `cluster`."""

    count: int | None = None
    cluster: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.count is not None:
            whole("workers", self.count, 1, _MOST_ON_A_CLUSTER if self.cluster else _MOST_HERE)
        named = isinstance(self.cluster, str | os.PathLike) and os.fspath(self.cluster).strip()
        if self.cluster is not None and not named:
            raise InputError(
                "cluster is a Dask scheduler's address, such as 'tcp://10.0.0.5:8786', or its "
                f"scheduler file, not {self.cluster!r}."
            )

    @property
    def is_alone(self) -> bool:
        """Whether the work stays in this process."""
        return self.cluster is None and self.count in (None, 1)

    def run(
        self,
        job: Job[T] | Sequence[Job[T]],
        tasks: Sequence[int],
        name: Callable[[int], str],
        progress: Progress = iter,
        *,
        target: object = None,
        ready: Callable[[], bool] = lambda: True,
    ) -> list[T]:
        """Run the tasks, and return their results in the order that the job gives them.

        Several jobs are alternatives, such as one for each game, and only one worker holds each at
        a time. `name` describes a task, for messages. `target` is where the tasks write. Tasks run
        one at a time until `ready` returns True.
        """
        jobs = job if isinstance(job, Sequence) else [job]
        if self.is_alone or not tasks:
            with closing(jobs[0]):
                return list(jobs[0].run(progress(tasks)))
        most = min(self.count or len(tasks), len(tasks), len(jobs) if jobs[1:] else len(tasks))
        with (
            marked(target if self.cluster else None) as marker,
            closing(self._pool(PackedJobs.of(jobs, marker), most)) as pool,
        ):
            finished = Dispatcher(pool, tasks, name, ready).results()
            results = dict(next(finished) for _ in progress(tasks))
        return [results[task] for task in tasks]

    def write(
        self,
        job: Job[T] | Sequence[Job[T]],
        store: Root,
        tasks: Sequence[int],
        name: Callable[[int], str],
        progress: Progress = iter,
    ) -> list[T]:
        """Run tasks that add episodes to a store. They run one at a time until the store exists."""
        results = self.run(job, tasks, name, progress, target=store, ready=lambda: is_store(store))
        if not self.is_alone and is_store(store):
            recover(store)  # Clears away what dead workers left.
        return results

    def _pool(self, packed: PackedJobs, most: int) -> Pool:
        if self.cluster is None:
            return LocalPool(WorkerPool(packed), most)
        from demoreel.dataset.jobs.cluster import ClusterPool  # Dask is optional.

        return ClusterPool(os.fspath(self.cluster), packed, most)
