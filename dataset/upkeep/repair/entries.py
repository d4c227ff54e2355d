"""Works out what lost log entries did, from the entries and the shards that are left."""

import math
import time
from collections.abc import Iterator
from itertools import chain, islice

from msgspec.structs import replace

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import proposal
from demoreel.dataset.storage import Root, storage_of
from demoreel.dataset.upkeep.repair.facts import label_edits, matching_checkpoint, rescue_edits
from demoreel.dataset.writing.strays import Stray, labelled_at
from demoreel.schemas.commit import Commit, Shard
from demoreel.schemas.spec import Spec

# Maps each version to its commit, to its raw bytes if it is damaged, or to None if it is missing.
Entries = dict[int, Commit | bytes | None]

_MOST_SHARDS = 1000  # In one commit.


class Rebuilder:
    """Lists each stray shard in the first lost entry that could have held it, or in a new entry."""

    def __init__(self, root: Root, spec: Spec, entries: Entries, strays: list[Stray]) -> None:
        self._root, self._spec, self._latest = root, spec, len(entries)
        self._commits = {v: entry for v, entry in entries.items() if isinstance(entry, Commit)}
        self._lost = [version for version in entries if version not in self._commits]
        self._strays = sorted(strays, key=lambda stray: stray.order)
        self._named_by = {
            stray.shard.id: version
            for version, remains in reversed(entries.items())
            if isinstance(remains, bytes)
            for stray in strays
            if stray.shard.id.encode() in remains
        }
        # For each episode, the version that added it, and the first that changed it.
        self._added: dict[str, int] = {}
        self._changed: dict[str, int] = {}
        for version, commit in reversed(self._commits.items()):
            self._added |= {r.id: version for shard in commit.add for r in shard.episodes}
            self._changed |= {r.id: version for shard in commit.repack for r in shard.episodes}
            self._changed |= {edit.id: version for edit in commit.edits}

    def lost_entries(self, saved: Catalog) -> list[Commit]:
        """Rebuild the lost entries. `saved` is the catalog in the newest checkpoint."""
        if not self._lost:
            return []
        catalog, commits = Catalog(spec=self._spec), self._commits
        for version, next_lost in zip(self._lost, [*self._lost[1:], math.inf], strict=True):
            catalog = catalog.after([commits[v] for v in range(catalog.version + 1, version)])
            commits[version] = self._rebuilt(version, next_lost, catalog)
        if covered := [version for version in self._lost if version <= saved.version]:
            last = commits[covered[-1]]
            commits[last.version] = matching_checkpoint(saved, self._catalog(saved.version), last)
        commits[self._lost[-1]] = self._with_removals(commits[self._lost[-1]])
        return [_summarised(commits[v], is_whole=v <= saved.version) for v in self._lost]

    def next_commit(self, latest: Catalog) -> Commit | None:
        """Return the next commit that is needed once the log has no gaps, if any is."""
        if fitting := list(islice(self._fitting(self._left(latest), latest), _MOST_SHARDS)):
            known = _ids_in(latest)
            new = [stray for stray in fitting if known.isdisjoint(stray.ids)]
            commit = self._listing(new or fitting, latest)
        else:
            # Listed with no episode, an outdated copy is left to gc.
            outdated = (replace(stray.shard, episodes=()) for stray in self._left(latest))
            edits = rescue_edits(
                self._root, latest, [self._commits[v] for v in sorted(self._commits)]
            )
            commit = proposal("repair", repack=tuple(outdated), edits=edits)
        return _summarised(commit, True) if commit.add or commit.repack or commit.edits else None

    def _rebuilt(self, version: int, next_lost: float, catalog: Catalog) -> Commit:
        """Rebuild one entry, which added a shard or moved episodes. Its remains may name shards."""
        later = (self._commits.get(v) for v in range(version + 1, self._latest + 1))
        until = next((commit.time for commit in later if commit), time.time())
        if version == 1:
            return replace(proposal("create", spec=self._spec), version=1, time=until)
        left, known = self._left(catalog), _ids_in(catalog)
        named = [stray for stray in left if self._named_by.get(stray.shard.id) == version]
        timely = [
            stray
            for stray in left
            if stray.earliest <= until and self._named_by.get(stray.shard.id, 0) < version
        ]
        fitting = list(self._fitting(named or timely, catalog))
        new = [stray for stray in fitting if known.isdisjoint(stray.ids)]
        needed = [s for s in new if any(self._changed.get(k, math.inf) < next_lost for k in s.ids)]
        commit = self._listing(needed or new[:1] or fitting, catalog)
        return replace(commit, version=version, time=until)

    def _left(self, catalog: Catalog) -> list[Stray]:
        listed = catalog.shards() | catalog.removed
        return [stray for stray in self._strays if stray.shard.id not in listed]

    def _fitting(self, strays: list[Stray], catalog: Catalog) -> Iterator[Stray]:
        """Yield the stray shards that could have been committed right after this catalog."""
        known = _ids_in(catalog)
        for stray in strays:
            if any(self._added.get(key, 0) > catalog.version for key in stray.ids):
                continue
            if not known.issuperset(stray.ids) or self._is_as_good(stray, catalog):
                yield stray

    def _is_as_good(self, stray: Stray, catalog: Catalog) -> bool:
        """Return whether a stray may replace its episodes' copies: it is no older or less sound."""
        rows = catalog.rows_of(stray.ids)
        homes = {f"shards/{shard}" for shard in catalog.column("shard", rows).to_pylist()}
        if stray.damage and all(map(storage_of(self._root).is_folder, homes)):
            return False
        labelled = {episode.id: labelled_at(episode.relabelled) for episode in stray.episodes}
        return all(labelled_at(s.relabelled) <= labelled[s.id] for s in catalog.states(rows))

    def _listing(self, strays: list[Stray], catalog: Catalog) -> Commit:
        """Make a commit that lists these strays. If several share an episode, take the first."""
        chosen, taken = [], set[str]()
        for stray in strays:
            if taken.isdisjoint(stray.ids):
                chosen.append(stray)
                taken.update(stray.ids)
        shards = tuple(stray.shard for stray in chosen)
        if not len(catalog.rows_of(taken)):
            return proposal("repair", add=shards)
        edits = chain.from_iterable(label_edits(self._root, catalog, stray) for stray in chosen)
        return proposal("repair", repack=shards, edits=tuple(edits))

    def _with_removals(self, commit: Commit) -> Commit:
        """Mark as removed by gc the shards that are gone and that no episode needs."""
        latest, there = self._catalog(self._latest), storage_of(self._root).names("shards")
        needed = latest.column("shard", latest.rows()).to_pylist()
        gone = latest.shards().difference(latest.removed, needed, there)
        return replace(commit, remove=tuple(sorted({*commit.remove, *gone})))

    def _catalog(self, version: int) -> Catalog:
        return Catalog().after([self._commits[v] for v in range(1, version + 1)])


def _ids_in(catalog: Catalog) -> set[str]:
    return set(catalog.table["id"].to_pylist())


def _summarised(commit: Commit, is_whole: bool) -> Commit:
    """Give a commit its summary. `is_whole` means that no edit can have been lost."""
    counts = {
        "episodes added": _episodes_in(commit.add),
        "episodes moved": _episodes_in(commit.repack),
        "episodes edited": len(commit.edits),
        "outdated shards": sum(not shard.episodes for shard in commit.repack),
        "shards that gc had taken": len(commit.remove),
    }
    parts = [f"{what}: {number:,}" for what, number in counts.items() if number]
    if commit.spec:
        parts.insert(0, "the spaces and codecs")
    elif not (is_whole or commit.add):
        parts.append("its own edits are lost")
    return replace(commit, summary=", ".join(parts) or "the checkpoint has what it did")


def _episodes_in(shards: tuple[Shard, ...]) -> int:
    return sum(len(shard.episodes) for shard in shards)
