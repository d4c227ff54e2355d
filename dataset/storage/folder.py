"""A store on a file system. It is its own workplace, so a shard is made where it stays."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from demoreel.dataset import disk
from demoreel.dataset.checksums import CorruptError, StoredFile, require_size
from demoreel.dataset.storage.base import require_within
from demoreel.schemas.commit import File, Shard

FOLDERS = ("log", "shards", "journal")


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = self.workplace = root

    def path(self, name: str) -> Path:
        """Where to read a file."""
        return disk.inside(self.root, name)

    def names(self, folder: str, after: str = "") -> list[str]:
        return disk.visible_names(self.root / folder)

    def exists(self, name: str) -> bool:
        path = self.root / name
        return path.exists() or path.is_symlink()

    def is_folder(self, name: str) -> bool:
        return (self.root / name).is_dir()

    def size(self, name: str) -> int:
        return self.path(name).stat().st_size

    def read(self, name: str, most: int | None = None) -> bytes:
        with disk.open_regular(self.path(name)) as file:
            require_within(os.fstat(file.fileno()).st_size, most)
            return file.readall()

    def read_all(
        self, names: Iterable[str], most: int | None = None
    ) -> Iterator[bytes | OSError | CorruptError]:
        for name in names:
            try:
                yield self.read(name, most)
            except (OSError, CorruptError) as error:
                yield error

    def open(self, name: str, listed: File) -> StoredFile:
        file = disk.open_regular(self.path(name))
        try:
            require_size(file.seek(0, os.SEEK_END), listed)
        except CorruptError:
            file.close()
            raise
        return file

    def forget(self, name: str, listed: File) -> None:
        pass

    def may_write(self) -> bool:
        return os.access(self.root / "log", os.W_OK)

    def require_writable(self) -> None:
        pass

    def prepare(self) -> None:
        self.require_writable()
        disk.make_folder(self.root)
        for name in FOLDERS:  # Git and some archives drop empty folders.
            disk.inside(self.root, name).mkdir(exist_ok=True)
        disk.sync_folder(self.root)

    def put_if_absent(self, name: str, data: bytes) -> bool:
        self.require_writable()
        return disk.put_if_absent(disk.inside(self.root, name), data)

    def replace(self, name: str, data: bytes) -> None:
        self.require_writable()
        folder, _, own = name.rpartition("/")  # A link in its place is replaced, not followed.
        disk.replace_durably(disk.inside(self.root, folder) / own, data)

    def delete(self, name: str) -> None:
        self.require_writable()
        folder, _, own = name.rpartition("/")
        (disk.inside(self.root, folder) / own).unlink(missing_ok=True)

    def sync(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            disk.sync_folder(self.root / folder)

    def bookmark(self) -> int:
        return 0

    def set_bookmark(self, version: int) -> None:
        pass

    def link(self, name: str, listed: File, target: Path) -> bool:
        return disk.link(self.path(name), target)

    def publish(self, shard: Shard, *, again: bool = False) -> Shard:
        return shard

    def release(self, shard_id: str, *, listed: bool) -> None:
        if not listed:
            self.remove_shards([shard_id])

    def uploads(self) -> dict[str, bool]:
        return {}  # Journals and drafts say it, and their writers' locks.

    def remove_shards(self, ids: Collection[str]) -> None:
        for shard in ids:
            disk.remove_folder(disk.inside(self.root, f"shards/{shard}"))
        self.sync("shards")  # One that came back without its journal would look lost.

    def room_of(self, ids: Collection[str]) -> int:
        """A file that has a name elsewhere too takes no room of its own."""
        names: Counter[tuple[int, int, int]] = Counter()
        for path in (path for shard in ids for path in (self.root / "shards" / shard).rglob("*")):
            with suppress(OSError):
                if path.is_file():
                    status = path.lstat()
                    names[status.st_ino, status.st_nlink, status.st_size] += 1
        return sum(size for (_, links, size), count in names.items() if count == links)
