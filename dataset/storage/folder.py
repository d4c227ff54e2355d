"""A store on a file system. Shards are written in their final place, so nothing is uploaded."""

import errno
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from demoreel.dataset.storage import disk
from demoreel.dataset.storage.base import require_within
from demoreel.dataset.storage.checksums import (
    CorruptError,
    StoredFile,
    UnfetchedError,
    require_size,
)
from demoreel.schemas.commit import Shard
from demoreel.schemas.places import File

FOLDERS = ("log", "shards", "journal")
_MOST_TEXT = 2**16  # Far more than a zarr.json has.


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = self.workplace = root

    def path(self, name: str) -> Path:
        """Return a file's path for reading. Links are allowed, since every read is verified."""
        if {"", ".", ".."} & {*name.split("/")} or "\\" in name or ":" in name:
            raise OSError(errno.EXDEV, "it leads out of the folder", name)
        return self.root / name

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
        with self._open(name) as file:
            require_within(os.fstat(file.fileno()).st_size, most)
            return _unless_pointer(file.readall())

    def read_all(
        self, names: Iterable[str], most: int | None = None
    ) -> Iterator[bytes | OSError | CorruptError]:
        for name in names:
            try:
                yield self.read(name, most)
            except (OSError, CorruptError) as error:
                yield error

    def beginnings(self, names: Sequence[str], size: int) -> list[bytes | None]:
        return [self._beginning(name, size) if self.exists(name) else None for name in names]

    def open(self, name: str, listed: File) -> StoredFile:
        file = self._open(name)
        if (size := file.seek(0, os.SEEK_END)) == listed.size:
            return file
        with file:
            data = _unless_pointer(file.read_at(_MOST_TEXT, 0))
        if name.endswith(".json") and size < _MOST_TEXT:  # Git's autocrlf changes line ends.
            size = len(data := data.replace(b"\r\n", b"\n"))
        require_size(size, listed)
        return _InMemory(data)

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
        return disk.link(self.path(name).resolve(), target)

    def publish(self, shard: Shard, *, again: bool = False) -> Shard:
        return shard

    def release(self, shard_id: str, *, listed: bool) -> None:
        if not listed:
            self.remove_shards([shard_id])

    def uploads(self) -> dict[str, bool]:
        return {}  # On a disk, journals, drafts and locks show which shards are in progress.

    def remove_shards(self, ids: Collection[str]) -> None:
        for shard in ids:
            disk.remove_folder(disk.inside(self.root, f"shards/{shard}"))
        self.sync("shards")  # A shard that came back after a power cut would look unlisted.

    def room_of(self, ids: Collection[str]) -> int:
        """Count the bytes of these shards, except files that have a hard link elsewhere."""
        names: Counter[tuple[int, int, int]] = Counter()
        for path in (path for shard in ids for path in (self.root / "shards" / shard).rglob("*")):
            with suppress(OSError):
                if path.is_file():
                    status = path.lstat()
                    names[status.st_ino, status.st_nlink, status.st_size] += 1
        return sum(size for (_, links, size), count in names.items() if count == links)

    def _open(self, name: str) -> disk.LocalFile:
        path = self.path(name)
        try:
            return disk.open_regular(path)
        except FileNotFoundError:
            if link := next((p for p in (path, *path.parents) if _is_broken_link(p)), None):
                raise UnfetchedError(
                    f"it is behind a link to {link.readlink()}, which is not there. Mount that "
                    "disk, or fetch the files, as with `dvc checkout` or `git annex get`"
                ) from None
            raise

    def _beginning(self, name: str, size: int) -> bytes:
        try:
            with self._open(name) as file:
                return file.read_at(size, 0)
        except (OSError, CorruptError) as error:
            if disk.is_refusal(error):
                raise
            return b""  # The damage is reported when the whole file is read.


@dataclass(frozen=True)
class _InMemory:
    data: bytes

    def read_at(self, size: int, offset: int) -> bytes:
        return self.data[offset : offset + size]

    def expect(self, spans: Iterable[tuple[int, int]]) -> None:
        pass

    def wait(self) -> None:
        pass

    def close(self) -> None:
        pass


def _unless_pointer(data: bytes) -> bytes:
    if data.startswith(disk.LFS_POINTER):
        raise UnfetchedError("it is a Git LFS pointer. Run `git lfs pull`")
    return data


def _is_broken_link(path: Path) -> bool:
    return path.is_symlink() and not path.exists()
