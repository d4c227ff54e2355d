"""Finds and deletes the shards that no recent version needs."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

from demoreel.dataset import disk, locks, pending
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.drafts import clear_drafts, drafts_of
from demoreel.dataset.hub.snapshots import require_own
from demoreel.dataset.log import Log, proposal
from demoreel.dataset.root import StorePath, read_catalog, resolve
from demoreel.schemas.commit import Commit
from demoreel.schemas.errors import InputError

USUAL_DAYS = 7.0


@dataclass(frozen=True)
class Garbage:
    """What `delete` would remove from a store, as it was at `version`."""

    path: Path
    version: int
    kept_from: int  # This version and all later ones stay whole.
    shards: list[str]
    drafts: list[str]  # Copies that dead writers left unfinished.
    episodes: list[str]  # Dropped ones that could no longer be brought back.
    bytes: int

    def delete(self) -> list[str]:
        """Delete it, less what has been restored meanwhile. Gives the shards that went."""
        log, doomed = Log(self.path), set(self.shards)
        seen = read_catalog(self.path, self.version)

        def plan(latest: Catalog) -> Commit | None:
            log.require_sound(latest)
            later = map(log.commit, range(self.version + 1, latest.version + 1))
            doomed.difference_update(_brought_in(later, seen))
            new = tuple(sorted(doomed - latest.removed))
            return (
                proposal("gc", f"kept from version {self.kept_from}", remove=new) if new else None
            )

        with disk.writing(self.path):
            # Once the log says so, nobody can restore what is in them.
            latest, _ = log.transact(seen, plan)
            for shard in doomed:
                disk.remove_folder(disk.inside(self.path, f"shards/{shard}"))
            for writer in locks.folders_in(self.path / "journal"):
                with locks.claimed(writer) as dead:
                    if dead:
                        clear_drafts(self.path, writer, latest)
                if dead:
                    locks.remove_if_empty(writer)
        return sorted(doomed)


def find_garbage(path: StorePath, keep_days: float = USUAL_DAYS) -> Garbage:
    """The shards that no version of the last `keep_days` needs. Nothing is deleted yet.

    Journals, live writers' work and shards that the log has never listed are always spared.
    """
    if not (isinstance(keep_days, Real) and 0 <= keep_days < math.inf):
        raise InputError(f"keep_days is a number of days, from 0 up, not {keep_days!r}.")
    require_own(root := resolve(path))
    pending.settle(root)
    abandoned = _abandoned_drafts(root)  # Before the log is read, which may list them.
    latest, log = read_catalog(root), Log(root)
    log.require_sound(latest)
    since, first, recent = time.time() - keep_days * 86_400, latest.version, []
    while first > 1 and (commit := log.commit(first)).time > since:
        recent.append(commit)
        first -= 1
    oldest = latest if first == latest.version else read_catalog(root, first)
    log.require_sound(oldest)
    needed = {*oldest.column("shard", oldest.rows()).to_pylist(), *_brought_in(recent, oldest)}
    listed, on_disk = latest.shards(), set(disk.visible_names(root / "shards"))
    shards, drafts = (listed - needed) & on_disk, (abandoned - listed) & on_disk
    dropped = (latest.column(k, latest.rows(dropped=True)).to_pylist() for k in ("id", "shard"))
    lost = [episode_id for episode_id, shard in zip(*dropped, strict=True) if shard in shards]
    freed = _freed(root / "shards" / shard for shard in shards | drafts)
    return Garbage(root, latest.version, first, sorted(shards), sorted(drafts), lost, freed)


def _brought_in(commits: Iterable[Commit], before: Catalog) -> set[str]:
    """The shards that these commits put to use."""
    shards, shown = set[str](), set[str]()
    for commit in commits:
        shards.update(shard.id for shard in (*commit.add, *commit.repack))
        shards.update(edit.place.shard for edit in commit.edits if edit.place)
        shown.update(edit.id for edit in commit.edits if not edit.dropped)
    return shards.union(before.column("shard", before.rows_of(shown)).to_pylist())


def _abandoned_drafts(root: Path) -> set[str]:
    found = set[str]()
    for writer in locks.folders_in(root / "journal"):
        with suppress(OSError), locks.claimed(writer) as dead:
            found.update(drafts_of(writer) if dead else ())
    return found


def _freed(folders: Iterable[Path]) -> int:
    """A file that has a name elsewhere too takes no room of its own."""
    names: Counter[tuple[int, int, int]] = Counter()
    for path in (path for folder in folders for path in folder.rglob("*")):
        with suppress(OSError):
            if path.is_file():
                status = path.lstat()
                names[status.st_ino, status.st_nlink, status.st_size] += 1
    return sum(size for (_, links, size), count in names.items() if count == links)
