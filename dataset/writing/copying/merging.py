"""Adds other stores' episodes to a store."""

import copy
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log
from demoreel.dataset.format.root import (
    StorePath,
    create_if_absent,
    is_store,
    read_catalog,
    resolve,
)
from demoreel.dataset.storage import Root
from demoreel.dataset.store import Source, Store, as_store, open_store
from demoreel.dataset.writing import packing
from demoreel.dataset.writing.copying.converting import copy_episodes, require_frames
from demoreel.dataset.writing.copying.updating import copy_into
from demoreel.dataset.writing.drafts import drafting
from demoreel.dataset.writing.reporting import ImportReport, ReportingWriter
from demoreel.dataset.writing.videos import is_video_for
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError, MismatchError
from demoreel.schemas.leaves import leaves
from demoreel.schemas.naming import in_order_of
from demoreel.schemas.spaces import Dict


def merge(
    sources: Source | Sequence[Source],
    dest: StorePath,
    *,
    shared: bool = False,
    progress: Progress = iter,
) -> ImportReport:
    """Copy the episodes of several stores into one, with their ids and edits.

    A new store takes the first source's codecs. Frames are copied exactly if the codecs match, and
    are otherwise converted. Merging again adds only what is new. A damaged episode is named in the
    report, and the others are still merged.

    If several stores have the same episode, the longer copy is kept and their edits are combined.
    If the edits conflict, an InputError names the episodes and nothing is merged.

    Args:
        sources: A store or a view, or a list of them. They must have the same spaces, except that
            plain video can join a store that has actions and the same cameras.
        dest: The path or URL of the store to merge into, which may be new.
        shared: Keep only the observations that every source has, or that `dest` has if it exists.
        progress: A function that wraps the work, such as `tqdm`.

    Example:
        env = gym.make("demoreel/Wood-v0")
        demoreel.collect_episodes(env, "data/more", policy="random", max_steps=20)
        demoreel.merge(["data/wood", "data/more"], "data/all")
    """
    several = isinstance(sources, list | tuple) and not any(isinstance(s, Episode) for s in sources)
    stores = list(map(as_store, sources if several else [sources]))  # type: ignore[arg-type]
    root = resolve(dest)
    if not stores or any(store.path == root for store in stores):
        raise InputError(f"Give one store or more to merge into {root}, other than itself.")
    existing = [open_store(root)] if is_store(root) else []
    common = frozenset.intersection(*(store.spec.given_roots for store in existing or stores))
    views = [_showing(store, common) for store in stores] if shared else stores
    like = [*existing, *(view for view in views if view.spec.bare.action_leaves), *views][0]
    for view in views:
        _require_alike(view, like)
    report = ImportReport("demoreel")
    for store, view in zip(stores, views, strict=True):
        report.notes += _changes_to(store, view, like)

    def add(view: Store, target: Root, added: ImportReport) -> None:
        create_if_absent(target, like.spec)
        if view.spec.bare == view._catalog.spec == like.spec.bare:
            _copy_shards(view, target, added, progress)
        else:
            copy_episodes(view, ReportingWriter(target, "merge", None, None, added), progress)

    copy_into(root, views, "merge", add, report)
    return report


def _showing(store: Store, wanted: frozenset[str]) -> Store:
    """Return a view of the store that has only the wanted observations."""
    space, frames = store.spec.observation_space, store.spec.frames
    if not (wanted & store.spec.given_roots and isinstance(space, Dict)):
        return store
    space = Dict(tuple(item for item in space.items if f"obs_{item[0]}" in wanted))
    if frames.columns:
        kept = {leaf.column("obs") for leaf in leaves(space)}
        frames = replace(frames, columns=tuple(name for name in frames.columns if name in kept))
    view = copy.copy(store)
    view.spec = replace(store.spec, observation_space=space, frames=frames)
    return view


def _require_alike(store: Store, like: Store) -> None:
    own, wanted = store.spec.bare, like.spec.bare
    if not is_video_for(own, wanted) and (
        differences := wanted.differences(in_order_of(own, wanted))
    ):
        raise MismatchError(
            f"{store.path} cannot be merged with {like.path}: {'; '.join(differences)}. "
            f"Nothing was merged. {' '.join(_remedies(store, like)) or 'Keep them apart.'}"
        )
    require_frames(store, like.spec)


def _remedies(store: Store, like: Store) -> Iterator[str]:
    own, others = store.spec.given_roots, like.spec.given_roots
    if own != others and own & others:
        yield "With --shared, a new store takes the observations that all the sources have."
    shapes = {column.name: column.shape for column in like.spec.framed}
    if any(shapes.get(column.name, column.shape) != column.shape for column in store.spec.framed):
        yield "`demoreel convert --size` changes the size of frames."


def _changes_to(store: Store, view: Store, like: Store) -> Iterator[str]:
    if lost := sorted(store.spec.given_roots - view.spec.given_roots):
        yield f"Of {store.path}, these were left out: {', '.join(lost)}."
    own, wanted = view.spec.bare, like.spec.bare
    if own.frames != wanted.frames or own.action_codecs not in (wanted.action_codecs, ()):
        yield (
            f"{store.path} has other codecs, so its episodes were converted. The store keeps "
            f"frames as {like.spec.frames}."
        )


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
