"""Works through a store's episodes, in this process or in several."""

import multiprocessing
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from typing import Any, Protocol, TypeVar

import cloudpickle
import gymnasium as gym

from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, RolloutError, describe

T = TypeVar("T", covariant=True)

_own: tuple[Store, "Job[Any]"]  # In a worker.


class Job(Protocol[T]):
    def __call__(self, episode: Episode) -> T: ...

    def close(self) -> None: ...


def for_each(store: Store, job: Job[T], workers: int, progress: Progress) -> list[T]:
    """In the store's order."""
    workers = min(whole("workers", workers, 1), len(store))
    if workers <= 1:
        with closing(job):
            return [job(store[index]) for index in progress(range(len(store)))]
    # A new process lacks the envs that this one has registered.
    ids = set(store._fact("env_id").to_pylist()) & gym.registry.keys()
    try:
        parcel = cloudpickle.dumps((store, job, {name: gym.registry[name] for name in ids}))
    except Exception as error:
        raise InputError(
            f"The env cannot be sent to a worker: {describe(error)}. Use one."
        ) from error
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _unpack, (parcel,))
    try:
        results = pool.map(_work, range(len(store)), chunksize=len(store) // (64 * workers) + 1)
        return [next(results) for _ in progress(range(len(store)))]
    except BrokenProcessPool as error:
        raise RolloutError(
            "A worker died. Use one, to see why. A script that uses several must do so under "
            "`if __name__ == '__main__':`."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _unpack(parcel: bytes) -> None:
    global _own
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    store, job, envs = cloudpickle.loads(parcel)
    gym.registry.update(envs)
    _own = store, job


def _work(index: int) -> Any:
    store, job = _own
    return job(store[index])
