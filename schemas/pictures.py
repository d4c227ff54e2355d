"""Which arrays are pictures, and which way round they lie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CHANNELS = (1, 3, 4)


def channel_axis(shape: tuple[int, ...]) -> int | None:
    """-1 or -3, for a picture or a stack of them. None if the shape is no picture's."""
    if len(shape) < 3 or 0 in shape:
        return None
    return next((axis for axis in (-1, -3) if shape[axis] in _CHANNELS), None)


def is_image(shape: tuple[int, ...], dtype: Any) -> bool:
    """Whether it is one 8-bit picture."""
    grey = len(shape) == 2 and min(shape) >= 16
    return dtype == "uint8" and (grey or (len(shape) == 3 and channel_axis(shape) is not None))


def sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The height and width of a picture, with channels or without."""
    return shape[-3:-1] if channel_axis(shape) == -1 else shape[-2:]


def channels_last(picture: NDArray[Any]) -> NDArray[Any]:
    """A view."""
    return np.moveaxis(picture, -3, -1) if channel_axis(picture.shape) == -3 else picture


def as_rgb(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With three channels, last, for showing."""
    last = np.atleast_3d(channels_last(picture))
    return np.ascontiguousarray(last.repeat(3, 2) if last.shape[2] == 1 else last[..., :3])
