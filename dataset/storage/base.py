"""The interface that folders, buckets and the Hub all offer to a store."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from demoreel.dataset.storage.checksums import CorruptError, StoredFile
from demoreel.dataset.storage.s3.urls import Url
from demoreel.schemas.commit import Shard
from demoreel.schemas.places import File

Root = Path | Url  # Resolved, so that a store has one name.


class Storage(Protocol):
    """Reads and writes a store's files, by their paths in it, such as log/000000000001.json.

    A missing file raises FileNotFoundError. A server's failure raises UnreachableError, so that no
    reader mistakes it for damage.
    """

    @property
    def root(self) -> Root: ...

    @property
    def workplace(self) -> Path:
        """The local folder that holds the journal, and shards while they are being written."""

    def names(self, folder: str, after: str = "") -> list[str]:
        """List a folder, without hidden or system files. Names up to `after` may be left out."""

    def exists(self, name: str) -> bool: ...

    def is_folder(self, name: str) -> bool: ...

    def size(self, name: str) -> int: ...

    def read(self, name: str, most: int | None = None) -> bytes:
        """Read a whole file, bypassing the cache. Refuse a file of more than `most` bytes."""

    def read_all(
        self, names: Iterable[str], most: int | None = None
    ) -> Iterator[bytes | OSError | CorruptError]:
        """Yield each file's bytes in order, or the error that reading it raised."""

    def beginnings(self, names: Sequence[str], size: int) -> list[bytes | None]:
        """Read the first bytes of many files at once. A missing file gives None."""

    def open(self, name: str, listed: File) -> StoredFile:
        """Open a shard's file, which must have the size that the log lists."""

    def forget(self, name: str, listed: File) -> None:
        """Drop what this machine has cached of a shard's file."""

    def may_write(self) -> bool: ...

    def require_writable(self) -> None:
        """Raise if commits cannot be made safely here."""

    def prepare(self) -> None:
        """Get the storage ready for a writer. The store may not exist yet."""

    def put_if_absent(self, name: str, data: bytes) -> bool:
        """Create a file atomically and durably. Return False if another writer created it first."""

    def replace(self, name: str, data: bytes) -> None:
        """Replace a file atomically."""

    def delete(self, name: str) -> None: ...

    def sync(self, folder: str) -> None:
        """Make the names in a folder durable, whoever wrote them."""

    def bookmark(self) -> int:
        """Return a recent checkpoint's version, from which to list the log, or 0 to list it all."""

    def set_bookmark(self, version: int) -> None: ...

    def link(self, name: str, listed: File, target: Path) -> bool:
        """Reuse a stored file in a new shard without reading it. Return whether that worked."""

    def publish(self, shard: Shard, *, again: bool = False) -> Shard:
        """Move a finished shard from the workplace to where a commit can list it.

        `again` means that an earlier attempt may have used the shard's id, so it may get a new id.
        """

    def release(self, shard_id: str, *, listed: bool) -> None:
        """End a writer's work on a shard. A shard that the log does not list is abandoned."""

    def uploads(self) -> dict[str, bool]:
        """Map each upload that is neither released nor deleted to whether it is abandoned."""

    def remove_shards(self, ids: Collection[str]) -> None: ...

    def room_of(self, ids: Collection[str]) -> int:
        """Return how many bytes removing these shards would free."""


def require_within(size: int, most: int | None) -> None:
    if most is not None and size > most:
        raise CorruptError(f"it has {size:,} bytes, and the limit is {most:,}")
