"""The entries of a store's log."""

from typing import Annotated, Literal

import msgspec

from demoreel.schemas.episode import Count, EpisodeRecord, Id
from demoreel.schemas.spec import Spec

FORMAT = 1  # The store format's version, which is apart from the package's.

Checksum = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{8}$")]  # CRC-32C
Operation = Literal["create", "record", "recover", "import", "convert"]


class File(msgspec.Struct, frozen=True):
    """A file of a shard, with a checksum for each 256 KiB.

    A file of Zarr chunks has one, of its list of their checksums and its index.
    """

    size: Count
    checksums: tuple[Checksum, ...]


class Shard(msgspec.Struct, frozen=True, kw_only=True):
    """An immutable folder of episodes, which lie one after another in its columns."""

    id: Id
    episodes: tuple[EpisodeRecord, ...]
    files: dict[str, File]  # By path within the folder.


class Commit(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One change to a store. The first gives the spec."""

    format: int
    version: Annotated[int, msgspec.Meta(ge=1)]
    time: float
    operation: Operation
    spec: Spec | None = None
    add: tuple[Shard, ...] = ()


class LogEntry(msgspec.Struct, frozen=True):
    """A file in log/: a commit, under the checksum of its exact bytes."""

    checksum: Checksum
    commit: Commit
