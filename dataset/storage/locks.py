"""Tells live writers from dead ones.

Each writer holds a lock for as long as it lives, and the operating system drops it when the
process dies. So whoever gets the lock knows that the owner is gone, and is alone in clearing up.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from demoreel.dataset.storage import Root, disk, storage_of


def new_writer(root: Root) -> tuple[Path, filelock.BaseFileLock]:
    """Make a new writer's folder in the journal, and return it with its lock, already held."""
    (storage := storage_of(root)).require_writable()
    with disk.writing(root):
        folder = disk.inside(storage.workplace, "journal") / disk.new_id()
        disk.make_folder(folder.parent)
        lock = _lock_of(folder)
        lock.acquire()
        folder.mkdir()
        disk.sync_folder(folder.parent)
    return folder, lock


class WriterFolder:
    """A long-lived writer's folder and lock. Both are made anew if a backup replaces the store."""

    def __init__(self, root: Root) -> None:
        self._root, self._moving = root, threading.Lock()
        self._move_in()

    def folder(self) -> Path:
        with self._moving:
            if not self._is_held():
                self._lock.release()
                self._move_in()
            return self.last_folder

    def leave(self) -> None:
        self._lock.release()
        remove_if_empty(self.last_folder)

    def _move_in(self) -> None:
        self.last_folder, self._lock = new_writer(self._root)
        self._locked = Path(self._lock.lock_file).stat()

    def _is_held(self) -> bool:
        with suppress(FileNotFoundError):
            is_same = os.path.samestat(self._locked, Path(self._lock.lock_file).stat())
            return is_same and self.last_folder.exists()
        return False


@contextmanager
def claimed(writer: Path) -> Iterator[bool]:
    """Yield whether a writer is dead. If so, hold its lock, so that nobody else clears it up."""
    lock = _lock_of(writer)
    with suppress(filelock.Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()
        if not writer.exists():  # The writer has just left, and we made its lock file again.
            remove_if_empty(writer)


def remove_if_empty(writer: Path) -> None:
    with suppress(OSError):
        if writer.exists():
            writer.rmdir()
        writer.with_suffix(".lock").unlink()


def writers_of(root: Root) -> list[Path]:
    """Return the writers' folders. For a bucket, only this machine's writers are known."""
    return folders_in(storage_of(root).workplace / "journal")


def folders_in(parent: Path) -> list[Path]:
    """Return the writers' folders in a journal, or the episodes' folders in a writer's."""
    names = [] if parent.is_symlink() else sorted(disk.visible_names(parent))
    paths = [parent / name for name in names if disk.ID.fullmatch(name)]
    return [path for path in paths if path.is_dir() and not path.is_symlink()]


def _lock_of(writer: Path) -> filelock.BaseFileLock:
    # Beside the folder, so that it can be held before the folder exists.
    path = writer.with_suffix(".lock")
    if path.is_symlink():
        raise OSError(f"{path} is a link")
    return filelock.FileLock(path, timeout=0, thread_local=False)
