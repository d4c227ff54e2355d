"""Shards that are being made from other shards.

Each has a marker in its writer's journal folder, so that nobody takes it for a shard whose log
entry is lost. Until it is committed it holds only copies, so a dead writer's can be deleted.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log
from demoreel.dataset.storage import Root, disk, locks, storage_of
from demoreel.schemas.errors import StoreError


@contextmanager
def drafting(root: Root, catalog: Catalog) -> Iterator[Callable[[], Path]]:
    """Yield a function that makes shard folders. At the end, give up any that the log lacks."""
    writer, lock = locks.new_writer(root)
    workplace = storage_of(root).workplace

    def new_folder() -> Path:
        folder = disk.inside(workplace, f"shards/{disk.new_id()}")
        disk.write_durably(writer / f"{folder.name}.draft", b"")
        disk.sync_folder(writer)
        folder.mkdir(parents=True)
        return folder

    try:
        with disk.writing(root):
            yield new_folder
    finally:
        with suppress(OSError, StoreError):  # Recovery or gc will do it.
            clear_drafts(root, writer, catalog)
        lock.release()
        locks.remove_if_empty(writer)


def clear_drafts(root: Root, writer: Path, catalog: Catalog) -> None:
    """Release a writer's drafts. The caller must hold that writer's lock."""
    drafts = drafts_of(writer)
    latest = Log(root).catch_up(catalog)
    if drafts and not latest.unreadable:  # A damaged entry may be the one that lists them.
        storage, listed = storage_of(root), latest.shards()
        storage.sync("log")  # Their writer may have died before it did.
        for name in drafts:
            storage.release(name, listed=name in listed)
            (writer / f"{name}.draft").unlink()


def drafts_of(writer: Path) -> list[str]:
    names = (name.partition(".") for name in disk.visible_names(writer))
    return [stem for stem, _, kind in names if kind == "draft" and disk.ID.fullmatch(stem)]
