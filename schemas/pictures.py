"""Which arrays are pictures, and which way round they lie."""

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# Only a photo may be blended, or stored with loss.
Holds = Literal["photo", "depth", "labels", "values"]

_CHANNELS = (1, 3, 4)
SHORTEST_SIDE = 16  # Of an array that has no usual number of channels to show that it is a picture.
_WORD = re.compile("[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+")  # As in objectIDs, IDMap and depth_2.
_TELLING_WORDS: dict[Holds, str] = {
    "depth": "depth|disparity|height",
    "labels": "seg|segment|segmentation|label|mask|instance|semantic|class|classe|id",
    "values": "flow|normal",
}


def channel_axis(shape: tuple[int, ...]) -> int | None:
    """-1 or -3, for a picture or a stack of them. None if the shape is no picture's."""
    if len(shape) < 3 or 0 in shape:
        return None
    return next((axis for axis in (-1, -3) if shape[axis] in _CHANNELS), None)


def any_channel_axis(shape: tuple[int, ...]) -> int | None:
    """Also for another number of channels, which lie along the shorter of the outer axes."""
    if len(shape) < 3 or 0 in shape:
        return None
    return channel_axis(shape) or (-1 if shape[-1] <= shape[-3] else -3)


def is_image(shape: tuple[int, ...], dtype: Any) -> bool:
    """Whether it is one 8-bit picture."""
    grey = len(shape) == 2 and min(shape) >= SHORTEST_SIDE
    return dtype == "uint8" and (grey or (len(shape) == 3 and channel_axis(shape) is not None))


def sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The height and width of a picture, with channels or without."""
    return shape[-3:-1] if any_channel_axis(shape) == -1 else shape[-2:]


def channels_last(picture: NDArray[Any]) -> NDArray[Any]:
    """A view."""
    return np.moveaxis(picture, -3, -1) if channel_axis(picture.shape) == -3 else picture


def as_rgb(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With three channels, last, for showing."""
    last = np.atleast_3d(channels_last(picture))
    return np.ascontiguousarray(last.repeat(3, 2) if last.shape[2] == 1 else last[..., :3])


def suggested_by(name: str) -> Holds | None:
    """What a picture holds by a whole word of its name, for one that nobody has declared."""
    words = [word.lower() for word in _WORD.findall(name)]
    for holds, telling in _TELLING_WORDS.items():
        if any(re.fullmatch(f"({telling})(map|mask|image|img)?s?", word) for word in words):
            return holds
    return None
