"""Converts columns and episode records to and from Arrow, which is how they reach Parquet."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from demoreel.dataset.storage.checksums import CorruptError
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import EpisodeRecord

T = TypeVar("T")

JSON_FIELDS = ("env_args", "bridge", "reset_options", "start", "metadata", "relabelled")
_FIELD_TYPES = {
    **dict.fromkeys(("length", "max_steps", "ticks_per_step", "round", "parent_step"), pa.int64()),
    **dict.fromkeys(("offset", "trimmed_end", "withheld_steps"), pa.int64()),
    **dict.fromkeys(("started_at", "beta", "fps"), pa.float64()),
    **dict.fromkeys(("wrappers", "sparse_columns", "lossy_columns", "tags"), pa.list_(pa.string())),
    "seed": pa.uint64(),
    **dict.fromkeys(("success", "lacks_final_observation", "lacks_actions"), pa.bool_()),
    "captions": pa.list_(pa.struct({"start": pa.int64(), "stop": pa.int64(), "text": pa.string()})),
}
EPISODE_FIELDS = [
    pa.field(name, _FIELD_TYPES.get(name, pa.string())) for name in EpisodeRecord.__struct_fields__
]


def to_row(facts: msgspec.Struct) -> dict[str, Any]:
    """Convert a record or an edit to a row that Arrow takes."""
    row = msgspec.structs.asdict(facts)
    for name in row.keys() & JSON_FIELDS:
        row[name] = None if row[name] is None else msgspec.json.encode(row[name]).decode()
    return row | {"captions": msgspec.to_builtins(row["captions"])}


def from_row(row: Mapping[str, Any], kind: type[T]) -> T:
    parsed = {name: msgspec.json.decode(row[name] or "null") for name in row.keys() & JSON_FIELDS}
    return msgspec.convert({**row, **parsed}, kind)


def episodes_table(records: Iterable[EpisodeRecord]) -> pa.Table:
    return pa.Table.from_pylist(list(map(to_row, records)), pa.schema(EPISODE_FIELDS))


def to_parquet(table: pa.Table, **metadata: bytes) -> bytes:
    sink = pa.BufferOutputStream()
    with parquet_writer(sink, table.schema, write_statistics=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(metadata)
    return bytes(sink.getvalue())


def parquet_writer(sink: Any, schema: pa.Schema, **options: Any) -> pq.ParquetWriter:
    # Floats seldom repeat, so a dictionary of them would cost time and bytes.
    kinds = ((f.name, getattr(f.type, "value_type", f.type)) for f in schema)
    repeating = [name for name, kind in kinds if not pa.types.is_floating(kind)]
    options["use_dictionary"] = [*repeating, *(f"{name}.list.element" for name in repeating)]
    # Parquet's types are enough, and Arrow's copy of the schema is larger than a short episode.
    return pq.ParquetWriter(sink, schema, compression="zstd", store_schema=False, **options)


def from_parquet(data: bytes) -> pa.Table:
    return open_parquet(pa.BufferReader(data)).read(use_threads=False)


def open_parquet(file: Any, footer: Any = None) -> pq.ParquetFile:
    # Arrow's threads would only get in the way of a DataLoader's forked workers.
    return pq.ParquetFile(file, metadata=footer, pre_buffer=False)


def steps_schema(stored: Iterable[Column]) -> pa.Schema:
    columns = [(column.name, arrow_type(column)) for column in stored if not column.is_frame]
    return pa.schema([("episode_id", pa.string()), ("step", pa.int64()), *columns])


def arrow_type(column: Column) -> pa.DataType:
    if not column.is_numeric:
        return pa.string()
    # Arrays are plain lists in C order, since Parquet readers mishandle nulls in fixed-size lists.
    value = pa.from_numpy_dtype(column.dtype)
    return pa.list_(value) if column.shape else value


def to_arrow(column: Column, values: NDArray[Any], present: NDArray[np.bool_]) -> pa.Array:
    """Make an Arrow column that has `values` where `present` is true, and nulls elsewhere."""
    if not column.shape:
        spread = column.absent(len(present))
        spread[present] = values
        return pa.array(spread, arrow_type(column), mask=~present)
    offsets = np.concatenate([[0], present.cumsum() * math.prod(column.shape)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values.ravel(), mask=pa.array(~present))


def from_arrow(column: Column, array: pa.Array) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return a column with its nulls filled as absent, and a mask of the rows that are not null."""
    if array.type != arrow_type(column):
        raise CorruptError(f"{column.name} has the type {array.type}")
    present = array.is_valid().to_numpy(zero_copy_only=False)
    if not column.is_numeric:
        return np.asarray(array.to_numpy(zero_copy_only=False)), present
    if column.shape:  # A null list has no values.
        flat = array.values[array.offsets[0].as_py() : array.offsets[-1].as_py()]
    else:
        flat = array.drop_null() if array.null_count else array
    rows = len(array) - array.null_count
    values: NDArray[Any] = flat.to_numpy(zero_copy_only=False).reshape(rows, *column.shape)
    if not array.null_count:
        return values, present
    spread = column.absent(len(array))
    spread[present] = values
    return spread, present
