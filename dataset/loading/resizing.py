"""Pictures at another size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from demoreel.dataset.loading.grids import is_grid, pictures_in
from demoreel.schemas.arguments import is_integer
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.pictures import any_channel_axis
from demoreel.schemas.spec import Spec

_LONGEST_SIDE = 16_384

Size = int | Sequence[int]
Sizes = Size | Mapping[str, Size] | None


@dataclass(frozen=True)
class Resized(Column):
    """However small it has become, it is still read as a frame."""

    is_frame = True


def resized_columns(spec: Spec, columns: list[Column], resize: Sizes) -> list[Column]:
    """One size applies to the pictures. A mapping may name any grid."""
    if resize is None:
        return columns
    grids = [column.name for column in columns if is_grid(column)]
    if isinstance(resize, Mapping):
        sizes = dict(resize)
        for name in sizes.keys() - set(grids):
            remedy = (
                choices(name, grids) if grids else "Add a picture to them, or leave resize out."
            )
            raise InputError(f"resize names {name!r}, which is no picture among the keys. {remedy}")
    else:
        sizes = dict.fromkeys(pictures_in(spec).intersection(grids), resize)
        if not sizes:
            remedy = f"Name one, as in resize={ {grids[0]: resize} }" if grids else "Add one"
            raise InputError(
                f"resize was given, but no key is known to be a picture. {remedy}, or leave it out."
            )
    return [_at_size(c, sizes[c.name]) if c.name in sizes else c for c in columns]


def _at_size(column: Column, size: Any) -> Column:
    size = (size, size) if is_integer(size) else size
    is_pair = isinstance(size, Sequence) and len(size) == 2
    if not (is_pair and all(is_integer(side) and 1 <= side <= _LONGEST_SIDE for side in size)):
        raise InputError(f"A size is (height, width), from 1 to {_LONGEST_SIDE:,}, not {size!r}.")
    shape, (height, width) = column.shape, map(int, size)
    last = any_channel_axis(shape) == -1
    shape = (*shape[:-3], height, width, shape[-1]) if last else (*shape[:-2], height, width)
    return Resized(
        column.name, column.type, shape, column.per_observation, column.role, holds=column.holds
    )


def resize_frames(frames: NDArray[Any], shape: tuple[int, ...], blend: bool) -> NDArray[Any]:
    """Antialiased if `blend`, and otherwise the nearest value, as depths and labels need."""
    last = any_channel_axis(frames.shape[1:]) == -1
    rows, columns = (-3, -2) if last else (-2, -1)
    if not blend:
        for axis in (rows, columns):
            nearest = (2 * np.arange(shape[axis]) + 1) * frames.shape[axis] // (2 * shape[axis])
            frames = frames.take(nearest, axis)
        return frames
    planes = torch.from_numpy(frames.reshape(math.prod(frames.shape[:rows]), *frames.shape[rows:]))
    planes = planes.permute(0, 3, 1, 2) if last else planes[:, None]
    planes = planes.float() if planes.dtype == torch.float16 else planes
    size = (shape[rows], shape[columns])
    result = torch.nn.functional.interpolate(planes, size, mode="bilinear", antialias=True)
    return (result.permute(0, 2, 3, 1) if last else result).numpy().reshape(-1, *shape)
