"""An episode in progress: a folder that is only ever appended to.

Frames go straight into what will be their Zarr shard file, so committing copies none of them.
All else goes into a file of checksummed entries, one for each observation.
"""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.format import arrays
from demoreel.dataset.frames import coder_for
from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import frame_checksum, is_intact, with_checksum
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import FORMAT
from demoreel.schemas.episode import EndReason, EpisodeRecord
from demoreel.schemas.errors import StoreError
from demoreel.schemas.frames import LOSSLESS, FrameCodec
from demoreel.schemas.privacy import Scrubber
from demoreel.schemas.spec import Spec

ENTRIES = "entries"
_ENVS_OWN = ("info", "events")  # An env may repeat its arguments in these.

Row = Mapping[str, Any]  # By column. One that is left out, or None, is absent.
# A row in column order: text, the bytes of an array, or the seal of a frame's chunk.
Packed = list[Any]


class Ending(msgspec.Struct, frozen=True):
    end_reason: EndReason
    success: bool | None = None
    error: str | None = None
    discarded: bool = False  # The episode is never committed.

    @classmethod
    def after(cls, terminated: Any, truncated: Any, success: bool | None = None) -> Self | None:
        """The ending that a step brings, if any."""
        if terminated or truncated:
            return cls("terminated" if terminated else "truncated", success)
        return None


class Header(msgspec.Struct, frozen=True):
    format: int
    record: EpisodeRecord
    keep_unfinished: bool
    # Columns that come in the store's codec: a chunk with the first of its frames, and then None.
    encoded: tuple[str, ...] = ()


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """A step and the observation it led to. The first has no step; the last may have neither."""

    step: Packed | None = None
    observation: Packed | None = None
    ending: Ending | None = None


def chunks_name(column: Column) -> str:
    return f"{arrays.array_name(column)}.chunks"


def journal_codec(codec: FrameCodec) -> FrameCodec:
    """A group cannot be written until it is full, so its frames wait losslessly."""
    return LOSSLESS if codec.name == "video" else codec


class Journal:
    """Writes one episode. What `append` has returned from survives the death of the process."""

    def __init__(self, folder: Path, spec: Spec, header: Header) -> None:
        """No credential that is in the header's record is written, there or in any step."""
        self._scrubber = Scrubber()
        header = msgspec.structs.replace(header, record=self._scrubber.record(header.record))
        self.folder = folder
        self.id = header.record.id
        self.steps, self.keeps_unfinished = 0, header.keep_unfinished
        self._spec, self._encoded = spec, header.encoded
        self._size = 0  # Of the whole entries.
        self._ended = False
        self._dirty = self._new = True
        self._syncing = threading.Lock()
        folder.mkdir()
        self._chunks = {c.name: FileIO(folder / chunks_name(c), "x+b") for c in spec.framed}
        self._codecs = {c.name: journal_codec(codec) for c, codec in spec.framed.items()}
        self._entries = FileIO(folder / ENTRIES, "x+b")
        self._write(msgspec.json.encode(header))

    def append(self, step: Row | None, observation: Row, ending: Ending | None = None) -> None:
        packed = None if step is None else self._pack(self._spec.stepped, step)
        for leaf, column in self._spec.omitted.items():
            if (frame := observation.get(leaf.column("obs"))) is not None:
                observation = {**observation, column.name: frame_checksum(frame)}
        entry = Entry(packed, self._pack(self._spec.observed, observation), ending)
        self._write(msgspec.msgpack.encode(entry))
        self.steps += step is not None
        self._ended = ending is not None

    def end(self, ending: Ending) -> None:
        """Say why the episode stopped, unless its last step did."""
        if not self._ended:
            error = ending.error and self._scrubber.text(ending.error)
            self.revise(msgspec.structs.replace(ending, error=error))

    def revise(self, ending: Ending | None) -> None:
        """Replace the ending that it has. With None, the episode goes on."""
        self._entries.truncate(self._entries.seek(self._size))  # Drop a torn entry.
        self._write(msgspec.msgpack.encode(Entry(ending=ending)))
        self._ended = ending is not None

    def sync(self) -> None:
        """Make what has been appended survive a power cut too. Any thread may call this."""
        with self._syncing:
            if self._dirty and not self._entries.closed:
                self._dirty = False
                for file in (*self._chunks.values(), self._entries):
                    disk.sync_file(file.fileno())
                if self._new:
                    self._new = False
                    with suppress(FileNotFoundError):  # `move_if_lost` sees to that.
                        disk.sync_folder(self.folder)
                        disk.sync_folder(self.folder.parent)

    def move_if_lost(self, writer: Path) -> None:
        """If a backup has replaced the store, write the open files again, in that folder."""
        with suppress(FileNotFoundError):
            if os.path.samestat((self.folder / ENTRIES).stat(), os.fstat(self._entries.fileno())):
                return
        self.folder = writer / self.folder.name
        disk.remove_folder(self.folder)
        self.folder.mkdir()
        for old in (*self._chunks.values(), self._entries):
            with (self.folder / Path(old.name).name).open("xb") as new:
                old.seek(0)
                shutil.copyfileobj(old, new)
                new.flush()
                disk.sync_file(new.fileno())
        disk.sync_folder(self.folder)
        disk.sync_folder(writer)

    def close(self) -> None:
        with self._syncing:
            for file in (*self._chunks.values(), self._entries):
                file.close()

    def _pack(self, columns: tuple[Column, ...], row: Row) -> Packed:
        packed: Packed = []
        for column in columns:
            value = row.get(column.name)
            if value is not None and column.name in self._encoded:
                value = arrays.append_chunk(self._chunks[column.name], value)
            elif value is not None and column.is_numeric:
                value = np.asarray(value, column.dtype)
                value = self._write_frame(column, value) if column.is_frame else value.tobytes()
            elif value is not None and column.name in _ENVS_OWN:
                value = self._scrubber.json(value)
            packed.append(value)
        return packed

    def _write_frame(self, column: Column, frame: NDArray[Any]) -> int:
        coder = coder_for(self._codecs[column.name], column.shape)
        (seal,) = arrays.append_chunks(self._chunks[column.name], coder, [frame])
        return seal

    def _write(self, payload: bytes) -> None:
        size = with_checksum(len(payload).to_bytes(4, "little"))
        disk.write_all(self._entries, size + with_checksum(payload))
        self._size += len(payload) + 12
        self._dirty = True


class JournalReader:
    """Reads a journal up to its end, or up to the first thing that is torn or damaged."""

    def __init__(self, folder: Path, spec: Spec, verify_frames: bool) -> None:
        self.damaged: str | None = None  # A file that is not just cut short, but fails a checksum.
        self.ending: Ending | None = None
        self.bytes_read = 0
        self._folder = folder
        self._step_width = len(spec.stepped)
        self._framed = {
            at: column
            for at, column in enumerate(spec.observed)
            if verify_frames and column.is_frame
        }
        self._payloads = self._read_payloads()
        first = next(self._payloads, None)
        self.header = None if first is None else self._read_header(first)

    @property
    def is_kept(self) -> bool:
        """Whether the episode is to be committed. This is known once `rows` has been read."""
        if self.ending:
            return not self.ending.discarded
        return bool(self.header and self.header.keep_unfinished)

    def rows(self) -> Iterator[tuple[Packed, Packed | None]]:
        """Each observation, with the step that followed it."""
        last = None
        for entry in self._entries():
            if entry.observation is not None:
                if last is not None:
                    step = entry.step or []  # It may lack the last few columns.
                    yield last, step + [None] * (self._step_width - len(step))
                last = entry.observation
            self.ending = entry.ending
        if last is not None:
            yield last, None

    def _entries(self) -> Iterator[Entry]:
        decode = msgspec.msgpack.Decoder(Entry).decode
        offsets = dict.fromkeys(self._framed, 0)
        for entry in map(decode, self._payloads):
            for at, column in self._framed.items():
                if entry.observation and entry.observation[at] is not None:
                    size = arrays.size_of(entry.observation[at])
                    if not self._has_frame(column, offsets[at], size):
                        return
                    offsets[at] += size
            yield entry

    def _has_frame(self, column: Column, offset: int, size: int) -> bool:
        """After a power cut, an entry can be on disk though its frame is not."""
        path = self._folder / chunks_name(column)
        if not path.exists() or path.stat().st_size < offset + size:
            return False
        with disk.open_regular(path) as file:
            file.seek(offset)
            return self._intact(file.read(size), path.name)

    def _read_payloads(self) -> Iterator[bytes]:
        path = self._folder / ENTRIES
        if not path.exists():
            return
        with BufferedReader(disk.open_regular(path)) as file:
            total = path.stat().st_size
            while self.bytes_read + 8 <= total and self._intact(prefix := file.read(8)):
                size = int.from_bytes(prefix[:4], "little")
                self.bytes_read += size + 12
                if self.bytes_read > total or not self._intact(payload := file.read(size + 4)):
                    return
                yield payload[:-4]

    def _intact(self, data: bytes, name: str = ENTRIES) -> bool:
        if not is_intact(data):
            self.damaged = name
        return not self.damaged

    def _read_header(self, payload: bytes) -> Header:
        if msgspec.json.decode(payload)["format"] > FORMAT:
            raise StoreError("a newer demoreel wrote it. Upgrade demoreel")
        return msgspec.json.decode(payload, type=Header)


def remove_journal(folder: Path) -> None:
    # The entries go first: what a kill leaves of the rest is then known to be rubbish.
    (folder / ENTRIES).unlink(missing_ok=True)
    shutil.rmtree(folder)
