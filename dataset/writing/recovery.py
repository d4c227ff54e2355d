"""Commits what dead writers left in the journal."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from demoreel.dataset.format.journal import ENTRIES
from demoreel.dataset.format.root import StorePath, resolve
from demoreel.dataset.storage import Root, disk
from demoreel.dataset.storage.checksums import UNREADABLE, CorruptError, reason
from demoreel.dataset.storage.locks import claimed, folders_in, remove_if_empty, writers_of
from demoreel.dataset.writing.committer import Committer
from demoreel.dataset.writing.drafts import clear_drafts
from demoreel.dataset.writing.layering import recover_layers
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import StoreError


@dataclass(frozen=True)
class Recovery:
    """What `recover` did.

    Attributes:
        episodes: The facts of each episode that was recovered.
        problems: A message for each journal that could not be recovered in full.
        running: The journals of live writers, which were left alone.
    """

    episodes: list[EpisodeRecord] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    running: list[str] = field(default_factory=list)


def recover(store: StorePath) -> Recovery:
    """Commit the episodes that dead writers left in a store's journal.

    Live writers are not disturbed. Every new `Recorder` or `Writer` also does this when it opens
    the store.

    Args:
        store: The store's path or URL.

    Example:
        result = demoreel.recover("data/wood")
        print(len(result.episodes), result.problems)
    """
    return recover_with(Committer(resolve(store)))


def recover_with(committer: Committer) -> Recovery:
    recovery = Recovery()
    with disk.writing(committer.root):
        for writer in writers_of(committer.root):
            with claimed(writer) as dead:
                if dead:
                    for journal in sorted(folders_in(writer), key=_last_written):
                        _recover_one(committer, journal, recovery)
                    recover_layers(committer.root, writer)
                    clear_drafts(committer.root, writer, committer.catalog)
                else:
                    recovery.running.extend(journal.name for journal in folders_in(writer))
            if dead:
                remove_if_empty(writer)
    return recovery


def waiting_journals(root: Root) -> tuple[list[str], list[str]]:
    """Return the names of live writers' journals, and the names of dead writers' journals."""
    found: tuple[list[str], list[str]] = ([], [])
    for writer in writers_of(root):
        names = [journal.name for journal in folders_in(writer)]
        try:
            with claimed(writer) as dead:
                found[dead].extend(names)
        except OSError:  # A reader who may not write cannot try the lock.
            written = max(map(_last_written, folders_in(writer)), default=0)
            found[time.time_ns() - written > 60e9].extend(names)
    return found


def _recover_one(committer: Committer, journal: Path, recovery: Recovery) -> None:
    try:
        if any(path.is_symlink() for path in journal.iterdir()):
            raise CorruptError("it holds a link")
        result = committer.commit(journal, "recover")
    except (*UNREADABLE, StoreError) as error:
        if disk.is_refusal(error):
            raise
        recovery.problems.append(f"{journal} cannot be read, and was left alone: {reason(error)}.")
        return
    recovery.episodes.extend(result.records)
    if result.damaged_copy:
        recovery.problems.append(
            f"The journal of episode {journal.name} was damaged after "
            f"{sum(map(len, result.records))} steps. Its bytes are kept in {result.damaged_copy}."
        )


def _last_written(journal: Path) -> int:
    try:
        return (journal / ENTRIES).lstat().st_mtime_ns
    except OSError:
        return 0
