"""What a worker is sent, and what it sends back."""

import os
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from platform import node
from typing import IO, Any, Protocol, Self, TypeVar

import cloudpickle
import gymnasium as gym

from demoreel.dataset.storage import disk
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError, describe

T = TypeVar("T", covariant=True)


class WorkerError(RolloutError):
    """Workers, or their cluster, failed. What they had finished is kept."""


class Job(Protocol[T]):
    """Work that is divided into numbered tasks.

    Each worker gets a copy, so a job should open what it needs when it is first run. A job that
    works on several tasks at once has an attribute `width`, which says how many.
    """

    def run(self, tasks: Iterable[int]) -> Iterator[T]:
        """Yield a result for each task. When the iterator ends, all that they wrote is durable."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class TaskBatch:
    seat: int  # Unique among the batches in progress.
    tasks: Sequence[int]
    closes_job: bool = False  # Close the job afterwards, since another machine may want its game.


@dataclass(frozen=True)
class BatchReply:
    """A worker's answer. The outcome stays pickled, so a Dask worker need not import its types."""

    outcome: bytes = b""  # The results, or an exception.
    seconds: float = 0.0
    width: int = 1
    notices: Sequence[str | Warning] = ()
    death: str | None = None  # How the worker died, if it did.


@dataclass(frozen=True)
class PackedJobs:
    """The pickled jobs, with the sender's registered envs, working folder and import path."""

    jobs: Sequence[bytes]
    envs: Sequence[bytes]
    marker: Path | None
    folder: str = field(default_factory=os.getcwd)
    path: Sequence[str] = field(default_factory=lambda: list(map(os.path.abspath, sys.path)))
    versions: str = field(default_factory=lambda: _versions())

    @classmethod
    def of(cls, jobs: Sequence[Job[Any]], marker: Path | None = None) -> Self:
        envs = []
        for spec in list(gym.registry.values()):
            with suppress(Exception):  # If it is needed, the worker says that it is unknown.
                envs.append(cloudpickle.dumps(spec))
        try:
            return cls([cloudpickle.dumps(job) for job in jobs], envs, marker)
        except Exception as error:
            raise InputError(
                f"The work cannot be sent to a worker: {describe(error).rstrip('.')}. Give a "
                "policy as MODULE:NAME and an env as a function that makes it, or use one worker."
            ) from error

    def set_up_process(self) -> None:
        """Give this process the sender's working folder, import path and registered envs."""
        if self.versions != _versions():
            raise WorkerError(
                f"The job is from {self.versions}, but a worker on {node()} has {_versions()}. "
                "Install the same on all."
            )
        if self.marker and not self.marker.exists():
            raise WorkerError(
                f"A worker on {node()} does not share the folder {self.marker.parent}. Write to "
                "a file system that every machine has at that path, or to an s3:// store."
            )
        with suppress(OSError):
            os.chdir(self.folder)
        sys.path += [folder for folder in self.path if folder not in sys.path]
        for pickled in self.envs:
            with suppress(Exception):
                spec = pickle.loads(pickled)
                gym.registry[spec.id] = spec

    def job(self, number: int) -> Job[Any]:
        try:
            job: Job[Any] = pickle.loads(self.jobs[number])
        except DemoreelError:
            raise
        except Exception as error:
            raise WorkerError(
                f"A worker on {node()} cannot load the work: {describe(error).rstrip('.')}. "
                "Every worker needs the packages and modules that this process has."
            ) from error
        return job


@contextmanager
def marked(target: object) -> Iterator[Path | None]:
    """Put a marker file in or above a folder, so that workers can check that they share it.

    Without the check, each machine could silently write to its own disk.
    """
    if not isinstance(target, Path):
        yield None
        return
    marker = next(filter(Path.is_dir, (target, *target.parents))) / f".{disk.new_id()}.tmp"
    with disk.writing(target):
        marker.touch()
    try:
        yield marker
    finally:
        marker.unlink(missing_ok=True)


def send(pipe: IO[bytes], message: PackedJobs | TaskBatch | BatchReply | None) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Read a message. Return None if the other end has gone."""
    try:
        return pickle.load(pipe)
    except (EOFError, OSError, pickle.UnpicklingError):
        return None


def _versions() -> str:
    return f"demoreel {version('demoreel')} on Python {sys.version_info[0]}.{sys.version_info[1]}"
