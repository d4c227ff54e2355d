"""Writes a layer's shard, which holds one column of some episodes in the usual layout."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from numpy.typing import NDArray

from demoreel.dataset.format import arrays, tables
from demoreel.dataset.format.shard_writer import regrouped, seal, steps_file, zarr_files
from demoreel.dataset.frames import coder_for
from demoreel.dataset.storage.checksums import list_file, with_checksum
from demoreel.schemas.columns import Column
from demoreel.schemas.frames import LOSSLESS
from demoreel.schemas.layers import Attachment, Layer
from demoreel.schemas.places import LAYER, STEPS, File, Place

# Some rows: a chunk for each frame, a text for each row, or else one item with all their bytes.
Block = list[Any]


def encoded(column: Column, rows: NDArray[Any]) -> Block:
    if column.is_frame:
        return list(map(with_checksum, coder_for(LOSSLESS, column.shape).encode(rows)))
    return [rows.tobytes()] if column.is_numeric else rows.tolist()


def write_layer_shard(
    folder: Path, column: Column, parts: Sequence[tuple[Attachment, Iterable[Block]]]
) -> dict[str, File]:
    """Write the shard. Each episode gets one more row than steps, and missing rows are absent."""
    attachments = [attachment for attachment, _ in parts]
    small = {LAYER: msgspec.json.encode([at_place(each, None) for each in attachments])}
    if not column.is_frame:
        schema = tables.steps_schema([column])
        with steps_file(folder, schema) as parquet:
            for group in regrouped(t for part in parts for t in _tables(column, schema, *part)):
                parquet.write_table(group)
        return seal(folder, small, {STEPS: list_file(folder / STEPS)})
    (path := folder / arrays.chunks_path(column)).parent.mkdir(parents=True)
    seals, (blank,) = array("Q"), encoded(column, arrays.blank(column)[None])
    with FileIO(path, "xb") as file:
        for attachment, blocks in parts:
            end = len(seals) + rows_of(attachment)
            seals.extend(arrays.append_chunk(file, chunk) for chunk in chain.from_iterable(blocks))
            seals.extend([arrays.append_chunk(file, blank) for _ in range(len(seals), end)])
    chunks = {arrays.chunks_path(column): arrays.finish_chunks(path, seals)}
    return seal(folder, small | zarr_files(column, LOSSLESS, len(seals)), chunks)


def placed(
    attachments: Sequence[Attachment], shard: str, files: dict[str, File]
) -> list[Attachment]:
    """Give each attachment its place in a shard that holds them in this order."""
    *firsts, total = np.cumsum([0, *map(rows_of, attachments)]).tolist()
    places = (Place(shard, first, total, files) for first in firsts)
    return list(map(at_place, attachments, places))


def at_place(attachment: Attachment, place: Place | None) -> Attachment:
    return replace(attachment, layer=replace(layer_of(attachment), place=place))


def layer_of(attachment: Attachment) -> Layer:
    assert attachment.layer
    return attachment.layer


def rows_of(attachment: Attachment) -> int:
    start, stop = layer_of(attachment).steps
    return stop - start + 1


def _tables(
    column: Column, schema: pa.Schema, attachment: Attachment, blocks: Iterable[Block]
) -> Iterator[pa.Table]:
    def table(values: pa.Array) -> pa.Table:
        steps = np.arange(first, first + len(values))
        return pa.table([pa.repeat(attachment.id, len(values)), steps, values], schema=schema)

    first, last = layer_of(attachment).steps
    for block in blocks:
        if column.is_numeric:
            rows = np.frombuffer(block[0], column.dtype).reshape(-1, *column.shape)
            values = tables.to_arrow(column, rows, np.ones(len(rows), bool))
        else:
            values = pa.array(block, pa.string())
        yield table(values)
        first += len(values)
    if first <= last:
        yield table(pa.nulls(last + 1 - first, tables.arrow_type(column)))
