"""A DAgger run's folder, which records the finished rounds. The store holds the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import msgspec

from demoreel.collect.rollout.results import Evaluation
from demoreel.dataset.storage.disk import new_id, replace_durably
from demoreel.schemas.errors import InputError, StoreError
from demoreel.schemas.places import Id
from demoreel.schemas.plain import is_whole
from demoreel.schemas.privacy import Scrubber

_FORMAT = 1


@dataclass(frozen=True)
class Round:
    """What one DAgger round collected, and how well the policy that it trained plays alone.

    Attributes:
        index: The round's number, from 0.
        beta: The chance that the expert acted at each step. It is None if a human, or the policy's
            asking for help, decided who acted.
        episodes: The number of episodes that the round collected.
        steps: The number of steps in those episodes.
        intervention_rate: The share of those steps in which the teacher acted.
        success_rate: The share of those episodes that succeeded, with the teacher's help.
        labels: The number of labelled steps in all the episodes that were trained on.
        version: The version of the store that was trained on.
        policy: The name of the trained policy.
        evaluation: The `Evaluation` of the trained policy.
        seconds: How long the round took.
    """

    index: int
    beta: float | None
    episodes: int
    steps: int
    intervention_rate: float | None
    success_rate: float | None
    labels: int
    version: int
    policy: str
    evaluation: Evaluation
    seconds: float


class _RunFile(msgspec.Struct):
    format: int
    id: Id  # The run's episodes have this id in their metadata.
    env: dict[str, Any]  # How the env was made. Results from another env would not be comparable.
    rounds: list[Round]


class Ledger:
    def __init__(self, folder: Path, env: dict[str, Any]) -> None:
        self.folder, self._path, env = folder, folder / "run.json", _comparable(env)
        self._contents = (
            self._read() if self._path.exists() else _RunFile(_FORMAT, new_id(), env, [])
        )
        self.id, self.rounds = self._contents.id, self._contents.rounds
        was = _comparable(self._contents.env)
        changed = [f"{k} was {was.get(k)!r}" for k in was | env if was.get(k) != env.get(k)]
        if changed and self.rounds:
            raise InputError(
                f"The run in {folder} had another env: {', '.join(changed)}. Make it as it was, or "
                "give another folder for a new run."
            )
        self._contents.env = env
        self._write()

    def add(self, finished: Round) -> None:
        self.rounds.append(finished)
        self._write()

    def checkpoint(self, index: int) -> Path:
        return self.folder / f"round-{index}.safetensors"

    def _write(self) -> None:
        replace_durably(self._path, msgspec.json.format(msgspec.json.encode(self._contents)))

    def _read(self) -> _RunFile:
        try:
            text = self._path.read_text("utf-8-sig")
            if (found := msgspec.json.decode(text)["format"]) != _FORMAT:
                raise ValueError(f"its format is {found}, which needs a newer demoreel")
            return msgspec.json.decode(text, type=_RunFile)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{self._path} cannot be read: {error}. Give another folder to start a new run, "
                "which will train on the episodes that the store has."
            ) from error


def _comparable(env: dict[str, Any]) -> dict[str, Any]:
    """Drop credentials from an env's arguments, and objects, whose `repr` differs by process."""
    clean = Scrubber().value(env, is_argument=True)
    return {name: value for name, value in clean.items() if is_whole(value)}


@contextmanager
def opened_ledger(folder: Path, env: dict[str, Any]) -> Iterator[Ledger]:
    """Lock the folder and yield its ledger. The system frees the lock of a killed process."""
    lock = filelock.FileLock(folder / "lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise StoreError(
            f"Another process is running DAgger in {folder}. Wait for it, or give another folder."
        ) from None
    except OSError as error:
        raise StoreError(f"Cannot use {folder}: {error.strerror}. Give another folder.") from error
    try:
        yield Ledger(folder, env)
    finally:
        lock.release()
