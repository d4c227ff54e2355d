"""Frame codecs: frames to the chunks of a Zarr array, and back."""

import pkgutil
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Protocol

from numpy.typing import NDArray

from demoreel.dataset.frames.lossless import Lossless
from demoreel.schemas.errors import StoreError
from demoreel.schemas.frames import FrameCodec, frame_coders


class Coder(Protocol):
    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        """A chunk for each group of frames."""

    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        """One of a chunk's frames, into contiguous `out`. The chunk still ends in its checksum."""


def coder_for(codec: FrameCodec, shape: tuple[int, ...]) -> Coder:
    """One for this thread alone, since a video decoder has state and is slow to make."""
    return _coder(codec, shape, threading.get_ident())


@lru_cache(maxsize=64)
def _coder(codec: FrameCodec, shape: tuple[int, ...], thread: int) -> Coder:
    if codec.name == "lossless":
        return Lossless()
    if codec.why_missing:
        raise StoreError(codec.why_missing)
    coder: Coder = pkgutil.resolve_name(frame_coders()[codec.name].coder)(codec, shape)
    return coder
