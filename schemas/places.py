"""Where stored rows are."""

from typing import Annotated

import msgspec

# Ids name folders, so their form is all that stands between a store and paths outside it.
Id = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$", max_length=16)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Steps = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)]  # Three years, at 20 a second.
Checksum = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{8}$")]  # CRC-32C

STEPS, EPISODES = "steps.parquet", "episodes.parquet"  # The two tables of a shard.
LAYER = "layer.json"  # In place of the second, in a shard that holds a layer.


class File(msgspec.Struct, frozen=True):
    """A file of a shard, with a checksum for each 256 KiB.

    A file of Zarr chunks has one, of its list of their checksums and its index.
    """

    size: Count
    checksums: tuple[Checksum, ...]


class Place(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where an episode's rows are."""

    shard: Id
    first_row: Count
    shard_rows: Annotated[int, msgspec.Meta(ge=1)]
    files: dict[str, File]
    padding: tuple[Count, Count] = (0, 0)  # Empty video frames: before it, and in all the shard.
    total_reward: float | None = None  # Of all its stored steps, if that is known.
