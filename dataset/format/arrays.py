"""Images and large tensors, as Zarr v3 arrays of one shard file each.

zarr-python's indexing costs more than decoding a frame, so this reads and writes the layout
itself: the chunks one after another, then an index of their offsets and sizes. Between the two,
where Zarr does not look, each chunk's checksum is repeated. The log's checksum covers those, so a
sound chunk from another file or place cannot pass for the right one.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator
from io import FileIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.dataset.frames import Coder, Decoder, coder_for, zarr_codec
from demoreel.dataset.frames.lossless import BLOSC
from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import (
    CorruptError,
    StoredFile,
    checksum,
    is_intact,
    with_checksum,
)
from demoreel.schemas.columns import Column
from demoreel.schemas.frames import LOSSLESS, FrameCodec
from demoreel.schemas.places import File

GROUP_METADATA_PATH = "arrays.zarr/zarr.json"
GROUP_METADATA = b'{"zarr_format": 3, "node_type": "group", "attributes": {}}\n'

SHARED = b""  # Stands in for the chunk of a frame that shares the previous frame's chunk.

_COPIED_AT_ONCE = 2**22  # bytes
_LONGEST_NAME = 248  # File systems take 255 bytes, and a journal adds ".chunks".

# For each frame: its chunk's offset, its chunk's seal, and its number within the chunk.
Addresses = NDArray[np.uint64]


def array_name(column: Column) -> str:
    name = quote(column.name, safe="")  # A key may hold a slash.
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:100]}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def metadata_path(column: Column) -> str:
    return f"arrays.zarr/{array_name(column)}/zarr.json"


def chunks_path(column: Column) -> str:
    return f"arrays.zarr/{array_name(column)}/c" + ".0" * (1 + len(column.shape))


def metadata(column: Column, codec: FrameCodec, rows: int) -> bytes:
    whole_groups = math.ceil(rows / codec.group) * codec.group
    grid = {"chunk_shape": [whole_groups, *column.shape]}
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [rows, *column.shape],
        "data_type": column.type,
        "fill_value": np.zeros((), column.dtype).item(),
        "chunk_grid": {"name": "regular", "configuration": grid},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [_sharding(codec, column)],
        "attributes": {},
    }
    return json.dumps(document).encode() + b"\n"


def _sharding(codec: FrameCodec, column: Column) -> dict[str, Any]:
    as_bytes = {"name": "bytes", "configuration": {"endian": "little"}}
    own = [zarr_codec(codec.name, codec.quality)]
    if codec == LOSSLESS:
        own = [as_bytes, {"name": "blosc", "configuration": BLOSC}]
    # Zarr would look for the checksum of a shared chunk in the wrong place.
    inner = own if codec.shares_chunks else [*own, {"name": "crc32c"}]
    index = {"index_codecs": [as_bytes, {"name": "crc32c"}], "index_location": "end"}
    settings = {"chunk_shape": [codec.group, *column.shape], "codecs": inner, **index}
    return {"name": "sharding_indexed", "configuration": settings}


def append_chunks(file: FileIO, coder: Coder, frames: Iterable[NDArray[Any]]) -> Iterator[int]:
    """Encode and append frames. Yield each chunk's seal, which packs its size and checksum."""
    for chunk in coder.encode(frames):
        yield append_chunk(file, with_checksum(chunk))


def append_chunk(file: FileIO, chunk: bytes) -> int:
    """Append a chunk that ends in its checksum, and return its seal. The seal of `SHARED` is 0."""
    disk.write_all(file, chunk)
    return _seal(chunk)


def size_of(seal: int) -> int:
    return seal >> 32


def _seal(chunk: bytes) -> int:
    return len(chunk) << 32 | int.from_bytes(chunk[-4:], "little")


def finish_chunks(path: Path, seals: ArrayLike) -> File:
    """Append the index to a file of chunks with these seals, and sync it as a Zarr shard file."""
    sizes, checksums = np.divmod(np.asarray(seals, "<u8"), 2**32)
    # Frame n of a shared chunk is listed as n bytes larger, which tells Zarr's codec the frame.
    rows = np.arange(len(sizes), dtype=np.uint64)
    first = np.maximum.accumulate(rows * (sizes > 0))
    index = np.stack([(sizes.cumsum() - sizes)[first], sizes[first] + rows - first], 1).tobytes()
    repeated = checksums[first].astype("<u4").tobytes()
    with disk.open_regular(path, "r+b") as file:
        file.truncate(file.seek(int(sizes.sum())))
        disk.write_all(file, repeated + with_checksum(index))
        disk.sync_file(file.fileno())
        return File(file.tell(), (checksum(repeated + index),))


def blank(column: Column) -> NDArray[Any]:
    return np.zeros(column.shape, column.dtype)


def copy_bytes(source: FileIO, offset: int, size: int, target: FileIO) -> None:
    for start in range(offset, offset + size, _COPIED_AT_ONCE):
        disk.write_all(
            target, disk.read_at(source, min(_COPIED_AT_ONCE, offset + size - start), start)
        )


def chunks_in(file: StoredFile, offset: int, seals: Iterable[int]) -> Iterator[bytes]:
    """Read and verify chunks that follow one another, as a journal's do."""
    for step, seal in enumerate(seals):
        yield read_chunk(file, offset, seal, step)
        offset += size_of(seal)


def decoded(chunk: bytes, codec: FrameCodec, column: Column) -> NDArray[Any]:
    """Decode the first frame of a chunk."""
    frame = np.empty(column.shape, column.dtype)
    coder_for(codec, column.shape).decode(chunk, 0, frame)
    return frame


def index_span(size: int, chunks: int) -> tuple[int, int]:
    """Return the offset and size of the part of a file that the log's checksum covers."""
    if size < 20 * chunks + 4:
        raise CorruptError("it is too short for its index")
    return size - 20 * chunks - 4, 20 * chunks


def read_addresses(
    file: StoredFile, listed: File, rows: int, codec: FrameCodec, wanted: range
) -> Addresses:
    chunks = math.ceil(rows / codec.group)
    start, size = index_span(listed.size, chunks)
    data = file.read_at(size + 4, start)
    if not is_intact(data[4 * chunks :]) or (checksum(data[:-4]),) != listed.checksums:
        raise CorruptError("its index fails its checksum")
    chunk, within = np.divmod(np.arange(wanted.start, wanted.stop, dtype=np.uint64), codec.group)
    index = np.frombuffer(data[4 * chunks : -4], "<u8").reshape(chunks, 2)
    if codec.shares_chunks:
        first = index[:, 0].searchsorted(index[chunk, 0]).astype(np.uint64)
        chunk, within = first, chunk - first
    offsets, sizes = index[chunk].T
    if max(offsets.max(), sizes.max()) > start:
        raise CorruptError("its index points outside it")
    seals = sizes << 32 | np.frombuffer(data, "<u4", chunks)[chunk]
    return np.stack([offsets, seals, within], axis=1)


def spans_of(addresses: Iterable[list[int]]) -> Iterator[tuple[int, int]]:
    """Yield the offset and size of each frame's chunk."""
    return ((offset, size_of(seal)) for offset, seal, _ in addresses)


def read_chunk(file: StoredFile, offset: int, seal: int, step: int) -> bytes:
    """Read and verify a chunk, and return it with its checksum. `step` is only for messages."""
    chunk = file.read_at(size_of(seal), offset)
    if not is_intact(chunk) or _seal(chunk) != seal:
        raise CorruptError(f"the frame of step {step} fails its checksum")
    return chunk


def read_frames(
    coder: Decoder,
    files: Iterable[StoredFile],
    addresses: Iterable[list[int]],
    frames: Iterable[NDArray[Any]],
    first: int = 0,
) -> None:
    """Verify and decode into each of `frames`. `first` is the first frame's step, for messages."""
    decode = coder.decode
    last_file, last_offset, chunk, step = None, -1, b"", first
    try:
        for out, file, (offset, seal, within) in zip(frames, files, addresses, strict=False):
            if offset != last_offset or file is not last_file:
                chunk, last_file, last_offset = file.read_at(seal >> 32, offset), file, offset
                if not is_intact(chunk) or _seal(chunk) != seal:
                    raise CorruptError("fails its checksum")
            decode(chunk, within, out)
            step += 1
    except CorruptError as error:
        raise CorruptError(f"the frame of step {step} {error}") from error
