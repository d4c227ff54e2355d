"""Pictures at another size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from demoreel.dataset.loading.sources import is_whole
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.pictures import channel_axis, sides
from demoreel.schemas.spec import Spec

_LONGEST_SIDE = 16_384

Size = int | Sequence[int]
Sizes = Size | Mapping[str, Size] | None


@dataclass(frozen=True)
class _Resized(Column):
    """However small it has become, it is still read as a frame."""

    is_frame = True


def resized_columns(spec: Spec, columns: list[Column], resize: Sizes) -> list[Column]:
    """One size applies to the images, and to what has an image's size, as its depth does."""
    if resize is None:
        return columns
    grids = [c for c in columns if c.is_frame and (len(c.shape) == 2 or channel_axis(c.shape))]
    if isinstance(resize, Mapping):
        sizes, names = dict(resize), [column.name for column in grids]
        for name in sizes.keys() - set(names):
            raise InputError(
                f"resize names {name!r}, which is no picture among the keys. {choices(name, names)}"
            )
    else:
        pictures = [c for c in spec.framed if c.is_image or channel_axis(c.shape)]
        usual = {sides(column.shape) for column in pictures}
        sizes = {column.name: resize for column in grids if sides(column.shape) in usual}
        if not sizes:
            raise InputError("resize was given, but no key is a picture. Add one, or leave it out.")
    return [_at_size(c, sizes[c.name]) if c.name in sizes else c for c in columns]


def _at_size(column: Column, size: Any) -> Column:
    size = (size, size) if is_whole(size) else size
    is_pair = isinstance(size, Sequence) and len(size) == 2
    if not (is_pair and all(is_whole(side) and 1 <= side <= _LONGEST_SIDE for side in size)):
        raise InputError(f"A size is (height, width), from 1 to {_LONGEST_SIDE:,}, not {size!r}.")
    shape, (height, width) = column.shape, map(int, size)
    last = channel_axis(shape) == -1
    shape = (*shape[:-3], height, width, shape[-1]) if last else (*shape[:-2], height, width)
    return _Resized(column.name, column.type, shape, per_observation=True)


def resize_frames(frames: NDArray[Any], shape: tuple[int, ...], blend: bool) -> NDArray[Any]:
    """Antialiased if `blend`, and otherwise the nearest value, as depths and labels need."""
    last = channel_axis(frames.shape[1:]) == -1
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
