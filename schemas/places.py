"""The types that say where an episode's rows are stored."""

from typing import Annotated

import msgspec

# Ids name folders, so only this pattern keeps a store from naming a path outside itself.
Id = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$", max_length=16)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Steps = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)]  # This is three years, at 20 a second.
Checksum = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{8}$")]  # CRC-32C

STEPS, EPISODES = "steps.parquet", "episodes.parquet"  # The two tables of a shard.
LAYER = "layer.json"  # A layer's shard has this file instead of EPISODES.


class File(msgspec.Struct, frozen=True):
    """A file of a shard, with a checksum for each 256 KiB.

    A file of Zarr chunks has just one checksum, which covers its chunks' checksums and its index.
    """

    size: Count
    checksums: tuple[Checksum, ...]


class Place(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where an episode's rows are stored."""

    shard: Id
    first_row: Count
    shard_rows: Annotated[int, msgspec.Meta(ge=1)]
    files: dict[str, File]
    # The empty video frames before this episode, and in the whole shard.
    padding: tuple[Count, Count] = (0, 0)
    total_reward: float | None = None  # The total over all its stored steps, if that is known.
