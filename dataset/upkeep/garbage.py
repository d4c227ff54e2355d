"""Finds and deletes the shards that no recent version needs."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real

from demoreel.dataset.format.catalog import Catalog, layer_shards
from demoreel.dataset.format.log import Log, proposal
from demoreel.dataset.format.root import StorePath, read_catalog, resolve
from demoreel.dataset.storage import Root, disk, locks, pending, storage_of
from demoreel.dataset.writing.drafts import clear_drafts, drafts_of
from demoreel.schemas.commit import Commit
from demoreel.schemas.errors import InputError

USUAL_DAYS = 7.0


@dataclass(frozen=True)
class Garbage:
    """The files that `find_garbage` found. Nothing is deleted until you call `delete`.

    Attributes:
        path: The store's path or URL.
        version: The store's version when the garbage was found.
        kept_from: This version and all later ones will still open in full.
        shards: The ids of the shards to delete.
        drafts: The ids of the unfinished copies that dead writers left.
        episodes: The ids of the dropped episodes that could no longer be brought back.
        bytes: How much space deleting would free.
    """

    path: Root
    version: int
    kept_from: int
    shards: list[str]
    drafts: list[str]
    episodes: list[str]
    bytes: int

    def delete(self) -> list[str]:
        """Delete the garbage, except what was restored since. Return the deleted shards' ids."""
        log, storage = Log(self.path), storage_of(self.path)
        uploads = storage.uploads().keys()
        # No lock says that an upload's writer is dead, so the log must forbid its commit.
        doomed = {*self.shards, *(uploads & self.drafts)}
        seen = read_catalog(self.path, self.version)

        def plan(latest: Catalog) -> Commit | None:
            log.require_sound(latest)
            later = log.commits(range(self.version + 1, latest.version + 1))
            doomed.difference_update(_brought_in(later, seen))
            new = tuple(sorted(doomed - latest.removed))
            return (
                proposal("gc", f"kept from version {self.kept_from}", remove=new) if new else None
            )

        with disk.writing(self.path):
            # Once the log says so, nobody can restore what is in them.
            latest, _ = log.transact(seen, plan)
            storage.sync("log")  # An earlier gc may have died before it did.
            storage.remove_shards(doomed)
            for shard in (uploads & latest.shards()) - doomed:  # Its writer may have died.
                storage.release(shard, listed=True)
            for writer in locks.writers_of(self.path):
                with locks.claimed(writer) as dead:
                    if dead:
                        clear_drafts(self.path, writer, latest)
                if dead:
                    locks.remove_if_empty(writer)
        return sorted(doomed.intersection(self.shards))


def find_garbage(store: StorePath, *, keep_days: float = USUAL_DAYS) -> Garbage:
    """Find the shards that no recent version of a store needs, without deleting them.

    Journals, the work of live writers, and shards that the log has never listed are always kept.

    Args:
        store: The store's path or URL.
        keep_days: Keep everything that any version from this many past days needs.

    Example:
        demoreel.compact("data/wood")
        garbage = demoreel.find_garbage("data/wood", keep_days=0)
        print(f"Freeing {garbage.bytes:,} bytes.")
        garbage.delete()
    """
    if not (isinstance(keep_days, Real) and 0 <= keep_days < math.inf):
        raise InputError(f"keep_days is a number of days, from 0 up, not {keep_days!r}.")
    pending.settle(root := resolve(store))
    with disk.reading(root):
        return _garbage_of(root, keep_days)


def _garbage_of(root: Root, keep_days: float) -> Garbage:
    storage = storage_of(root)
    abandoned = _abandoned_drafts(root)  # Before the log is read, which may list them.
    latest, log = read_catalog(root), Log(root)
    storage.require_writable()
    log.require_sound(latest)
    first = _last_made_before(log, latest.version, keep_days * 86_400)
    recent = log.commits(range(first + 1, latest.version + 1))
    oldest = latest if first == latest.version else read_catalog(root, first)
    log.require_sound(oldest)
    needed = oldest.shards_of(oldest.rows()) | _brought_in(recent, oldest)
    listed, stored = latest.shards(), {*storage.names("shards"), *storage.uploads()}
    shards = ((listed | latest.removed) - needed) & stored
    drafts = (abandoned - listed - latest.removed) & stored
    dropped = (latest.column(k, latest.rows(dropped=True)).to_pylist() for k in ("id", "shard"))
    lost = [episode_id for episode_id, shard in zip(*dropped, strict=True) if shard in shards]
    freed = storage.room_of(shards | drafts)
    return Garbage(root, latest.version, first, sorted(shards), sorted(drafts), lost, freed)


def _last_made_before(log: Log, latest: int, seconds: float) -> int:
    """Return the last version that is certainly `seconds` old, or else the first version.

    Clocks differ between machines. A commit that is dated before an earlier one, or in the future,
    was made by a wrong clock, and so proves nothing.
    """
    now, newest, found = time.time(), -math.inf, 1
    for commit in log.commits(range(1, latest + 1) if seconds else ()):
        if newest <= commit.time <= now:
            newest = commit.time
            if newest > now - seconds:
                break
            found = commit.version
    return found if seconds else latest


def _brought_in(commits: Iterable[Commit], before: Catalog) -> set[str]:
    """Return the shards that these commits added or brought back into use."""
    shards, shown = set[str](), set[str]()
    for commit in commits:
        shards.update(shard.id for shard in (*commit.add, *commit.repack))
        shards.update(edit.place.shard for edit in commit.edits if edit.place)
        shards.update(layer_shards(commit.layers))
        shown.update(edit.id for edit in commit.edits if not edit.dropped)
    return shards | before.shards_of(before.rows_of(shown))


def _abandoned_drafts(root: Root) -> set[str]:
    found = {shard for shard, is_abandoned in storage_of(root).uploads().items() if is_abandoned}
    for writer in locks.writers_of(root):
        with suppress(OSError), locks.claimed(writer) as dead:
            found.update(drafts_of(writer) if dead else ())
    return found
