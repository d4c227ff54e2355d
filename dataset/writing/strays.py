"""Reads stray shards, which no log entry lists, from their own files."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from demoreel.dataset.damage import damage_of, episodes_in
from demoreel.dataset.format import arrays, layers, tables
from demoreel.dataset.format.log import MOST_ENTRY_BYTES
from demoreel.dataset.storage import Root, Storage, disk, storage_of
from demoreel.dataset.storage.checksums import BLOCK, UNREADABLE, CorruptError, checksum, reason
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import Shard
from demoreel.schemas.episode import Episode, EpisodeRecord
from demoreel.schemas.layers import Attachment
from demoreel.schemas.places import EPISODES, LAYER, STEPS, File
from demoreel.schemas.spec import Spec


@dataclass(frozen=True)
class Stray:
    shard: Shard
    episodes: list[Episode]  # As it holds them.
    damage: list[str]

    @cached_property
    def ids(self) -> list[str]:
        return [episode.id for episode in self.episodes]

    @cached_property
    def earliest(self) -> float:
        """The earliest time at which the shard can have been written."""
        return max(max(e.started_at or 0, labelled_at(e.relabelled)) for e in self.episodes)

    @property
    def order(self) -> tuple[float, int, bool]:
        """A sort key that puts an episode's first shard before its later copies."""
        return self.earliest, len(self.ids), self.shard.id not in self.ids


def labelled_at(relabelled: dict[str, Any]) -> float:
    times = (stamp.get("at") for stamp in relabelled.values() if isinstance(stamp, dict))
    return max((time for time in times if isinstance(time, float)), default=0)


def spec_in(root: Root, shard: str) -> Spec:
    return _described(storage_of(root), shard)[0]


def read_stray(root: Root, spec: Spec, shard_id: str) -> Stray:
    """Read a stray shard. Frames have checksums; other files are decoded and hashed anew."""
    storage = storage_of(root)
    own_spec, records = _described(storage, shard_id)
    if own_spec != spec:
        raise CorruptError("it has another store's spaces or codecs")
    chunks = {
        arrays.chunks_path(column): sum(
            math.ceil((record.recorded_length + 1) / codec.group) for record in records
        )
        for column, codec in spec.framed.items()
    }
    names = [STEPS, EPISODES, *chunks, *map(arrays.metadata_path, spec.framed)]
    files = {}
    for name in sorted(names + [arrays.GROUP_METADATA_PATH] * bool(chunks)):
        with _reading(name):
            files[name] = _listed(storage, f"shards/{shard_id}/{name}", chunks.get(name))
    shard = Shard(id=shard_id, episodes=records, files=files, group=spec.frames.group)
    episodes = episodes_in(root, spec, shard)
    return Stray(shard, episodes, [why for e in episodes if (why := damage_of(e, False))])


def read_layer_stray(root: Root, shard_id: str) -> tuple[Shard, list[Attachment]]:
    """Read a stray shard that holds a layer, and its attachment for each episode."""
    storage, files = storage_of(root), {}
    with _reading(LAYER):
        listing = storage.read(f"shards/{shard_id}/{LAYER}", MOST_ENTRY_BYTES)
        attachments = msgspec.json.decode(listing, type=list[Attachment])
        (column,) = {each.layer and each.layer.recipe.column for each in attachments}
        if not (isinstance(column, Column) and disk.ID.fullmatch(shard_id)):
            raise CorruptError("it is no layer's shard")
    rows = sum(map(layers.rows_of, attachments))
    zarr = [arrays.GROUP_METADATA_PATH, arrays.metadata_path(column), arrays.chunks_path(column)]
    for name in sorted([LAYER, *(zarr if column.is_frame else [STEPS])]):
        with _reading(name):
            files[name] = _listed(
                storage, f"shards/{shard_id}/{name}", rows if name == zarr[2] else None
            )
    return Shard(id=shard_id, episodes=(), files=files), layers.placed(attachments, shard_id, files)


def _described(storage: Storage, shard: str) -> tuple[Spec, tuple[EpisodeRecord, ...]]:
    if not disk.ID.fullmatch(shard):
        raise CorruptError("its name is no shard's")
    with _reading(EPISODES):
        table = tables.from_parquet(storage.read(f"shards/{shard}/{EPISODES}", MOST_ENTRY_BYTES))
        records = tuple(tables.from_row(row, EpisodeRecord) for row in table.to_pylist())
        if not records:
            raise CorruptError("it is empty")
        return msgspec.json.decode(table.schema.metadata[b"spec"], type=Spec), records


def _listed(storage: Storage, name: str, chunks: int | None) -> File:
    size = storage.size(name)
    if chunks is None:
        spans = [(start, min(BLOCK, size - start)) for start in range(0, size, BLOCK)]
    else:
        spans = [arrays.index_span(size, chunks)]
    storage.forget(name, unverified := File(size, ()))
    with closing(storage.open(name, unverified)) as file:
        return File(size, tuple(checksum(file.read_at(length, start)) for start, length in spans))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        if disk.is_refusal(error):
            raise
        raise CorruptError(f"{name}: {reason(error)}") from error
