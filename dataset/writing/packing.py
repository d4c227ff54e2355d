"""Writes stored episodes into a new shard. Frames are copied as they are, never encoded again."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import FileIO
from pathlib import Path

import pyarrow as pa

from demoreel.dataset.damage import damage_of
from demoreel.dataset.fetching import fetched
from demoreel.dataset.format import arrays, tables
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.shard_writer import regrouped, seal_shard, steps_file
from demoreel.dataset.storage import Root, disk, storage_of
from demoreel.dataset.store import reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import Shard
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError
from demoreel.schemas.places import STEPS, File, Place

# A reader of one episode parses its whole shard's footer and index, so shards stay modest.
USUAL_STEPS = 32_768
MOST_BYTES = 512 * 2**20

Columns = Mapping[str, pa.Array]  # With a row for each step that an episode shows.


def in_batches(episodes: Iterable[Episode], steps: int) -> Iterator[list[Episode]]:
    """Group episodes into batches that each fit one shard."""
    batch: list[Episode] = []
    rows = size = 0.0
    for episode in episodes:
        place, own_rows = reader_of(episode).place, episode.recorded_length + 1
        own_size = size_of(place) * own_rows / place.shard_rows
        if batch and (rows + own_rows > steps or size + own_size > MOST_BYTES):
            yield batch
            batch, rows, size = [], 0, 0
        batch.append(episode)
        rows, size = rows + own_rows, size + own_size
    if batch:
        yield batch


def size_of(place: Place) -> int:
    return sum(file.size for file in place.files.values())


def is_one_shard(episodes: Sequence[Episode]) -> bool:
    """Return whether these episodes are exactly one shard's, in its order."""
    first, row = reader_of(episodes[0]), 0
    for reader in map(reader_of, episodes):
        if (reader.place.shard, reader.place.first_row) != (first.place.shard, row):
            return False
        row += reader.stored_rows
    return row == first.place.shard_rows


def have_stayed(episodes: Sequence[Episode], latest: Catalog) -> bool:
    """Return whether no episode has moved since it was read. If one has, our copy may be stale."""
    rows = latest.rows_of([episode.id for episode in episodes])
    now = zip(*(latest.column(name, rows).to_pylist() for name in ("id", "shard")), strict=True)
    return set(now) == {(episode.id, reader_of(episode).place.shard) for episode in episodes}


def pack_sound(
    root: Root,
    folder: Path,
    episodes: Sequence[Episode],
    skipped: list[str],
    replaced: Mapping[str, Columns] | None = None,
) -> Shard | None:
    """Pack the readable episodes into a shard in `folder`, ready to commit to `root`.

    Damaged episodes are named in `skipped`. `replaced` maps an episode's id to new columns for it.
    """
    if not episodes:
        return None
    try:
        return storage_of(root).publish(pack(root, folder, episodes, replaced or {}))
    except DamageError:
        damage = {episode.id: why for episode in episodes if (why := damage_of(episode))}
        if not damage:
            raise
    skipped += damage.values()
    disk.remove_folder(folder)
    folder.mkdir()
    return pack_sound(root, folder, [e for e in episodes if e.id not in damage], skipped, replaced)


def pack(
    root: Root, folder: Path, episodes: Sequence[Episode], replaced: Mapping[str, Columns]
) -> Shard:
    """Write a shard in `folder`, which is empty, for the store at `root`."""
    spec = episodes[0].spec
    spec.require_codecs()
    schema = tables.steps_schema(spec.stored)
    with steps_file(folder, schema) as parquet:
        parts = (
            table
            for episode in fetched(episodes, [STEPS])
            for table in _steps(episode, schema, replaced.get(episode.id, {}))
        )
        for group in regrouped(parts):
            parquet.write_table(group)
    # Within a store, a second name for the same frames costs nothing.
    can_link = reader_of(episodes[0]).root == root and is_one_shard(episodes)
    chunks = {}
    for column in spec.framed:
        name = arrays.chunks_path(column)
        (folder / name).parent.mkdir(parents=True)
        linked = _link(episodes[0], column, folder / name) if can_link else None
        chunks[name] = linked or _copy(episodes, column, folder / name)
    totals = [
        None if "rewards" in replaced.get(e.id, ()) else reader_of(e).total_reward for e in episodes
    ]
    return seal_shard(folder, spec, [episode.record for episode in episodes], chunks, totals)


def _steps(episode: Episode, schema: pa.Schema, replaced: Columns) -> Iterator[pa.Table]:
    first = -episode.offset  # The shown step that the table's first row is.
    for table in reader_of(episode).tables(schema):
        start, stop = (min(max(step - first, 0), len(table)) for step in (0, len(episode)))
        for name, new in replaced.items() if start < stop else ():
            old = table[name].combine_chunks()
            spliced = pa.chunked_array([old[:start], new[first + start : first + stop], old[stop:]])
            table = table.set_column(schema.get_field_index(name), name, spliced)
        first += len(table)
        yield table


def _link(episode: Episode, column: Column, target: Path) -> File | None:
    reader, name = reader_of(episode), arrays.chunks_path(column)
    reader.addresses(column, 0, 1)  # It names a file that is missing or cut short.
    listed = reader.place.files[name]
    return listed if storage_of(reader.root).link(reader.in_store(name), listed, target) else None


def _copy(episodes: Sequence[Episode], column: Column, target: Path) -> File:
    seals = array("Q")
    with FileIO(target, "xb") as file:
        for episode in fetched(episodes, [arrays.chunks_path(column)]):
            chunks = reader_of(episode.untrimmed).chunks(column, episode.recorded_length + 1)
            seals.extend(arrays.append_chunk(file, c) for c in chunks if c is not None)
    return arrays.finish_chunks(target, seals)
