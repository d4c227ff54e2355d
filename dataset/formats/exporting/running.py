"""Runs an export."""

import shutil
from collections.abc import Callable
from pathlib import Path

from demoreel.dataset.damage import damage_of
from demoreel.dataset.formats.exporting.columns import filled_columns
from demoreel.dataset.formats.exporting.contents import MANIFEST, list_contents
from demoreel.dataset.formats.exporting.draft import drafting
from demoreel.dataset.formats.exporting.job import ExportJob, ExportOptions, ExportReport
from demoreel.dataset.formats.exporting.manifest import write_manifest
from demoreel.dataset.formats.exporting.reading import episodes_of
from demoreel.dataset.formats.exporting.splits import splits_of
from demoreel.dataset.public import PublicStore
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import DamageError, InputError, some_of


def run(
    write: Callable[..., None],
    store: Store,
    report: ExportReport,
    asked: ExportOptions,
    progress: Progress,
) -> None:
    """Have `write` make the export, and fill in the report.

    A half-written episode cannot be taken out of a file. So at the first damage, the export begins
    again without the damaged episodes. A store with no damage is read only once.
    """
    target, validation = Path(report.path), asked.validation
    if not len(store):
        raise InputError(f"{store.path} {store._why_empty}.")
    store = PublicStore(store, asked.notes)
    if empty := store.where("length == 0").ids:
        report.notes.append(f"Episodes of no steps were left out: {some_of(empty)}.")
        store = store.where("length > 0")
    if omitted := ", ".join(store.spec.frames.omitted_columns):
        report.notes.append(f"The store does not keep {omitted}. `demoreel render` draws frames.")
    with drafting(target, asked.resume) as (folder, scratch):
        while True:
            splits = splits_of(store, validation)
            filled = {split: view for split, view in splits.items() if len(view)}
            if not filled:
                raise InputError(" ".join(["No episode can be exported.", *report.skipped[:3]]))
            ticks = iter(progress(range(len(store))))
            try:
                columns, notes = filled_columns(store)
                job = ExportJob(
                    report.format,
                    asked,
                    store,
                    filled,
                    folder,
                    scratch,
                    target,
                    ticks,
                    columns,
                    notes,
                )
                write(job, **asked.options)
                if not (folder / MANIFEST).exists():
                    write_manifest(job)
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
    ids = {split: view.ids for split, view in job.splits.items()}
    report.splits = {split: list(dict.fromkeys(own)) for split, own in ids.items()}
    report.steps = int(job.store.lengths.sum())
    report.notes += [
        f"No episode fell to the {split} split, so there is none. Change the share."
        for split in splits
        if split not in filled and validation not in (0, 1)
    ]
    report.notes += job.notes


def _damage_in(store: Store, progress: Progress) -> dict[str, str]:
    """Map the id of each damaged episode to a description of the damage."""
    episodes = zip(progress(range(len(store))), episodes_of(store), strict=True)
    return {episode.id: why for _, episode in episodes if (why := damage_of(episode, False))}
