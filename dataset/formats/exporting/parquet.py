"""Parquet with the typed features of Hugging Face's `datasets`."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from demoreel.schemas.columns import Column

_ARRAYS = {2: datasets.Array2D, 3: datasets.Array3D, 4: datasets.Array4D, 5: datasets.Array5D}
_GROUP_BYTES = 16 * 2**20
_GROUP_BATCHES = 128  # Each batch costs memory, however few rows it has.


def feature_of(column: Column) -> Any:
    feature = datasets.Value(column.type if column.is_numeric else "string")
    if len(column.shape) in _ARRAYS and column.nbytes:
        return _ARRAYS[len(column.shape)](column.shape, column.type)
    for size in reversed(column.shape):
        feature = datasets.List(feature, size or -1)  # Parquet has no fixed lists of length 0.
    return feature


def schema_of(features: Mapping[str, Any]) -> pa.Schema:
    schema = datasets.Features(features).arrow_schema
    # LeRobot's readers of v2.1 pin a `datasets` that knows a list only as a Sequence.
    described = json.loads(schema.metadata[b"huggingface"], object_hook=_as_sequence)
    return schema.with_metadata({"huggingface": json.dumps(described)})


def _as_sequence(feature: dict[str, Any]) -> dict[str, Any]:
    return feature | {"_type": "Sequence"} if feature.get("_type") == "List" else feature


def batch_of(schema: pa.Schema, values: Mapping[str, Any]) -> pa.RecordBatch:
    """Make a batch from a NumPy array or a list for each field.

    An image is given as the bytes of its file. None becomes a single null.
    """
    arrays = [_array(values[field.name], field.type) for field in schema]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _array(values: Any, kind: pa.DataType) -> pa.Array:
    if values is None:
        return pa.nulls(1, kind)
    if kind == datasets.Image.pa_type:
        parts = [pa.array(values, pa.binary()), pa.nulls(len(values), pa.string())]
        return pa.StructArray.from_arrays(parts, fields=list(kind))
    if isinstance(kind, pa.ExtensionType):
        return pa.ExtensionArray.from_storage(kind, _array(values, kind.storage_type))
    if isinstance(values, np.ndarray) and values.ndim > 1:
        return _nested(values, kind)
    return pa.array(values, kind)


def _nested(values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    rows, size = values.shape[:2]
    inner = _array(values.reshape(math.prod(values.shape[:2]), *values.shape[2:]), kind.value_type)
    if pa.types.is_fixed_size_list(kind):
        return pa.FixedSizeListArray.from_arrays(inner, type=kind)
    return pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * size, inner, type=kind)


class ParquetFile:
    """Gathers batches into row groups that are small enough for streaming and the Hub's viewer."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self.schema = schema
        images = [field.name for field in schema if field.type == datasets.Image.pa_type]
        self._file = path.open("xb")  # Given a name, Arrow might take it for a URL.
        self._writer = pq.ParquetWriter(
            self._file,
            schema,
            compression="zstd",
            write_page_index=True,
            write_statistics=[name for name in schema.names if name not in images],
        )
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        with self._file, self._writer:
            if failure is None:
                self._flush()

    @property
    def size(self) -> int:
        """The number of bytes in the row groups written so far."""
        return self._file.tell()

    def add(self, batch: pa.RecordBatch) -> None:
        self._waiting.append(batch)
        self._waiting_bytes += batch.get_total_buffer_size()
        if self._waiting_bytes >= _GROUP_BYTES or len(self._waiting) >= _GROUP_BATCHES:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.Table.from_batches(self._waiting))
        self._waiting, self._waiting_bytes = [], 0
