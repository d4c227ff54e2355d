"""A run's own folder, which says which rounds are finished. The store says the rest."""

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
    """What a round collected, and how the policy that it then trained plays by itself."""

    index: int
    beta: float | None  # None where a human, or the policy's asking, decided who acts.
    episodes: int
    steps: int
    intervention_rate: float | None  # The share of those steps in which the teacher acted.
    success_rate: float | None  # Of those episodes, with that help.
    labels: int  # In the whole store, which is what was trained on.
    version: int  # Of the store.
    policy: str
    evaluation: Evaluation
    seconds: float


class _Contents(msgspec.Struct):
    format: int
    id: Id  # In the metadata of the run's episodes.
    env: dict[str, Any]  # How it was made, since the results of another would not compare.
    rounds: list[Round]


class Ledger:
    def __init__(self, folder: Path, env: dict[str, Any]) -> None:
        self.folder, self._path, env = folder, folder / "run.json", _comparable(env)
        self._contents = (
            self._read() if self._path.exists() else _Contents(_FORMAT, new_id(), env, [])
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

    def _read(self) -> _Contents:
        try:
            text = self._path.read_text("utf-8-sig")
            if (found := msgspec.json.decode(text)["format"]) != _FORMAT:
                raise ValueError(f"its format is {found}, which needs a newer demoreel")
            return msgspec.json.decode(text, type=_Contents)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{self._path} cannot be read: {error}. Give another folder to start a new run, "
                "which will train on the episodes that the store has."
            ) from error


def _comparable(env: dict[str, Any]) -> dict[str, Any]:
    """Without credentials, and without objects, whose descriptions differ in every process."""
    clean = Scrubber().value(env, is_argument=True)
    return {name: value for name, value in clean.items() if is_whole(value)}


@contextmanager
def opened_ledger(folder: Path, env: dict[str, Any]) -> Iterator[Ledger]:
    """For one process at a time. The system frees the lock of one that is killed."""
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
