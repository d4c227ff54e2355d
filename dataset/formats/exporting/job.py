"""What a format's writer receives: the episodes of each split, and a folder to write in."""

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
    """What `export_episodes` has written.

    Attributes:
        format: The name of the format.
        path: The folder that holds the export.
        splits: The ids of the episodes in each split.
        steps: The number of steps that were written.
        notes: Sentences that say what the export has changed or left out.
        skipped: A line for each episode that was left out because it is damaged.
    """

    format: str
    path: str
    splits: dict[str, list[str]] = field(default_factory=dict)
    steps: int = 0
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def exported(self) -> list[str]:
        """The ids of all the exported episodes, in the order in which they were written."""
        return [episode_id for ids in self.splits.values() for episode_id in ids]


@dataclass(frozen=True)
class Part:
    """The episodes that one task writes."""

    split: str
    episodes: range  # The episodes' positions in the split.


@dataclass(frozen=True)
class ExportOptions:
    """What the caller asked for."""

    options: dict[str, Any]  # The options that belong to the format.
    validation: float | None
    license: str | None
    notes: bool  # Whether to include curators' notes.
    workers: Workers
    resume: bool


@dataclass
class ExportJob:
    format: str
    asked: ExportOptions
    store: Store
    splits: dict[str, Store]  # No split is empty.
    folder: Path  # The writer writes here. The folder is then renamed to `target`.
    scratch: Path  # The folder that holds the parts.
    target: Path
    ticks: Iterator[int]
    columns: dict[str, Column]  # The columns in which the episodes have values.
    notes: list[str] = field(default_factory=list)

    def episodes(self, part: Part) -> Iterator[Episode]:
        """Yield a part's episodes, and advance the progress bar for each."""
        for episode in fetched(episodes_of(self.splits[part.split], part.episodes)):
            next(self.ticks, None)
            yield episode

    def before(self, part: Part) -> tuple[int, int]:
        """Count the episodes and the steps that come before a part in its split."""
        first = part.episodes.start
        return first, int(self.splits[part.split].lengths[:first].sum())

    def cut(self, stretches: Callable[[Episode], Iterable[range]]) -> None:
        """Replace each episode with some stretches of its steps, each of which is an episode."""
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

    def apart(self, split: str) -> "ExportJob":
        """Make a job that writes one split as its own dataset, for formats that lack splits."""
        folder = self.folder / folder_of(split)
        return replace(
            self, store=self.splits[split], splits={split: self.splits[split]}, folder=folder
        )

    def path(self, relative: str) -> Path:
        """Return the path for a new file, and create its folder."""
        path = self.folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def folder_of(split: str) -> str:
    """Return the prefix of the paths under which `ExportJob.apart` puts a split."""
    return "" if split == "train" else f"{split}/"
