"""A folder that appears only when it is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from demoreel.dataset.jobs.messages import WorkerError
from demoreel.dataset.storage import disk
from demoreel.schemas.errors import InputError, StoreError


@contextmanager
def drafting(target: Path, resume: bool) -> Iterator[tuple[Path, Path]]:
    """Yield a draft folder, which becomes `target` on success, and a folder for the parts.

    Both names follow from the target's name, so the next export finds what a killed export has
    left.
    """
    ends = ("draft", "parts", "lock")
    draft, parts, lock = (target.parent / f".{target.name}.{end}" for end in ends)
    try:
        _require_room(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, timeout=0):
            can_resume = False
            try:
                for leftover in (draft, *(parts.glob("*.*") if resume else [parts])):
                    shutil.rmtree(leftover, ignore_errors=True)
                draft.mkdir()
                parts.mkdir(exist_ok=True)
                yield draft, parts
                _publish(draft, target)
            except (KeyboardInterrupt, WorkerError):
                can_resume = any(not part.suffix for part in parts.glob("[!.]*"))
                raise
            finally:
                for leftover in [draft] if can_resume else [draft, parts]:
                    shutil.rmtree(leftover, ignore_errors=True)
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


def sync_all(root: Path) -> None:
    for folder, _, names in os.walk(root):
        for name in names:
            with Path(folder, name).open("r+b") as file:
                disk.sync_file(file.fileno())
        disk.sync_folder(Path(folder))


def _publish(draft: Path, target: Path) -> None:
    sync_all(draft)
    with suppress(FileNotFoundError):
        target.rmdir()  # Windows cannot rename onto a folder, even an empty one.
    draft.rename(target)
    disk.sync_folder(target.parent)
