"""Image files, and the limit on the size of any picture."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from demoreel.dataset.formats.importing.files.folder import reading
from demoreel.dataset.frames import coder_for
from demoreel.dataset.frames.jpeg import JPEG_START
from demoreel.dataset.frames.resizing import MOST_SIDE, Resize, Size
from demoreel.dataset.frames.source import SWAPPED
from demoreel.dataset.writing.footage import Footage
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import SOURCE, frame_codec

# By format: how a whole file ends, and the modes that the `source` codec decodes.
_KEPT = {
    "JPEG": (b"\xff\xd9", ("L", "RGB")),
    "PNG": (b"IEND\xaeB`\x82", ("L", "RGB", "RGBA", "I;16")),
}


def require_size(name: str, size: Size) -> None:
    if max(size) > MOST_SIDE:
        raise InputError(
            f"{name} is {size[0]:,}x{size[1]:,}, over the limit of {MOST_SIDE:,} pixels a side"
        )


def picture(data: bytes, name: str, resize: Resize | None = None) -> NDArray[Any]:
    """Decode an image file. Scaling never blends a single channel, which may be depth or labels."""
    with _opened(data, name) as image:
        if image.mode in ("P", "CMYK"):
            image = image.convert("RGB")
        if not resize:
            return np.asarray(image)
        blend = Image.Resampling.BOX if len(image.getbands()) > 1 else Image.Resampling.NEAREST
        return resize.placed(np.asarray(image.resize(resize.scaled(*image.size), blend)))


def is_jpeg(data: bytes) -> bool:
    return data.startswith(JPEG_START)


def footage_of(
    files: Callable[[], Iterator[bytes]], count: int, name: str, resize: Resize | None
) -> Footage:
    """Make footage from image files. `files` yields each file's bytes, and may be called again."""
    sample = picture(first := next(files()), name, resize)
    layout = _kept_as(first, name)

    def checked(data: bytes) -> NDArray[Any]:
        frame = picture(data, name, resize)
        if (frame.shape, frame.dtype) != (sample.shape, sample.dtype):
            raise InputError(f"the images of {name} are not all of one size and kind. Give --size")
        return frame

    def chunks() -> Iterator[bytes]:
        exact = coder_for(frame_codec(SOURCE), sample.shape)
        for data in files():
            is_alike = _kept_as(data, name) == layout
            yield from [data.rstrip(b"\0")] if is_alike else exact.encode([checked(data)])

    return Footage(
        (count, *sample.shape),
        lambda: map(checked, files()),
        chunks if layout and not resize else None,
        first,
        is_jpeg(first),
        sample.dtype.name,
    )


def with_blue_first(footage: Footage) -> Footage:
    """Swap red and blue back as the frames are read. JPEG files are still copied as they are."""
    if footage.shape[3:] != (3,):
        return footage
    swapped, chunks = footage.changed(lambda frame: frame[..., ::-1]), footage.chunks
    if not (chunks and footage.is_lossy):
        return swapped

    def marked() -> Iterator[bytes]:
        for chunk in chunks():
            if not is_jpeg(chunk):
                raise InputError(
                    "its pictures are not all whole JPEG files. Give --frames lossless"
                )
            yield SWAPPED + chunk

    return replace(swapped, chunks=marked)


def _kept_as(data: bytes, name: str) -> tuple[Size, str] | None:
    """Return a file's size and mode if it is complete and can be copied, or else None."""
    with _opened(data, name) as image:
        end, modes = _KEPT.get(image.format or "", (b"", ()))
        is_kept = image.mode in modes and data.rstrip(b"\0").endswith(end)
        layout = image.size, image.mode
        if is_kept:
            image.verify()  # PNG has checksums of its own.
        return layout if is_kept else None


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Image.Image]:
    with reading(name, "Copy the source again", SyntaxError, Image.DecompressionBombError):
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "TIFF"))
        require_size(name, image.size)
        yield image
