"""Turns journalled episodes into a durable shard."""

import shutil
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from demoreel.dataset import frames
from demoreel.dataset.format import arrays, tables
from demoreel.dataset.format.journal import (
    Ending,
    JournalReader,
    Packed,
    chunks_name,
    journal_codec,
)
from demoreel.dataset.frames import Streaming, coder_for
from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import list_file, with_checksum
from demoreel.schemas.columns import ABSENT, STREAMS, Column
from demoreel.schemas.commit import Shard
from demoreel.schemas.episode import EpisodeRecord, total_of
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.places import EPISODES, STEPS, File
from demoreel.schemas.spec import Spec

# A row group is held in memory to write it, and decoded whole to read one row of it.
GROUP_ROWS = 2048
GROUP_BYTES = 8 * 2**20


def warm_up(spec: Spec) -> None:
    """Import now what writing would import on first use, so that no reset or step stalls."""
    pa.array(np.zeros(1), mask=np.zeros(1, bool))
    for column, codec in spec.framed.items():
        frames.warm_up(codec, column)


@dataclass
class EpisodeTally:
    """The facts that are gathered about an episode while its rows are written."""

    reader: JournalReader
    seals: dict[str, "array[int]"]  # The seals of its frames' chunks, by column.
    rows: int = 0
    rewards: bytearray = field(default_factory=bytearray)
    absent: set[str | None] = field(default_factory=set)
    first_ticks: Packed = field(default_factory=list)
    has_policy: bool = False  # Whether the policy was in control at some step.
    has_teacher: bool = False

    @property
    def is_kept(self) -> bool:
        return self.reader.is_kept and self.record().length > 0

    def total_reward(self) -> float | None:
        rewards = np.frombuffer(self.rewards)
        return total_of(rewards) if len(rewards) == self.rows - 1 else None

    def record(self) -> EpisodeRecord:
        header, ending = self.reader.header, self.reader.ending or Ending("interrupted")
        assert header
        record = header.record
        sparse = {name for text in self.absent if text for name in msgspec.json.decode(text)}
        facts: dict[str, Any] = {
            "length": max(self.rows - 1 - record.offset - record.trimmed_end, 0),
            "sparse_columns": tuple(sorted(sparse)),
            **{name: getattr(ending, name) for name in ("end_reason", "success", "error")},
        }
        if self.reader.lacks_final_observation:
            facts["lacks_final_observation"] = True
        is_recording = header.keep_unfinished and not record.parent_id
        if is_recording and record.mode == "agent" and self.has_policy and self.has_teacher:
            facts["mode"] = "dagger"
        if record.wrappers and record.ticks_per_step and (ticks := self._ticks_in_a_step()):
            # A wrapper that repeats actions makes a step longer than the env inside believes.
            facts["ticks_per_step"] = ticks
            if record.fps and not header.has_given_rate:
                facts["fps"] = record.fps * record.ticks_per_step / ticks
        return msgspec.structs.replace(record, **facts)

    def _ticks_in_a_step(self) -> int:
        ticks = np.frombuffer(b"".join(filter(None, self.first_ticks)), np.int64).tolist()
        return max(ticks[1] - ticks[0], 0) if len(ticks) == 2 else 0


class ShardWriter:
    def __init__(self, spec: Spec) -> None:
        spec.require_codecs()
        self._spec = spec
        self._journalled = (*spec.observed, *spec.stepped)
        self._places = {column.name: at for at, column in enumerate(self._journalled)}
        self._teachers = [
            c.name for stream in ("human", "expert") for c in spec.controls_of(stream)[:1]
        ]
        self._schema = tables.steps_schema(spec.stored)
        warm_up(spec)

    def write_steps(self, folder: Path, readers: Iterable[JournalReader]) -> list[EpisodeTally]:
        """Write steps.parquet. Each reader must have a header."""
        episodes: list[EpisodeTally] = []
        with steps_file(folder, self._schema) as parquet:
            for flat, runs in self._groups(readers, episodes):
                parquet.write_table(self._table(flat, runs))
        return episodes

    def finish(self, folder: Path, episodes: Sequence[EpisodeTally]) -> Shard:
        """Add the frames and the episodes' records, and make the whole folder durable."""
        chunks = {
            arrays.chunks_path(column): _write_frames(episodes, column, codec, folder)
            for column, codec in self._spec.framed.items()
        }
        records, totals = [e.record() for e in episodes], [e.total_reward() for e in episodes]
        return seal_shard(folder, self._spec, records, chunks, totals)

    def _groups(
        self, readers: Iterable[JournalReader], episodes: list[EpisodeTally]
    ) -> Iterator[tuple[Packed, list["_GroupRows"]]]:
        # One flat list, since thousands of live containers would set off a full garbage
        # collection, and that stops the recording thread too.
        flat: Packed = []
        runs: list[_GroupRows] = []
        observed, width, size = len(self._spec.observed), len(self._journalled), 0
        nothing = [None] * width
        for reader in readers:
            episodes.append(EpisodeTally(reader, {c.name: array("Q") for c in self._spec.framed}))
            first, reached = len(flat), reader.bytes_read
            for observation, step in reader.rows():
                flat += observation
                flat += nothing[len(observation) : observed]
                flat += step or ()
                flat += nothing[observed + len(step or ()) :]
                size, reached = size + reader.bytes_read - reached, reader.bytes_read
                is_full = len(flat) >= GROUP_ROWS * width or size >= GROUP_BYTES
                if is_full or step is None:
                    runs.append(self._tally(episodes[-1], flat, first, is_last=step is None))
                if is_full:
                    yield flat, runs
                    flat, runs, first, size = [], [], 0, 0
        if flat:
            yield flat, runs

    def _tally(
        self, episode: EpisodeTally, flat: Packed, first: int, is_last: bool
    ) -> "_GroupRows":
        """Take note of an episode's rows, which are those from `first` to the end of `flat`."""

        def values(name: str) -> Packed:
            return flat[first + self._places[name] :: len(self._journalled)]

        sources, header = values("control_source"), episode.reader.header
        assert header
        for name, seals in episode.seals.items():
            seals.extend(seal for seal in values(name) if seal is not None)
        episode.rewards += b"".join(filter(None, values("rewards")))
        episode.absent.update(values(ABSENT.name))
        episode.first_ticks = episode.first_ticks or values("tick")[:2]
        episode.has_policy |= "agent" in sources
        episode.has_teacher |= any(values(n).count(None) < len(sources) for n in self._teachers)
        episode.rows += len(sources)
        return _GroupRows(
            header.record.id, range(episode.rows - len(sources), episode.rows), is_last
        )

    def _table(self, flat: Packed, runs: Sequence["_GroupRows"]) -> pa.Table:
        spec, width = self._spec, len(self._journalled)
        parts = {
            column.name: _unpack(column, flat[at::width])
            for at, column in enumerate(self._journalled)
            if not column.is_frame
        }
        counts, is_step = [len(run.steps) for run in runs], np.ones(len(flat) // width, bool)
        is_step[np.cumsum(counts) - 1] = [not run.is_last for run in runs]
        for stream in STREAMS:
            present = np.zeros(len(is_step), bool)
            columns = spec.controls_of(stream), spec.actions_of(stream), spec.action_codecs
            for exact, discrete, codec in zip(*columns, strict=True):
                controls, present = parts[exact.name]
                actions = codec.encode(controls) if codec and len(controls) else controls
                if spec.kept_codec and len(controls):
                    given, has_one = parts[discrete.name]
                    actions[has_one[present]] = given[present[has_one]]
                parts[discrete.name] = actions if len(controls) else discrete.absent(0), present
            if stream in ("human", "expert"):
                parts[f"{stream}_action_present"] = present[is_step], is_step
        made = {name: tables.to_arrow(spec.columns[name], *part) for name, part in parts.items()}
        ids = pa.array([run.episode_id for run in runs])
        made["episode_id"] = ids.take(np.repeat(np.arange(len(runs)), counts))
        made["step"] = pa.array(np.fromiter(chain(*(run.steps for run in runs)), np.int64))
        return pa.table(made, schema=self._schema)


@dataclass(frozen=True)
class _GroupRows:
    """An episode's rows within one row group."""

    episode_id: str
    steps: range
    is_last: bool


@contextmanager
def steps_file(folder: Path, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    with (folder / STEPS).open("xb") as file:
        with tables.parquet_writer(file, schema) as parquet:
            yield parquet
        file.flush()
        disk.sync_file(file.fileno())


def regrouped(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Regroup tables into full-size row groups, without splitting an episode that fits in one."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for part in parts:
        most = max(min(GROUP_ROWS, GROUP_BYTES * len(part) // max(part.nbytes, 1)), 1)
        for start in range(0, len(part), most):
            piece = part.slice(start, most)
            if waiting and (rows + len(piece) > GROUP_ROWS or size + piece.nbytes > GROUP_BYTES):
                yield pa.concat_tables(waiting).combine_chunks()
                waiting, rows, size = [], 0, 0
            waiting.append(piece)
            rows, size = rows + len(piece), size + piece.nbytes
    yield pa.concat_tables(waiting).combine_chunks()


def seal_shard(
    folder: Path,
    spec: Spec,
    records: Sequence[EpisodeRecord],
    chunks: dict[str, File],
    total_rewards: Sequence[float | None],
) -> Shard:
    """Add the records and Zarr's metadata to the steps and the chunks, and make it all durable."""
    *earlier, last = (record.recorded_length + 1 for record in records)
    small = {EPISODES: episodes_file(spec, records)}
    for column, codec in spec.framed.items():
        small |= zarr_files(column, codec, sum(n + -n % codec.group for n in earlier) + last)
    return Shard(
        id=folder.name,
        episodes=tuple(records),
        files=seal(folder, small, chunks | {STEPS: list_file(folder / STEPS)}),
        group=spec.frames.group,
        total_rewards=tuple(total_rewards),
    )


def zarr_files(column: Column, codec: FrameCodec, rows: int) -> dict[str, bytes]:
    described = arrays.metadata(column, codec, rows)
    return {
        arrays.GROUP_METADATA_PATH: arrays.GROUP_METADATA,
        arrays.metadata_path(column): described,
    }


def seal(folder: Path, small: Mapping[str, bytes], written: Mapping[str, File]) -> dict[str, File]:
    """Add small files to those that are already durable, and return a listing of all the files."""
    for name, data in small.items():
        disk.write_durably(folder / name, data)
    files = {**written, **{name: list_file(folder / name) for name in small}}
    for parent in {folder.parent, *((folder / name).parent for name in files)}:
        disk.sync_folder(parent)
    return dict(sorted(files.items()))


def episodes_file(spec: Spec, records: Sequence[EpisodeRecord]) -> bytes:
    return tables.to_parquet(tables.episodes_table(records), spec=msgspec.json.encode(spec.bare))


def _write_frames(
    episodes: Sequence[EpisodeTally], column: Column, codec: FrameCodec, folder: Path
) -> File:
    """Write a column's frames. A journal of one episode links its file, and stays whole."""
    target, seals = folder / arrays.chunks_path(column), array("Q")
    target.parent.mkdir(parents=True)
    first = episodes[0].reader
    is_linked = bool(
        first.header and not first.header.is_shared and _is_final(first, column, codec)
    )
    if is_linked and not disk.link(first.folder / chunks_name(column), target):
        shutil.copyfile(first.folder / chunks_name(column), target)
    with FileIO(target, "r+b" if is_linked else "xb") as file:
        for episode in episodes:
            reader, own = episode.reader, episode.seals[column.name]
            offset, size = reader.start.chunks.get(column.name, 0), sum(map(arrays.size_of, own))
            with disk.open_regular(reader.folder / chunks_name(column)) as source:
                waiting: Iterable[bytes] = ()
                if _is_final(reader, column, codec):
                    seals += own
                    file.seek(size) if is_linked else arrays.copy_bytes(source, offset, size, file)
                else:
                    waiting = arrays.chunks_in(source, offset, own)
                chunks = map(with_checksum, _finished(waiting, reader, column, codec))
                seals.extend(arrays.append_chunk(file, chunk) for chunk in chunks)
    return arrays.finish_chunks(target, seals)


def _is_final(reader: JournalReader, column: Column, codec: FrameCodec) -> bool:
    """Say whether the journal has exactly the chunks that the shard will have."""
    return not codec.has_groups or bool(reader.header and column.name in reader.header.encoded)


def _finished(
    waiting: Iterable[bytes], reader: JournalReader, column: Column, codec: FrameCodec
) -> Iterator[bytes]:
    """Encode the frames that wait in a journal, and a blank last frame if that is missing."""
    coder, blanks = coder_for(codec, column.shape), int(reader.lacks_final_observation)
    last = (arrays.blank(column) for _ in range(blanks))
    if reader.header and column.name in reader.header.streamed:
        assert isinstance(coder, Streaming)
        key_frames = (coder.stream()(frame) for frame in last)
        return coder.grouped(chain((packet[:-4] for packet in waiting), key_frames))
    kept = (arrays.decoded(chunk, journal_codec(codec), column) for chunk in waiting)
    return coder.encode(chain(kept, last))


def _unpack(column: Column, packed: Packed) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the values that are present, and a mask of the rows that have a value."""
    if (absent := packed.count(None)) in (0, len(packed)):
        values, present = [] if absent else packed, np.full(len(packed), not absent)
    else:
        values = [value for value in packed if value is not None]
        present = np.array([value is not None for value in packed], bool)
    if not column.is_numeric:
        return np.array(values, object), present
    numbers = np.frombuffer(b"".join(values), column.dtype)
    return numbers.reshape(len(values), *column.shape), present
