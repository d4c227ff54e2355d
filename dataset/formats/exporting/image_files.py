"""Turns frames into image files. A `jpeg` store's bytes are copied, and other frames become PNG."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.format.shard_reader import EpisodeReader
from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.store import reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.pictures import channel_axis
from demoreel.schemas.spec import Spec

_CHECKSUM_BYTES = 4
_PNG_LEVEL = 1


def pictures_of(spec: Spec) -> list[Column]:
    """List the columns that fit in image files. Four leading channels are a stack, not RGBA."""
    return [
        column
        for column in spec.with_role("observation")
        if column.type == "uint8"
        if (axis := channel_axis(column.shape)) or column.is_image
        if not (axis == -3 and column.shape[-3] == 4)
    ]


def is_copied(spec: Spec, column: Column) -> bool:
    return spec.frames.for_column(column.name).name == "jpeg"


def extension(spec: Spec, column: Column) -> str:
    return "jpg" if is_copied(spec, column) else "png"


def image_files(episode: Episode, column: Column, first: int = 0) -> Iterator[bytes]:
    """Yield a file for each row from `first`. Channels go last, and a stack runs downwards."""
    rows, stored = episode.observation_count, Cursor(episode)
    if is_copied(episode.spec, column):
        return _jpegs(reader_of(episode).at(episode.offset + first), column, rows - first)
    return (png(stored[column.name, row]) for row in range(first, rows))


def image_file(episode: Episode, column: Column, row: int) -> bytes:
    if is_copied(episode.spec, column):
        (file,) = _jpegs(reader_of(episode).at(episode.offset + row), column, 1)
        return file
    return png(episode.array(column.name, row, row + 1)[0])


def _jpegs(reader: EpisodeReader, column: Column, rows: int) -> Iterator[bytes]:
    for chunk in reader.chunks(column, rows):
        assert chunk  # Each JPEG frame has its own chunk.
        yield chunk[:-_CHECKSUM_BYTES]


def png(frame: NDArray[np.uint8]) -> bytes:
    sheet: NDArray[Any] = Sheet(frame.shape).of(frame) if frame.ndim > 2 else frame[..., None]
    picture = Image.fromarray(sheet[..., 0] if sheet.shape[2] == 1 else sheet)
    picture.save(file := io.BytesIO(), "png", compress_level=_PNG_LEVEL)
    return file.getvalue()
