"""A store's earlier versions: what each version changed, and where its episodes are now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log
from demoreel.dataset.format.root import StorePath, locate, read_catalog
from demoreel.dataset.storage import Root, pending
from demoreel.schemas.arguments import whole
from demoreel.schemas.commit import Commit, Edit
from demoreel.schemas.errors import DamageError, StoreError, some_of
from demoreel.schemas.layers import Attachment
from demoreel.schemas.places import Place


@dataclass(frozen=True)
class Version:
    """One version of a store, which is the result of one commit.

    Attributes:
        number: The version's number. The first is 1.
        time: When it was committed, in Unix time.
        operation: What the commit did, such as "record" or "drop". It is "damaged" if the log entry
            cannot be read.
        summary: A short description of the change, or None.
        episodes: The ids of the episodes that it added or changed.
    """

    number: int
    time: float | None
    operation: str
    summary: str | None
    episodes: tuple[str, ...]

    @classmethod
    def of(cls, commit: Commit) -> Self:
        listed = (record for shard in (*commit.add, *commit.repack) for record in shard.episodes)
        changed = [edit.id for edit in commit.edits] + [each.id for each in commit.layers]
        ids = tuple(dict.fromkeys(changed or (record.id for record in listed)))
        return cls(commit.version, commit.time, commit.operation, commit.summary, ids)

    @classmethod
    def read(cls, log: Log, number: int) -> Self:
        return cls.told(number, next(log.entries([number])))

    @classmethod
    def told(cls, number: int, entry: Commit | DamageError) -> Self:
        if isinstance(entry, DamageError):
            return cls(number, None, "damaged", str(entry), ())
        return cls.of(entry)


def history(store: StorePath, *, last: int | None = None) -> list[Version]:
    """List a store's versions, from the oldest to the newest.

    Args:
        store: The store's path or URL.
        last: List only this many of the newest versions.

    Example:
        for version in demoreel.history("data/wood", last=3):
            print(version.number, version.operation, version.episodes)
    """
    root = locate(store)
    pending.settle(root)
    log, latest = Log(root), read_catalog(root).version
    first = 1 if last is None else max(latest - whole("last", last, 1) + 1, 1)
    numbers: Sequence[int] = range(first, latest + 1)
    # A stray file could make this billions, so list each gap in the log only once.
    if len(numbers) > 10_000:
        near = {number + step for number in (0, *log.extent()[0]) for step in (0, 1)}
        numbers = sorted(number for number in near if first <= number <= latest)
    return list(map(Version.told, numbers, log.entries(numbers)))


def read_version(root: Root, version: int) -> Catalog:
    """Read an earlier catalog. If gc has taken a shard, its episodes point to their new places."""
    latest = read_catalog(root)
    if isinstance(version, int) and version == latest.version:
        return latest
    past = read_catalog(root, version)
    past = followed(Log(root), latest, past, past.rows())
    return past.with_layers(list(_taken_layers(past, latest))) if past.recipes else past


def _taken_layers(past: Catalog, latest: Catalog) -> Iterator[Attachment]:
    rows = past.rows()
    for key, layers in zip(past.column("id", rows).to_pylist(), past.layers(rows), strict=True):
        for name, layer in layers.items():
            if layer.place and layer.place.shard in latest.removed:
                yield Attachment(key, name, None)


def followed(
    log: Log, latest: Catalog, past: Catalog, rows: NDArray[np.intp], strict: bool = True
) -> Catalog:
    """Return `past` with new places for the episodes in `rows` whose shards gc has taken."""
    shards = past.column("shard", rows).to_pylist() if latest.removed else []
    taken = rows[np.flatnonzero([shard in latest.removed for shard in shards])]
    moved = recall(log, latest, past, taken, strict) if len(taken) else []
    if not moved:
        return past
    now = latest.rows_of([edit.id for edit in moved])
    places = dict(zip(latest.column("id", now).to_pylist(), map(latest.place, now), strict=True))
    return past.with_edits(
        [msgspec.structs.replace(e, place=e.place or places[e.id]) for e in moved]
    )


def recall(
    log: Log, latest: Catalog, past: Catalog, rows: NDArray[np.intp], strict: bool = True
) -> list[Edit]:
    """Return the edits that would put these episodes back as they were in `past`.

    An episode that gc has deleted raises StoreError. If not `strict`, it is left out instead.
    """
    states = past.states(rows)
    now = latest.rows_of([state.id for state in states])
    kept = zip(latest.states(now), latest.column("shard", now).to_pylist(), strict=True)
    # Compaction moves an episode but keeps its steps. Only relabelling changes them.
    labels = {state.id: state.relabelled for state, shard in kept if shard not in latest.removed}
    moved = {s.id: s for s in states if labels.get(s.id) != s.relabelled}
    places = _last_places(log, latest, past, moved) if moved else {}
    if (lost := [key for key in moved if key not in places]) and strict:
        raise StoreError(
            f"Version {past.version} cannot be had whole, since gc has deleted what it held of "
            f"{some_of(lost)}. Choose a later version, or restore other episodes by id."
        )
    found = (state for state in states if state.id not in moved or state.id in places)
    return [msgspec.structs.replace(state, place=places.get(state.id)) for state in found]


def _last_places(
    log: Log, latest: Catalog, past: Catalog, wanted: dict[str, Edit]
) -> dict[str, Place]:
    """Find a surviving place for each episode, in which it has the labels that it had in `past`."""
    places: dict[str, Place] = {}
    later = log.commits(range(past.version + 1, latest.version + 1))
    changing = ([commit] for commit in later if commit.repack or commit.edits)
    for catalog in accumulate(changing, Catalog.after, initial=past):
        rows = catalog.rows_of(wanted.keys() - places.keys())
        for state, place in zip(catalog.states(rows), map(catalog.place, rows), strict=True):
            if (
                state.relabelled == wanted[state.id].relabelled
                and place.shard not in latest.removed
            ):
                places[state.id] = place
        if len(places) == len(wanted):
            break
    return places
