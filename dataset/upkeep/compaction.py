"""Packs small shards into larger ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.format.root import StorePath
from demoreel.dataset.store import Store, open_store
from demoreel.dataset.writing import packing
from demoreel.dataset.writing.drafts import drafting
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.commit import Commit, Shard
from demoreel.schemas.episode import Episode


@dataclass
class Compaction:
    """What `compact` did.

    Attributes:
        episodes: How many episodes moved to new shards.
        shards_before: How many shards the store's episodes used before.
        shards_after: How many shards they use now.
        skipped: A message for each damaged episode, which was left where it was.
    """

    episodes: int = 0
    shards_before: int = 0
    shards_after: int = 0
    skipped: list[str] = field(default_factory=list)


def compact(
    store: StorePath, *, steps: int = packing.USUAL_STEPS, progress: Progress = iter
) -> Compaction:
    """Pack small shards into larger ones, so that the store has fewer files.

    Shards that hold dropped episodes are packed again without them. Every episode reads as before,
    and others can record and edit meanwhile. The old shards stay until gc deletes them.

    Args:
        store: The store's path or URL.
        steps: The most steps to pack into one shard.
        progress: A function that wraps the work, such as `tqdm`.

    Example:
        result = demoreel.compact("data/wood")
        print(result.shards_before, result.shards_after)
    """
    opened, steps = open_store(store), whole("steps", steps, 1, 2**20)
    catalog, log = opened._catalog, Log(opened.path)
    result = Compaction(shards_before=_shards_in(opened))
    loose = _loose(opened, steps)
    with drafting(opened.path, catalog) as new_folder:
        episodes = (loose[index] for index in progress(range(len(loose))))
        for batch in packing.in_batches(episodes, steps):
            if packing.is_one_shard(batch):
                continue
            if shard := packing.pack_sound(opened.path, new_folder(), batch, result.skipped):
                catalog, commit = log.transact(catalog, partial(_plan, batch, shard))
                result.episodes += len(shard.episodes) if commit else 0
    result.shards_after = _shards_in(Store(opened.path, catalog))
    return result


def _plan(batch: Sequence[Episode], shard: Shard, latest: Catalog) -> Commit | None:
    return proposal("compact", repack=(shard,)) if packing.have_stayed(batch, latest) else None


def _loose(store: Store, steps: int) -> Store:
    """Select the episodes whose shards are under half full, or have rows that nothing uses."""
    places = store._catalog.places(store._rows)
    stored = sum(store._fact(name).to_numpy() for name in ("offset", "length", "trimmed_end"))
    used: Counter[str] = Counter()
    for place, length in zip(places, np.asarray(stored).tolist(), strict=True):
        used[place.shard] += length + 1
    loose = [
        used[place.shard] < place.shard_rows
        or (place.shard_rows <= steps / 2 and packing.size_of(place) <= packing.MOST_BYTES / 2)
        for place in places
    ]
    return store.select(np.flatnonzero(loose))


def _shards_in(store: Store) -> int:
    return len(store._fact("shard").unique())
