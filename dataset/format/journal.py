"""A journal holds episodes in progress. It is a folder whose files are only appended to.

Frames go straight into the file that will become their Zarr shard file, so a commit copies no
frame. Everything else goes into a file of checksummed entries. Small episodes follow one another in
a shared journal.
"""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from demoreel.dataset.format import arrays
from demoreel.dataset.format.payloads import Payloads, framed
from demoreel.dataset.frames import Streaming, coder_for
from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import frame_checksum, is_intact, with_checksum
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import FORMAT
from demoreel.schemas.episode import EndReason, EpisodeRecord
from demoreel.schemas.errors import StoreError, describe
from demoreel.schemas.frames import LOSSLESS, FrameCodec
from demoreel.schemas.privacy import Scrubber
from demoreel.schemas.spec import Spec

ENTRIES = "entries"
_PIECE_BYTES = 2**16
_ENVS_OWN = ("info", "events")  # An env may repeat its arguments in these.

Row = Mapping[str, Any]  # Values by column. A column that is left out or None is absent.
# A row in column order: text, the bytes of an array, or the seal of a frame's chunk.
Packed = list[Any]


class Ending(msgspec.Struct, frozen=True):
    end_reason: EndReason
    success: bool | None = None
    error: str | None = None
    discarded: bool = False  # The episode is never committed.

    @classmethod
    def by(cls, error: BaseException | str) -> Self:
        """Make the ending for a failure. Ctrl-C is an interruption, not an error."""
        if not isinstance(error, Exception | str):
            return cls("interrupted")
        message = error if isinstance(error, str) else describe(error)
        return cls("error", error=message[:2000].encode(errors="replace").decode())

    @classmethod
    def after(cls, terminated: Any, truncated: Any, success: bool | None = None) -> Self | None:
        """Make the ending that a step brings, or return None if the episode goes on."""
        if terminated or truncated:
            return cls("terminated" if terminated else "truncated", success)
        return None


class Header(msgspec.Struct, frozen=True, omit_defaults=True):
    """The first entry of an episode in a journal."""

    format: int
    record: EpisodeRecord
    keep_unfinished: bool
    # Columns that arrive already encoded. A group's first frame has the chunk, and the rest None.
    encoded: tuple[str, ...] = ()
    # Video columns that the journal holds as one packet for each frame.
    streamed: tuple[str, ...] = ()
    is_shared: bool = False  # Other episodes may follow it.
    has_given_rate: bool = False  # The user gave the rate, so ticks do not correct it.


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """A step and the observation that it led to. Either may come alone."""

    step: Packed | None = None
    observation: Packed | None = None
    ending: Ending | None = None


class Start(NamedTuple):
    """Where an episode begins in a journal's files."""

    entries: int = 0
    chunks: Mapping[str, int] = {}  # By column.


def chunks_name(column: Column) -> str:
    return f"{arrays.array_name(column)}.chunks"


def journal_codec(codec: FrameCodec) -> FrameCodec:
    """Choose a journal's codec. Frames of a group that cannot be streamed wait losslessly."""
    return LOSSLESS if codec.has_groups else codec


class Journal:
    """Writes one episode at a time. Once `append` has returned, its data survives a kill."""

    def __init__(self, folder: Path, spec: Spec, is_shared: bool) -> None:
        self.folder, self.is_shared = folder, is_shared
        self.is_torn = False  # A write has failed, so no other episode may follow.
        self._spec = spec
        self._size = 0  # The size of the complete entries.
        self._unwritten = bytearray()
        self._dirty = self._new = True
        self._syncing = threading.Lock()
        self._observed, self._stepped = (
            {column.name: (at, column) for at, column in enumerate(columns)}
            for columns in (spec.observed, spec.stepped)
        )
        folder.mkdir()
        self._chunks = {c.name: FileIO(folder / chunks_name(c), "x+b") for c in spec.framed}
        self._chunk_sizes = dict.fromkeys(self._chunks, 0)
        self._entries = FileIO(folder / ENTRIES, "x+b")

    def begin(self, header: Header) -> None:
        """Begin an episode. A credential in its record is never written, there or in any step."""
        self._scrubber = Scrubber()
        record = self._scrubber.record(header.record)
        self._streams = {
            column.name: coder.stream()
            for column, codec in self._spec.framed.items()
            if codec.has_groups and column.name not in header.encoded
            if isinstance(coder := coder_for(codec, column.shape), Streaming)
        }
        self.header = msgspec.structs.replace(
            header, record=record, streamed=tuple(self._streams), is_shared=self.is_shared
        )
        self.start = Start(self._size, dict(self._chunk_sizes))
        self.steps = 0
        self.ending: Ending | None = None
        self.is_torn = True
        self._write(msgspec.json.encode(self.header))
        self.is_torn = False

    @property
    def is_kept(self) -> bool:
        """Whether the episode, as it stands, would be committed."""
        return bool(self.steps) and _is_kept(self.header, self.ending)

    @property
    def stop(self) -> int:
        """Where the episode's entries end, so far."""
        return self._size

    @property
    def episode_bytes(self) -> int:
        chunks = sum(self._chunk_sizes.values()) - sum(self.start.chunks.values())
        return self._size - self.start.entries + chunks

    def append(
        self, step: Row | None, observation: Row | None, ending: Ending | None = None
    ) -> None:
        was_torn, self.is_torn = self.is_torn, True
        done = None if step is None else self._pack(self._stepped, step)
        seen = None if observation is None else self._pack_observation(observation)
        self._write(_encode(Entry(done, seen, ending)), is_last=ending is not None)
        self.steps += step is not None
        self.ending, self.is_torn = ending, was_torn

    def end(self, ending: Ending) -> None:
        """Say why the episode stopped, unless its last step did."""
        if self.ending is None:
            error = ending.error and self._scrubber.text(ending.error)
            self.revise(msgspec.structs.replace(ending, error=error))

    def revise(self, ending: Ending | None) -> None:
        """Replace the episode's ending. With None, the episode goes on."""
        if self.is_torn:
            self._entries.truncate(self._entries.seek(self._size))
            if self._size == self.start.entries and not self._unwritten:
                # The header was refused, so an entry would be read as the previous episode's.
                self.steps, self.ending = 0, ending
                return
        self.append(None, None, ending)

    def sync(self) -> None:
        """Make what has been appended survive a power cut too. Any thread may call this."""
        with self._syncing:
            if self._dirty and not self._entries.closed:
                self._dirty = False
                for file in (*self._chunks.values(), self._entries):
                    disk.sync_file(file.fileno())
                if self._new:
                    self._new = False
                    with suppress(FileNotFoundError):  # `move_if_lost` handles a missing folder.
                        disk.sync_folder(self.folder)
                        disk.sync_folder(self.folder.parent)

    def move_if_lost(self, writer: Path) -> None:
        """If a backup has replaced the store, copy the open files into the writer's new folder."""
        with suppress(FileNotFoundError):
            if os.path.samestat((self.folder / ENTRIES).stat(), os.fstat(self._entries.fileno())):
                return
        self.folder = writer / self.folder.name
        disk.remove_folder(self.folder)
        self.folder.mkdir()
        for old in (*self._chunks.values(), self._entries):
            with FileIO(self.folder / Path(old.name).name, "xb") as new:
                arrays.copy_bytes(old, 0, os.fstat(old.fileno()).st_size, new)
                disk.sync_file(new.fileno())
        disk.sync_folder(self.folder)
        disk.sync_folder(writer)

    def close(self) -> None:
        with self._syncing:
            for file in (*self._chunks.values(), self._entries):
                file.close()

    def _pack_observation(self, row: Row) -> Packed:
        for leaf, column in self._spec.omitted.items():
            if (frame := row.get(leaf.column("obs"))) is not None:
                row = {**row, column.name: frame_checksum(frame)}
        packed = self._pack(self._observed, row)
        for column, codec in self._spec.framed.items():
            packed[self._observed[column.name][0]] = self._write_frame(column, codec, row)
        return packed

    def _pack(self, columns: Mapping[str, tuple[int, Column]], row: Row) -> Packed:
        packed: Packed = [None] * len(columns)
        for name, value in row.items():
            if value is not None and (known := columns.get(name)):
                at, column = known
                if not column.is_numeric:
                    packed[at] = self._scrubber.json(value) if name in _ENVS_OWN else value
                elif not column.is_frame:
                    packed[at] = np.asarray(value, column.dtype).tobytes()
        return packed

    def _write_frame(self, column: Column, codec: FrameCodec, row: Row) -> int | None:
        """Append a frame, and return its seal. Zarr has no nulls, so an absent frame is zeros."""
        file, frame = self._chunks[column.name], row.get(column.name)
        is_encoded = column.name in self.header.encoded
        if is_encoded and frame is not None:
            seal = arrays.append_chunk(file, frame)
        elif is_encoded and codec.has_groups:
            return None
        else:
            frame = arrays.blank(column) if frame is None else np.asarray(frame, column.dtype)
            if stream := self._streams.get(column.name):
                chunk = stream(frame)
            else:
                (chunk,) = coder_for(journal_codec(codec), column.shape).encode([frame])
            seal = arrays.append_chunk(file, with_checksum(chunk))
        self._chunk_sizes[column.name] += arrays.size_of(seal)
        return seal

    def _write(self, payload: bytes, is_last: bool = False) -> None:
        """Append an entry. If a kill would discard the episode anyway, writes are buffered."""
        self._unwritten += framed(payload)
        if is_last or self.header.keep_unfinished or len(self._unwritten) >= _PIECE_BYTES:
            data, self._unwritten = self._unwritten, bytearray()
            disk.write_all(self._entries, memoryview(data))
            self._size += len(data)
            self._dirty = True


class JournalReader:
    """Reads one episode of a journal, up to its end or to the first thing that is torn or damaged.

    Without `stop`, an offset in the entries, it reads on until it meets the next episode.
    """

    def __init__(
        self,
        folder: Path,
        spec: Spec,
        verify_frames: bool,
        start: Start = Start(),  # noqa: B008
        stop: int | None = None,
    ) -> None:
        self.folder, self.start = folder, start
        self.ending: Ending | None = None
        # Where the next episode starts, once `rows` has been read.
        self.following: Start | None = None
        self.lacks_final_observation = False
        self._spec, self._verifies = spec, verify_frames
        self._damaged_frames: str | None = None
        self._payloads = Payloads(folder / ENTRIES, start.entries, stop)
        first = next(self._payloads, None)
        self.header = None if first is None else _read_header(first)

    @property
    def damaged(self) -> str | None:
        """The name of a file that is not just cut short, but fails a checksum."""
        return ENTRIES if self._payloads.is_damaged else self._damaged_frames

    @property
    def bytes_read(self) -> int:
        return self._payloads.offset

    @property
    def is_kept(self) -> bool:
        """Whether the episode is to be committed. This is known once `rows` has been read."""
        return bool(self.header and _is_kept(self.header, self.ending))

    def rows(self) -> Iterator[tuple[Packed, Packed | None]]:
        """Yield each observation with the step that followed it. Optional columns may be cut."""
        seen, has_stepped = None, False
        for entry in self._entries():
            if entry.step is not None and seen is not None:
                yield seen, entry.step
                seen, has_stepped = None, True
            seen, self.ending = entry.observation or seen, entry.ending
        self.lacks_final_observation = has_stepped and seen is None
        if has_stepped or seen is not None:
            yield seen or [], None

    def count_steps(self) -> int:
        """Read the episode to its end, and count its steps. Return 0 if it would not be kept."""
        steps = sum(step is not None for _, step in self.rows())
        return steps if self.is_kept else 0

    def _entries(self) -> Iterator[Entry]:
        frames = [(at, c) for at, c in enumerate(self._spec.observed) if c.is_frame]
        offsets = {c.name: self.start.chunks.get(c.name, 0) for _, c in frames}
        reached = self._payloads.offset
        for payload in self._payloads:
            if payload.startswith(b"{"):
                self.following = Start(reached, offsets)
                self._payloads.close()
                return
            entry, reached = _decode(payload), self._payloads.offset
            for at, column in frames if entry.observation else ():
                if entry.observation and (seal := entry.observation[at]):
                    if self._verifies and not self._has_frame(column, offsets[column.name], seal):
                        return
                    offsets[column.name] += arrays.size_of(seal)
            yield entry

    def _has_frame(self, column: Column, offset: int, seal: int) -> bool:
        """Verify a frame. After a power cut, an entry can be on disk without its frame."""
        path, size = self.folder / chunks_name(column), arrays.size_of(seal)
        if not path.exists() or path.stat().st_size < offset + size:
            return False
        with disk.open_regular(path) as file:
            if not is_intact(file.read_at(size, offset)):
                self._damaged_frames = path.name
        return not self._damaged_frames


def episodes_in_journal(folder: Path, spec: Spec) -> Iterator[tuple[JournalReader, int]]:
    """Verify each episode in turn. Yield its reader, and the number of steps that would be kept."""
    start: Start | None = Start()
    while start is not None:
        reader = JournalReader(folder, spec, True, start)
        yield reader, reader.count_steps()
        start = reader.following


def remove_journal(folder: Path) -> None:
    # Delete the entries first, so that any files that a kill leaves are known to be rubbish.
    (folder / ENTRIES).unlink(missing_ok=True)
    shutil.rmtree(folder)


def _is_kept(header: Header, ending: Ending | None) -> bool:
    return not ending.discarded if ending else header.keep_unfinished


class _HeaderFormat(msgspec.Struct):
    format: int


def _read_header(payload: bytes) -> Header:
    if msgspec.json.decode(payload, type=_HeaderFormat).format > FORMAT:
        raise StoreError("a newer demoreel wrote it. Upgrade demoreel")
    return msgspec.json.decode(payload, type=Header)


_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Entry).decode
