"""Frames as image files: a `jpeg` store's own bytes, and otherwise PNG, which loses nothing."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.frames.sheet import Sheet
from demoreel.dataset.shard_reader import EpisodeReader
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.pictures import channel_axis
from demoreel.schemas.spec import Spec

_CHECKSUM_BYTES = 4
_PNG_LEVEL = 1


def pictures_of(spec: Spec) -> list[Column]:
    """The columns that image files can hold. Four leading channels are a stack, and not RGBA."""
    return [
        column
        for column in spec.columns.values()
        if column.per_observation and column.type == "uint8"
        if (axis := channel_axis(column.shape)) or column.is_image
        if not (axis == -3 and column.shape[-3] == 4)
    ]


def is_copied(spec: Spec, column: Column) -> bool:
    return spec.frames.for_column(column.name).name == "jpeg"


def extension(spec: Spec, column: Column) -> str:
    return "jpg" if is_copied(spec, column) else "png"


def image_files(
    episode: Episode, column: Column, rows: Sequence[int] | None = None
) -> Iterator[bytes]:
    """For each observation, or for some rising `rows`. Channels go last, and stacks downward."""
    rows = range(len(episode) + 1) if rows is None else rows
    if is_copied(episode.spec, column):
        assert isinstance(episode._rows, EpisodeReader)
        for row, chunk in enumerate(episode._rows.chunks(column, rows[-1] + 1)):
            if chunk and row in rows:
                yield chunk[:-_CHECKSUM_BYTES]
    else:
        stored, in_a_row = Cursor(episode), isinstance(rows, range)
        for row in rows:
            name = column.name
            yield png(stored[name, row] if in_a_row else episode.array(name, row, row + 1)[0])


def png(frame: NDArray[np.uint8]) -> bytes:
    sheet: NDArray[Any] = Sheet(frame.shape).of(frame) if frame.ndim > 2 else frame[..., None]
    picture = Image.fromarray(sheet[..., 0] if sheet.shape[2] == 1 else sheet)
    picture.save(file := io.BytesIO(), "png", compress_level=_PNG_LEVEL)
    return file.getvalue()
