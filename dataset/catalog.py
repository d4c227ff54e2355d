"""What a store holds at one version: a table with a row for each episode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from demoreel.dataset import tables
from demoreel.schemas.commit import Commit, File, Shard
from demoreel.schemas.episode import Count, EpisodeRecord, Id
from demoreel.schemas.spec import Spec


class Place(msgspec.Struct, frozen=True):
    """Where an episode's rows are."""

    shard: Id
    first_row: Count
    shard_rows: Count
    files: dict[str, File]


_decode_place = msgspec.json.Decoder(Place).decode
_SCHEMA = pa.schema(
    [*tables.EPISODE_FIELDS, pa.field("shard", pa.string()), pa.field("place", pa.binary())]
)


@dataclass(frozen=True)
class Catalog:
    """A table rather than objects, so that 100,000 episodes open at once and fork cheaply."""

    version: int = 0
    spec: Spec | None = None
    table: pa.Table = field(default_factory=_SCHEMA.empty_table)
    unreadable: tuple[str, ...] = ()  # What is wrong with each log entry that was passed over.

    def after(self, commits: Sequence[Commit]) -> Self:
        if not commits:
            return self
        rows = [row for commit in commits for shard in commit.add for row in _rows(shard)]
        return replace(
            self,
            version=commits[-1].version,
            spec=self.spec or commits[0].spec,
            table=pa.concat_tables([self.table, pa.Table.from_pylist(rows, _SCHEMA)]),
        )

    def find(self, episode_id: str) -> int | None:
        index = pc.index(self.table["id"], episode_id).as_py()
        return None if index < 0 else int(index)

    def has_shard(self, shard_id: str) -> bool:
        return bool(pc.index(self.table["shard"], shard_id).as_py() >= 0)

    def episode(self, index: int) -> tuple[EpisodeRecord, Place]:
        (row,) = self.table.slice(index, 1).to_pylist()
        return tables.row_to_record(row), _decode_place(row["place"])

    def total_bytes(self) -> int:
        places = map(_decode_place, self.table["place"].to_pylist())
        return sum(file.size for p in places if p.first_row == 0 for file in p.files.values())

    def to_checkpoint(self) -> bytes:
        return tables.to_parquet(self.table, spec=msgspec.json.encode(self.spec))

    @classmethod
    def from_checkpoint(cls, version: int, data: bytes) -> Self:
        table = tables.from_parquet(data)
        spec = msgspec.json.decode(table.schema.metadata[b"spec"], type=Spec)
        return cls(version, spec, table.cast(_SCHEMA))


def _rows(shard: Shard) -> Iterator[dict[str, Any]]:
    first_row, shard_rows = 0, sum(record.length + 1 for record in shard.episodes)
    for record in shard.episodes:
        place = msgspec.json.encode(Place(shard.id, first_row, shard_rows, shard.files))
        yield tables.record_to_row(record) | {"shard": shard.id, "place": place}
        first_row += record.length + 1
