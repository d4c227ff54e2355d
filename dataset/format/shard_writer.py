"""Turns a journal into a durable shard."""

import shutil
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from demoreel.dataset.format import arrays, tables
from demoreel.dataset.format.journal import (
    Ending,
    JournalReader,
    Packed,
    chunks_name,
    journal_codec,
)
from demoreel.dataset.frames import coder_for
from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import list_file
from demoreel.schemas.columns import STREAMS, Column
from demoreel.schemas.commit import EPISODES, STEPS, File, Shard
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import Spec

# A row group is held in memory to write it, and decoded whole to read one row of it.
GROUP_ROWS = 2048
GROUP_BYTES = 8 * 2**20


def warm_up(spec: Spec) -> None:
    """Import now what writing imports on first use, so that it stalls no reset or step."""
    pa.array(np.zeros(1), mask=np.zeros(1, bool))
    for column, codec in spec.framed.items():
        arrays.metadata(column, codec, 1)
        coder_for(codec, column.shape)


class ShardWriter:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._journalled = (*spec.observed, *spec.stepped)
        self._framed = spec.framed
        self._schema = tables.steps_schema(spec)
        warm_up(spec)

    def write_steps(
        self, folder: Path, reader: JournalReader, record: EpisodeRecord
    ) -> tuple[EpisodeRecord, dict[Column, "array[int]"]]:
        """Write steps.parquet. Returns the finished record, and the seals of the frames' chunks."""
        seals = {column: array("Q") for column in self._framed}
        rows, players = 0, set[str]()
        with steps_file(folder, self._schema) as parquet:
            for group in self._groups(reader):
                for column in self._framed:
                    seals[column].extend(filter(None, group.pop(column)))
                table = self._table(group, record.id, rows)
                parquet.write_table(table)
                if not rows and record.wrappers:
                    record = _with_real_rate(record, table["tick"][:2].to_pylist())
                rows, players = rows + len(table), players | _players_in(table)
        is_recording = reader.header and reader.header.keep_unfinished and not record.parent_id
        if is_recording and record.mode == "agent" and players == {"policy", "teacher"}:
            record = msgspec.structs.replace(record, mode="dagger")
        ending = msgspec.structs.asdict(reader.ending or Ending("interrupted"))
        del ending["discarded"]
        length = max(rows - 1 - record.offset - record.trimmed_end, 0)
        return msgspec.structs.replace(record, length=length, **ending), seals

    def finish(
        self,
        folder: Path,
        journal: Path,
        encoded: tuple[str, ...],
        record: EpisodeRecord,
        seals: dict[Column, "array[int]"],
    ) -> Shard:
        """Add the frames and the episode's record, and make the whole folder durable."""
        files: dict[str, File] = {}
        for column, codec in self._framed.items():
            name = arrays.chunks_path(column)
            source = journal / chunks_name(column)
            waiting = codec if column.name in encoded else journal_codec(codec)
            files[name] = _write_frames(
                source, seals[column], waiting, column, folder / name, codec
            )
        return seal_shard(folder, self._spec, [record], files)

    def _groups(self, reader: JournalReader) -> Iterator[dict[Column, Packed]]:
        # One flat list, since thousands of live containers would set off a full garbage
        # collection, and that stops the recording thread too.
        flat: Packed = []
        width, no_step = len(self._journalled), [None] * len(self._spec.stepped)
        started = reader.bytes_read
        for observation, step in reader.rows():
            flat += observation
            flat += step or no_step
            full = len(flat) >= GROUP_ROWS * width or reader.bytes_read - started >= GROUP_BYTES
            if full or step is None:
                yield {column: flat[at::width] for at, column in enumerate(self._journalled)}
                flat, started = [], reader.bytes_read

    def _table(self, group: dict[Column, Packed], episode_id: str, first: int) -> pa.Table:
        spec = self._spec
        parts = {column.name: _unpack(column, values) for column, values in group.items()}
        is_step = parts["rewards"][1]
        for stream in STREAMS:
            for leaf, codec in zip(spec.control_leaves, spec.action_codecs, strict=True):
                controls, present = parts[leaf.column(f"{stream}_controls")]
                actions = codec.encode(controls) if codec else controls
                if spec.keeps_actions:
                    given, has_one = parts[f"{stream}_actions"]
                    actions[has_one[present]] = given[present[has_one]]
                parts[leaf.column(f"{stream}_actions")] = actions, present
                if stream in ("human", "expert"):
                    parts[f"{stream}_action_present"] = present[is_step], is_step
        columns = {name: tables.to_arrow(spec.columns[name], *part) for name, part in parts.items()}
        columns["episode_id"] = pa.repeat(episode_id, len(is_step))
        columns["step"] = pa.array(np.arange(first, first + len(is_step)))
        return pa.table(columns, schema=self._schema)


@contextmanager
def steps_file(folder: Path, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    with (folder / STEPS).open("xb") as file:
        with tables.parquet_writer(file, schema) as parquet:
            yield parquet
        file.flush()
        disk.sync_file(file.fileno())


def seal_shard(
    folder: Path, spec: Spec, records: Sequence[EpisodeRecord], chunks: dict[str, File]
) -> Shard:
    """Add the records and Zarr's metadata to the steps and the chunks, and make it all durable."""
    small = {EPISODES: episodes_file(spec, records)}
    *earlier, last = (record.recorded_length + 1 for record in records)
    for column, codec in spec.framed.items():
        rows = sum(size + -size % codec.group for size in earlier) + last
        small[arrays.GROUP_METADATA_PATH] = arrays.GROUP_METADATA
        small[arrays.metadata_path(column)] = arrays.metadata(column, codec, rows)
    for name, data in small.items():
        disk.write_durably(folder / name, data)
    files = chunks | {name: list_file(folder / name) for name in (STEPS, *small)}
    for parent in {folder.parent, *((folder / name).parent for name in files)}:
        disk.sync_folder(parent)
    listed = dict(sorted(files.items()))
    return Shard(id=folder.name, episodes=tuple(records), files=listed, group=spec.frames.group)


def episodes_file(spec: Spec, records: Sequence[EpisodeRecord]) -> bytes:
    return tables.to_parquet(tables.episodes_table(records), spec=msgspec.json.encode(spec))


def _players_in(table: pa.Table) -> set[str]:
    """Whether a policy had control at some step, and whether a teacher proposed anything."""
    taught = pc.or_(table["human_action_present"], table["expert_action_present"])
    found = {"policy": pc.equal(table["control_source"], "agent"), "teacher": taught}
    return {name for name, steps in found.items() if pc.any(steps).as_py()}


def _with_real_rate(record: EpisodeRecord, ticks: list[int | None]) -> EpisodeRecord:
    """A wrapper that repeats actions makes a step longer than the env inside believes."""
    match ticks:
        case [int(first), int(second)] if record.ticks_per_step and second > first:
            return msgspec.structs.replace(record, ticks_per_step=second - first)
    return record


def _write_frames(
    source: Path,
    seals: "array[int]",
    waiting: FrameCodec,
    column: Column,
    target: Path,
    codec: FrameCodec,
) -> File:
    """The journal stays whole until the commit is in the log."""
    target.parent.mkdir(parents=True)
    if waiting != codec:
        seals = arrays.transcode(source, seals, waiting, column, target, codec)
    elif not disk.link(source, target):
        shutil.copyfile(source, target)
    return arrays.finish_chunks(target, seals)


def _unpack(column: Column, packed: Packed) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The values that are present, and the rows that have one."""
    values = [value for value in packed if value is not None]
    present = np.array([value is not None for value in packed], bool)
    if not column.is_numeric:
        return np.array(values, object), present
    numbers = np.frombuffer(b"".join(values), column.dtype)
    return numbers.reshape(len(values), *column.shape), present
