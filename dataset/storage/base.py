"""What a store needs of the place that keeps it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from demoreel.dataset.storage.checksums import CorruptError, StoredFile
from demoreel.dataset.storage.s3.urls import Url
from demoreel.schemas.commit import Shard
from demoreel.schemas.places import File

Root = Path | Url  # Resolved, so that a store has one name.


class Storage(Protocol):
    """Files are named by their path in the store, as in log/000000000001.json.

    One that is not there raises FileNotFoundError. A server that fails raises UnreachableError,
    which no reader takes for damage.
    """

    @property
    def root(self) -> Root: ...

    @property
    def workplace(self) -> Path:
        """The folder on this machine that has the journal, and the shards that are being made."""

    def names(self, folder: str, after: str = "") -> list[str]:
        """What is in a folder, less litter. Names up to `after` may be left out."""

    def exists(self, name: str) -> bool: ...

    def is_folder(self, name: str) -> bool: ...

    def size(self, name: str) -> int: ...

    def read(self, name: str, most: int | None = None) -> bytes:
        """All of a file, from where it is kept. One of over `most` bytes is refused unread."""

    def read_all(
        self, names: Iterable[str], most: int | None = None
    ) -> Iterator[bytes | OSError | CorruptError]:
        """Each in turn, or why it cannot be read."""

    def beginnings(self, names: Sequence[str], size: int) -> list[bytes | None]:
        """The first bytes of each file, or None if it is not there. All are asked for at once."""

    def open(self, name: str, listed: File) -> StoredFile:
        """A shard's file, which must have the size that the log lists."""

    def forget(self, name: str, listed: File) -> None:
        """Drop what this machine has cached of a shard's file."""

    def may_write(self) -> bool: ...

    def require_writable(self) -> None:
        """Refuse a place where no commit can be made safely."""

    def prepare(self) -> None:
        """Make it ready for a writer. It may be new."""

    def put_if_absent(self, name: str, data: bytes) -> bool:
        """Create a file, whole and durably. Of any number of rivals, one succeeds."""

    def replace(self, name: str, data: bytes) -> None:
        """Whatever happens, the file is the old one or the new."""

    def delete(self, name: str) -> None: ...

    def sync(self, folder: str) -> None:
        """Make the names in a folder durable, whoever wrote them."""

    def bookmark(self) -> int:
        """The version of a recent checkpoint, from which to list the log. 0 lists it all."""

    def set_bookmark(self, version: int) -> None: ...

    def link(self, name: str, listed: File, target: Path) -> bool:
        """Give a shard in the workplace one of this store's files unread, if that can be done."""

    def publish(self, shard: Shard, *, again: bool = False) -> Shard:
        """Put a finished shard of the workplace where a commit may list it.

        `again` says that an earlier attempt may have used its id, and so it may get another.
        """

    def release(self, shard_id: str, *, listed: bool) -> None:
        """End a writer's work on a shard. Unless the log lists it, it is given up."""

    def uploads(self) -> dict[str, bool]:
        """The shards that writers have not released or gc taken, and whether each is abandoned."""

    def remove_shards(self, ids: Collection[str]) -> None: ...

    def room_of(self, ids: Collection[str]) -> int:
        """The bytes that removing these shards would free."""


def require_within(size: int, most: int | None) -> None:
    if most is not None and size > most:
        raise CorruptError(f"it has {size:,} bytes, and the limit is {most:,}")
