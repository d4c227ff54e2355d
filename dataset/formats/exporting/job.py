"""What every format is given: the episodes, by split, and a folder to write them in."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.damage import damage_of
from demoreel.dataset.fetching import fetched
from demoreel.dataset.format.edits import trimmed
from demoreel.dataset.formats.exporting.contents import list_contents
from demoreel.dataset.formats.exporting.draft import drafting
from demoreel.dataset.formats.exporting.reading import episodes_of
from demoreel.dataset.formats.exporting.splits import splits_of
from demoreel.dataset.jobs import Workers
from demoreel.dataset.public import PublicStore
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError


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
class Order:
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
    order: Order
    store: Store
    splits: dict[str, Store]  # None is empty.
    folder: Path  # To write in. It will be renamed to `target`.
    scratch: Path  # For the parts.
    target: Path
    ticks: Iterator[int]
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


def run(
    write: Callable[..., None], store: Store, report: ExportReport, order: Order, progress: Progress
) -> None:
    """Have `write` make the export, and fill in the report.

    Files cannot give back half an episode, so at the first damage the work begins again with the
    episodes that read. A sound store, which is the usual kind, is read only once.
    """
    target, validation = Path(report.path), order.validation
    if not len(store):
        raise InputError(f"{store.path} {store._why_empty}.")
    store = PublicStore(store, order.notes)
    if empty := int((store.lengths == 0).sum()):
        report.notes.append(f"Episodes of no steps were left out: {empty:,}.")
        store = store.where("length > 0")
    if omitted := ", ".join(store.spec.frames.omitted_columns):
        report.notes.append(f"The store does not keep {omitted}. `demoreel render` draws frames.")
    with drafting(target, order.resume) as (folder, scratch):
        while True:
            splits = splits_of(store, validation)
            filled = {split: view for split, view in splits.items() if len(view)}
            if not filled:
                raise InputError(" ".join(["No episode can be exported.", *report.skipped[:3]]))
            ticks = iter(progress(range(len(store))))
            job = Job(report.format, order, store, filled, folder, scratch, target, ticks)
            try:
                write(job, **order.options)
                break
            except DamageError:
                if not (damage := _damage_in(store, progress)):
                    raise
            report.skipped += damage.values()
            store = store.select([episode.id for episode in store if episode.id not in damage])
            shutil.rmtree(folder)
            folder.mkdir()
        list_contents(folder, target.name, store.path)
        list(ticks)
    ids = {split: view._fact("id").to_pylist() for split, view in job.splits.items()}
    report.splits = {split: list(dict.fromkeys(own)) for split, own in ids.items()}
    report.steps = int(job.store.lengths.sum())
    report.notes += [
        f"No episode fell to the {split} split, so there is none. Change the share."
        for split in splits
        if split not in filled and validation not in (0, 1)
    ]
    report.notes += job.notes


def _damage_in(store: Store, progress: Progress) -> dict[str, str]:
    """What is wrong, by episode id."""
    episodes = zip(progress(range(len(store))), episodes_of(store), strict=True)
    return {episode.id: why for _, episode in episodes if (why := damage_of(episode, False))}
