"""Commits what dead writers left in the journal.

Each writer holds a lock for as long as it lives, and the operating system drops it when the
process dies. So whoever gets the lock knows that the owner is gone, and is alone in recovering.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import filelock

from demoreel.dataset import disk
from demoreel.dataset.checksums import UNREADABLE, CorruptError, reason
from demoreel.dataset.committer import Committer
from demoreel.dataset.journal import ENTRIES
from demoreel.dataset.root import StorePath, resolve
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import StoreError

_ID = re.compile("[0-9a-f]{16}")


@dataclass(frozen=True)
class Recovery:
    """The episodes that were brought back, what could not be, and the ids of those running."""

    episodes: list[EpisodeRecord] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    running: list[str] = field(default_factory=list)


def recover(path: StorePath) -> Recovery:
    """Commit the episodes that dead writers left behind. Live writers are not disturbed.

    Every new `Recorder` does this by itself.
    """
    return recover_with(Committer(resolve(path)))


def recover_with(committer: Committer) -> Recovery:
    recovery = Recovery()
    with disk.writing(committer.root):
        for writer in _folders(committer.root / "journal"):
            with _claimed(writer) as dead:
                if dead:
                    for journal in sorted(_folders(writer), key=_last_written):
                        _recover_one(committer, journal, recovery)
                else:
                    recovery.running.extend(journal.name for journal in _folders(writer))
            if dead:
                remove_if_empty(writer)
    return recovery


def waiting_journals(root: Path) -> tuple[list[str], list[str]]:
    """The names of the journals of live writers, and of those of dead ones."""
    found: tuple[list[str], list[str]] = ([], [])
    for writer in _folders(root / "journal"):
        names = [journal.name for journal in _folders(writer)]
        try:
            with _claimed(writer) as dead:
                found[dead].extend(names)
        except OSError:  # A reader who may not write cannot try the lock.
            written = max(map(_last_written, _folders(writer)), default=0)
            found[time.time_ns() - written > 60e9].extend(names)
    return found


def writer_lock(writer: Path) -> filelock.BaseFileLock:
    # Beside the folder, so that it can be held before the folder exists.
    path = writer.with_suffix(".lock")
    if path.is_symlink():
        raise OSError(f"{path} is a link")
    return filelock.FileLock(path, timeout=0, thread_local=False)


def remove_if_empty(writer: Path) -> None:
    with suppress(OSError):
        if writer.exists():
            writer.rmdir()
        writer.with_suffix(".lock").unlink()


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
    if result.record:
        recovery.episodes.append(result.record)
    if result.damaged_copy:
        recovery.problems.append(
            f"The journal of episode {journal.name} was damaged after "
            f"{result.record.length if result.record else 0} steps. "
            f"Its bytes are kept in {result.damaged_copy}."
        )


@contextmanager
def _claimed(writer: Path) -> Iterator[bool]:
    lock = writer_lock(writer)
    with suppress(filelock.Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _folders(parent: Path) -> list[Path]:
    names = [] if parent.is_symlink() else sorted(disk.visible_names(parent))
    paths = [parent / name for name in names if _ID.fullmatch(name)]
    return [path for path in paths if path.is_dir() and not path.is_symlink()]


def _last_written(journal: Path) -> int:
    try:
        return (journal / ENTRIES).lstat().st_mtime_ns
    except OSError:
        return 0
