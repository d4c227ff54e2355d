"""Edits that make a repaired log agree with the stored rows of its episodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from demoreel.dataset.curation.layers import layers_as_in
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import proposal
from demoreel.dataset.storage import Root, storage_of
from demoreel.dataset.store import Store, reader_of
from demoreel.dataset.writing.strays import Stray
from demoreel.schemas.commit import Commit, Edit, Shard
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError


def label_edits(root: Root, catalog: Catalog, stray: Stray) -> Iterator[Edit]:
    """Yield an edit for each episode that a stray shard relabelled, as its lost entry did."""
    rows = catalog.rows_of(stray.ids)
    copies = {episode.id: episode for episode in stray.episodes}
    for state, old in zip(catalog.states(rows), Store(root, catalog, rows), strict=True):
        new = copies[old.id]
        labels = new.relabelled
        if labels == old.relabelled:
            steps = [new.offset, new.offset + len(new)]
            stamp = {"by": "unknown", "at": stray.earliest, "steps": steps}
            labels = labels | dict.fromkeys(_replaced(old, new), stamp)
        if labels != state.relabelled:
            yield replace(state, relabelled=labels)


def matching_checkpoint(saved: Catalog, rebuilt: Catalog, commit: Commit) -> Commit:
    """Extend a commit with whatever makes `rebuilt` agree with the checkpoint `saved`."""
    had = {edit.id: edit for edit in _placed_states(rebuilt)}
    wanted = {edit.id: edit for edit in _placed_states(saved) if edit != had.get(edit.id)}
    lacking = map(saved.episode, saved.rows_of(wanted.keys() - had.keys()))
    added = (Shard(id=place.shard, episodes=(r,), files=place.files) for r, place, _ in lacking)
    return replace(
        commit,
        add=(*commit.add, *added),
        edits=tuple(({edit.id: edit for edit in commit.edits} | wanted).values()),
        layers=tuple(layers_as_in(saved, rebuilt, None)),
        remove=tuple(sorted(saved.removed - rebuilt.removed)),
    )


def missing_shards(root: Root, latest: Catalog) -> dict[str, str]:
    """Map each episode whose shard is gone to that shard's id."""
    there = set(storage_of(root).names("shards")) - latest.removed
    ids, shards = (latest.column(name, latest.rows()).to_pylist() for name in ("id", "shard"))
    return {key: shard for key, shard in zip(ids, shards, strict=True) if shard not in there}


def rescue_edits(root: Root, latest: Catalog, commits: list[Commit]) -> tuple[Edit, ...]:
    """Move each episode whose shard is gone to its last copy. Drop it if gc deleted them all."""
    if not (gone := missing_shards(root, latest)):
        return ()
    states = {state.id: state for state in latest.states(latest.rows_of(gone))}
    edits = {k: replace(s, dropped=True) for k, s in states.items() if gone[k] in latest.removed}
    there = set(storage_of(root).names("shards")) - latest.removed
    for commit in commits:
        if left := tuple(shard for shard in (*commit.add, *commit.repack) if shard.id in there):
            stamps = tuple(replace(edit, place=None) for edit in commit.edits)
            held = Catalog().after([proposal("repair", add=left, edits=stamps)])
            for copy in (state for state in _placed_states(held) if state.id in gone):
                labels = copy.relabelled
                edits[copy.id] = replace(states[copy.id], place=copy.place, relabelled=labels)
    return tuple(edits.values())


def _placed_states(catalog: Catalog) -> list[Edit]:
    states = catalog.states(np.arange(len(catalog.table)))
    return [replace(state, place=catalog.place(row)) for row, state in enumerate(states)]


def _replaced(old: Episode, new: Episode) -> list[str]:
    kinds = {
        "rewards": ["rewards"],
        "expert": [c.name for c in old.spec.stored if c.stream == "expert"],
    }
    try:
        return [what for what, names in kinds.items() if _values(old, names) != _values(new, names)]
    except DamageError:  # The old one is gone. Compaction never copies a shard as it is.
        same_rows = reader_of(old).place.shard_rows == reader_of(new).place.shard_rows
        return list(kinds) if same_rows else []


def _values(episode: Episode, names: list[str]) -> list[Any]:
    """Read columns as bytes, to compare them although NaN is not equal to itself."""
    columns = (episode.untrimmed[name] for name in names)
    return [values.tolist() if values.dtype == object else values.tobytes() for values in columns]
