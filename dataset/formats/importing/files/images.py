"""Image files, and the limit on the size of any picture."""

import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.formats.importing.files.folder import reading
from demoreel.schemas.arguments import whole
from demoreel.schemas.errors import InputError

MOST_SIDE = 8192

Size = tuple[int, int]  # The width and the height.


def checked_size(size: Any) -> Size:
    sides = tuple(size) if isinstance(size, list | tuple) else (size, size)
    if len(sides) != 2:
        raise InputError(f"A size is one side, or a width and a height, not {size!r}.")
    return whole("The width", sides[0], 1, MOST_SIDE), whole("The height", sides[1], 1, MOST_SIDE)


def require_size(name: str, size: Size) -> None:
    if max(size) > MOST_SIDE:
        raise InputError(
            f"{name} is {size[0]:,}x{size[1]:,}, over the limit of {MOST_SIDE:,} pixels a side"
        )


def picture(data: bytes, name: str, size: Size | None = None) -> NDArray[Any]:
    """Of a PNG or a JPEG. One channel may be depths or labels, so scaling never blends it."""
    with reading(name, "Copy the source again", SyntaxError, Image.DecompressionBombError):
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image: Image.Image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG"))
        require_size(name, image.size)
        if image.mode in ("P", "CMYK"):
            image = image.convert("RGB")
        if size:
            blend = Image.Resampling.BOX if len(image.getbands()) > 1 else Image.Resampling.NEAREST
            image = image.resize(size, blend)
        return np.asarray(image)


def is_jpeg(data: bytes) -> bool:
    return data.startswith(b"\xff\xd8")
