"""Decides which arrays are pictures, and which of their axes holds the channels."""

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# Only a photo may be blended, or stored with loss.
Holds = Literal["photo", "depth", "labels", "values"]

_CHANNELS = (1, 3, 4)
# An array without 1, 3 or 4 channels needs sides this long to count as a picture.
SHORTEST_SIDE = 16
_WORD = re.compile("[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+")  # As in objectIDs, IDMap and depth_2.
_TELLING_WORDS: dict[Holds, str] = {
    "depth": "depth|disparity|height",
    "labels": "seg|segment|segmentation|label|mask|instance|semantic|class|classe|id",
    "values": "flow|normal",
}


def channel_axis(shape: tuple[int, ...]) -> int | None:
    """Return the channel axis of a picture or a stack, which is -1 or -3, or else None."""
    if len(shape) < 3 or 0 in shape:
        return None
    return next((axis for axis in (-1, -3) if shape[axis] in _CHANNELS), None)


def any_channel_axis(shape: tuple[int, ...]) -> int | None:
    """Return the channel axis. For an unusual number of channels, it is the shorter outer axis."""
    if len(shape) < 3 or 0 in shape:
        return None
    return channel_axis(shape) or (-1 if shape[-1] <= shape[-3] else -3)


def is_image(shape: tuple[int, ...], dtype: Any) -> bool:
    """Say whether an array of this shape and type is one 8-bit picture."""
    grey = len(shape) == 2 and min(shape) >= SHORTEST_SIDE
    return dtype == "uint8" and (grey or (len(shape) == 3 and channel_axis(shape) is not None))


def sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the height and width of a picture, with or without channels."""
    return shape[-3:-1] if any_channel_axis(shape) == -1 else shape[-2:]


def channels_last(picture: NDArray[Any]) -> NDArray[Any]:
    """Return a view of a picture with its channels last."""
    return np.moveaxis(picture, -3, -1) if channel_axis(picture.shape) == -3 else picture


def as_rgb(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Convert a picture to three channels on the last axis, for display."""
    last = np.atleast_3d(channels_last(picture))
    return np.ascontiguousarray(last.repeat(3, 2) if last.shape[2] == 1 else last[..., :3])


def suggested_by(name: str) -> Holds | None:
    """Guess what a picture holds from the whole words in its name."""
    words = [word.lower() for word in _WORD.findall(name)]
    for holds, telling in _TELLING_WORDS.items():
        if any(re.fullmatch(f"({telling})(map|mask|image|img)?s?", word) for word in words):
            return holds
    return None
