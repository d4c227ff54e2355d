"""A folder that appears only when it is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from demoreel.dataset import disk
from demoreel.schemas.errors import InputError, StoreError


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """An empty folder, which becomes `target` unless there is an exception.

    Its name follows from the target's, so the next export clears away what a killed one left.
    """
    draft, lock = (target.parent / f".{target.name}.{end}" for end in ("draft", "lock"))
    try:
        _require_room(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=0):
            try:
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                yield draft
                _publish(draft, target)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
                with suppress(OSError):
                    lock.unlink()
    except Timeout:
        raise InputError(f"Another export is writing {target}. Wait for it to end.") from None
    except OSError as error:
        why = os.strerror(error.errno) if error.errno else error
        raise StoreError(
            f"Cannot write {target}: {why}. Put that right, or choose another folder."
        ) from error


def _require_room(target: Path) -> None:
    if target.is_file() or disk.all_names(target):
        raise InputError(f"{target} already exists. Remove it, or give a new folder.")
    if target.is_mount() or target == Path.cwd():
        raise InputError(
            f"An export takes its folder's place, which {target} cannot give up while it is in "
            f"use. Give a new folder inside it, such as {target / 'export'}."
        )


def _publish(draft: Path, target: Path) -> None:
    for folder, _, names in os.walk(draft):
        for name in names:
            with Path(folder, name).open("r+b") as file:
                disk.sync_file(file.fileno())
        disk.sync_folder(Path(folder))
    with suppress(FileNotFoundError):
        target.rmdir()  # Windows renames onto nothing, however empty.
    draft.rename(target)
    disk.sync_folder(target.parent)
