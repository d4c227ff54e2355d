"""What every format is given: the episodes, by split, and a folder to write them in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.fetching import fetched
from demoreel.dataset.format.edits import trimmed
from demoreel.dataset.formats.exporting.reading import episodes_of
from demoreel.dataset.jobs import Workers
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode


@dataclass
class ExportReport:
    """The ids of the episodes in each split, and a line for each that was skipped as damaged."""

    format: str
    path: str
    splits: dict[str, list[str]] = field(default_factory=dict)
    steps: int = 0
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def exported(self) -> list[str]:
        """All the ids, in the order in which they were written."""
        return [episode_id for ids in self.splits.values() for episode_id in ids]


@dataclass(frozen=True)
class Part:
    """What one task writes."""

    split: str
    episodes: range  # Their positions in the split.


@dataclass(frozen=True)
class ExportOptions:
    """What the caller asked for."""

    options: dict[str, Any]  # The format's own.
    validation: float | None
    license: str | None
    notes: bool  # Whether curators' notes go too.
    workers: Workers
    resume: bool


@dataclass
class Job:
    format: str
    asked: ExportOptions
    store: Store
    splits: dict[str, Store]  # None is empty.
    folder: Path  # To write in. It will be renamed to `target`.
    scratch: Path  # For the parts.
    target: Path
    ticks: Iterator[int]
    columns: dict[str, Column]  # Those that the episodes have values in.
    notes: list[str] = field(default_factory=list)

    def episodes(self, part: Part) -> Iterator[Episode]:
        """Progress is shown as they go."""
        for episode in fetched(episodes_of(self.splits[part.split], part.episodes)):
            next(self.ticks, None)
            yield episode

    def before(self, part: Part) -> tuple[int, int]:
        """How many episodes and steps of its split come before it."""
        first = part.episodes.start
        return first, int(self.splits[part.split].lengths[:first].sum())

    def cut(self, stretches: Callable[[Episode], Iterable[range]]) -> None:
        """Put some stretches of each episode's steps in its place, each as an episode."""
        edits = {
            split: [
                trimmed(state, state.offset + steps.start, state.offset + steps.stop)
                for episode, state in zip(episodes_of(view), view._states(), strict=True)
                for steps in stretches(episode)
            ]
            for split, view in self.splits.items()
        }
        every = [edit for own in edits.values() for edit in own]
        self.store = self.store._over(self.store._catalog.showing(every), np.arange(len(every)))
        ends = dict(zip(edits, accumulate(map(len, edits.values())), strict=True))
        self.splits = {
            split: self.store.select(range(ends[split] - len(own), ends[split]))
            for split, own in edits.items()
            if own
        }

    def apart(self, split: str) -> "Job":
        """For a format whose readers know no splits. A held-out split has a folder of its own."""
        folder = self.folder / folder_of(split)
        return replace(
            self, store=self.splits[split], splits={split: self.splits[split]}, folder=folder
        )

    def path(self, relative: str) -> Path:
        """A place for a new file."""
        path = self.folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def folder_of(split: str) -> str:
    """Where `Job.apart` puts a split, as the beginning of a path."""
    return "" if split == "train" else f"{split}/"
