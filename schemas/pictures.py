"""Which arrays are pictures, and which way round they lie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CHANNELS = (1, 3, 4)


def channel_axis(shape: tuple[int, ...], dtype: Any) -> int | None:
    """Where an 8-bit picture has its channels, first or last. None for any other array."""
    if len(shape) != 3 or 0 in shape or dtype != "uint8":
        return None
    return next((axis for axis in (2, 0) if shape[axis] in _CHANNELS), None)


def as_rgb(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With three channels, last, for showing."""
    last = picture if channel_axis(picture.shape, "uint8") == 2 else picture.transpose(1, 2, 0)
    return np.ascontiguousarray(last.repeat(3, 2) if last.shape[2] == 1 else last[..., :3])
