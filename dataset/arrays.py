"""Images and large tensors, as Zarr v3 arrays of one shard file each.

zarr-python's indexing costs more than decoding a frame, so this reads and writes the layout
itself: the chunks one after another, then an index of their offsets and sizes. Between the two,
where Zarr does not look, each chunk's checksum is repeated. The log's checksum covers those, so a
sound chunk from another file or place cannot pass for the right one.
"""

import json
from collections.abc import Iterable
from functools import cache
from io import FileIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoreel.dataset import frames
from demoreel.dataset.checksums import CorruptError, checksum, is_intact, open_listed, with_checksum
from demoreel.dataset.disk import open_regular, sync_file, write_all
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import File

GROUP_METADATA_PATH = "arrays.zarr/zarr.json"
GROUP_METADATA = b'{"zarr_format": 3, "node_type": "group", "attributes": {}}\n'
_LARGE = 4096  # bytes a row


def belongs_in_zarr(column: Column) -> bool:
    large = column.nbytes > (0 if column.is_image else _LARGE)
    return column.per_observation and large


def array_name(column: Column) -> str:
    return quote(column.name, safe="")  # A key may hold a slash.


def metadata_path(column: Column) -> str:
    return f"arrays.zarr/{array_name(column)}/zarr.json"


def chunks_path(column: Column) -> str:
    return f"arrays.zarr/{array_name(column)}/c" + ".0" * (1 + len(column.shape))


def metadata(column: Column, rows: int) -> bytes:
    shape = [rows, *column.shape]
    document = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": column.type,
        "fill_value": np.zeros((), column.dtype).item(),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [sharding_codec(column)],
        "attributes": {},
    }
    return json.dumps(document).encode() + b"\n"


@cache
def sharding_codec(column: Column) -> dict[str, Any]:
    from zarr.codecs import Crc32cCodec, ShardingCodec

    codecs = [*frames.zarr_codecs(), Crc32cCodec()]
    return ShardingCodec(chunk_shape=(1, *column.shape), codecs=codecs).to_dict()


def encode_chunk(row: bytes) -> bytes:
    return with_checksum(frames.encode(row))


def seal_of(chunk: bytes) -> int:
    """A chunk's size and checksum, as one number."""
    return len(chunk) << 32 | int.from_bytes(chunk[-4:], "little")


def finish_chunks(path: Path, seals: ArrayLike) -> File:
    """Make a file that starts with chunks of these seals into a durable Zarr shard file."""
    sizes, checksums = np.divmod(np.asarray(seals, "<u8"), 2**32)
    index = np.stack([sizes.cumsum() - sizes, sizes], axis=1).tobytes()
    body = checksums.astype("<u4").tobytes()
    with open_regular(path, "r+b") as file:
        file.truncate(file.seek(int(sizes.sum())))
        write_all(file, body + with_checksum(index))
        sync_file(file.fileno())
        return File(file.tell(), (checksum(body + index),))


def read_index(path: Path, listed: File, rows: int) -> NDArray[np.uint64]:
    """The offset and seal of each chunk."""
    start = listed.size - 20 * rows - 4
    with open_listed(path, listed) as file:
        file.seek(max(start, 0))
        data = file.readall()
    if start < 0 or not is_intact(data[4 * rows :]) or (checksum(data[:-4]),) != listed.checksums:
        raise CorruptError("its index fails its checksum")
    index = np.frombuffer(data[4 * rows : -4], "<u8").reshape(rows, 2).copy()
    if (index > start).any():
        raise CorruptError("its index points outside it")
    index[:, 1] = index[:, 1] << 32 | np.frombuffer(data, "<u4", rows)
    return index


def read_chunks(file: FileIO, index: Iterable[list[int]], out: NDArray[Any], first: int) -> None:
    """Decode the indexed chunks into `out`. `first` is the step of the first, for messages."""
    for row, (offset, seal) in enumerate(index):
        file.seek(offset)
        chunk = file.read(seal >> 32)
        if seal_of(chunk) != seal or not is_intact(chunk):
            raise CorruptError(f"the frame of step {first + row} fails its checksum")
        frames.decode(chunk, out[row])
