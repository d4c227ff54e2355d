"""Adds other stores' episodes to a store."""

from collections.abc import Sequence

from demoreel.dataset.catalog import Catalog
from demoreel.dataset.convert import copy_episodes, require_frames
from demoreel.dataset.curation import packing
from demoreel.dataset.drafts import drafting
from demoreel.dataset.importers.intake import ImportReport, Intake
from demoreel.dataset.log import Log
from demoreel.dataset.root import StorePath, create_if_absent, is_store, read_catalog, resolve
from demoreel.dataset.storage import Root
from demoreel.dataset.store import Source, Store, as_store, open_store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, MismatchError


def merge(
    sources: Source | Sequence[Source], dest: StorePath, *, progress: Progress = iter
) -> ImportReport:
    """Copy the episodes of stores or views into `dest`, with their ids, tags, notes and trims.

    A new store takes the first source's codecs. Where a source has the same, its frames are copied
    as they are, and otherwise they are converted. Merging again, or after a kill, adds nothing
    twice. A damaged episode is named in the report, and the others are still merged.
    """
    several = isinstance(sources, list | tuple) and not any(isinstance(s, Episode) for s in sources)
    stores = list(map(as_store, sources if several else [sources]))  # type: ignore[arg-type]
    root = resolve(dest)
    if not stores or any(store.path == root for store in stores):
        raise InputError(f"Give one store or more to merge into {root}, other than itself.")
    like = open_store(root) if is_store(root) else stores[0]
    for store in stores:
        if differences := like.spec.differences(store.spec):
            raise MismatchError(
                f"{store.path} cannot be merged with {like.path}: {'; '.join(differences)}. "
                "Nothing was merged. `demoreel render` changes the size of frames."
            )
        require_frames(store, like.spec)
    create_if_absent(root, like.spec)
    report = ImportReport("demoreel")
    for store in stores:
        report.skipped += store.left_out
        if store.spec == like.spec:
            _copy_shards(store, root, report, progress)
        else:
            report.notes.append(
                f"{store.path} has other codecs, so its episodes were converted. {root} keeps "
                f"frames as {like.spec.frames}."
            )
            copy_episodes(store, Intake(root, "merge", None, None, report), progress)
    return report


def _copy_shards(store: Store, root: Root, report: ImportReport, progress: Progress) -> None:
    catalog, log = read_catalog(root), Log(root)
    with drafting(root, catalog) as new_folder:
        episodes = (store[index] for index in progress(range(len(store))))
        for batch in packing.in_batches(episodes, packing.USUAL_STEPS):
            while batch := _lacking(batch, catalog, report):
                if not (shard := packing.pack_sound(root, new_folder(), batch, report.skipped)):
                    break
                packed = [record.id for record in shard.episodes]
                catalog = log.append(catalog, "merge", shard)
                if catalog.has_shard(shard.id):
                    report.imported += packed
                    break
                # A rival added some of them first.
                batch = [episode for episode in batch if episode.id in packed]


def _lacking(batch: list[Episode], catalog: Catalog, report: ImportReport) -> list[Episode]:
    there = catalog.column("id", catalog.rows_of([episode.id for episode in batch])).to_pylist()
    report.already_there += there
    known = set(there)
    return [episode for episode in batch if episode.id not in known]
