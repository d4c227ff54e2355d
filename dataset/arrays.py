"""Images and large tensors, as Zarr v3 arrays of one shard file each.

zarr-python's indexing costs more than decoding a frame, so this reads and writes the layout
itself: the chunks one after another, then an index of their offsets and sizes.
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


def finish_chunks(path: Path, sizes: ArrayLike) -> File:
    """Make a file that starts with chunks of these sizes into a durable Zarr shard file."""
    sizes = np.asarray(sizes, "<u8")
    index = np.stack([sizes.cumsum() - sizes, sizes], axis=1).tobytes()
    with open_regular(path, "r+b") as file:
        file.truncate(file.seek(int(sizes.sum())))
        write_all(file, with_checksum(index))
        sync_file(file.fileno())
        return File(file.tell(), (checksum(index),))


def read_index(path: Path, listed: File, rows: int) -> NDArray[np.uint64]:
    """The offset and size of each chunk."""
    start = listed.size - 16 * rows - 4
    with open_listed(path, listed) as file:
        file.seek(max(start, 0))
        data = file.readall()
    if start < 0 or not is_intact(data) or (checksum(data[:-4]),) != listed.checksums:
        raise CorruptError("its index fails its checksum")
    index = np.frombuffer(data[:-4], "<u8").reshape(rows, 2)
    if (index > start).any():
        raise CorruptError("its index points outside it")
    return index


def read_chunks(file: FileIO, index: Iterable[list[int]], out: NDArray[Any], first: int) -> None:
    """Decode the indexed chunks into `out`. `first` is the step of the first, for messages."""
    for row, (offset, size) in enumerate(index):
        file.seek(offset)
        chunk = file.read(size)
        if not is_intact(chunk):
            raise CorruptError(f"the frame of step {first + row} fails its checksum")
        frames.decode(chunk, out[row])
