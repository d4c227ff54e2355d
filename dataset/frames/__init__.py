"""Frame codecs, which encode frames as the chunks of a Zarr array and decode them again."""

import pkgutil
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.frames.lossless import Lossless
from demoreel.dataset.storage.checksums import with_checksum
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import StoreError
from demoreel.schemas.frames import FrameCodec, frame_coders


class Decoder(Protocol):
    def decode(self, chunk: bytes, frame: int, out: NDArray[Any]) -> None:
        """Decode a chunk's frame into `out`, which is contiguous. The chunk ends in a checksum."""


class Coder(Decoder, Protocol):
    def encode(self, frames: Iterable[NDArray[Any]]) -> Iterator[bytes]:
        """Yield one chunk for each group of frames."""


@runtime_checkable
class Streaming(Coder, Protocol):
    """A coder that can encode each frame as it arrives, before its group is complete."""

    def stream(self) -> Callable[[NDArray[Any]], bytes]:
        """Begin an episode, and return a function that encodes its next frame as a packet."""

    def grouped(self, packets: Iterator[bytes]) -> Iterator[bytes]:
        """Pack an episode's packets into chunks."""


def warm_up(codec: FrameCodec, column: Column) -> None:
    """Load a coder's compiled loops now, before they can stall a step or each forked worker."""
    coder = coder_for(codec, column.shape)
    if codec.name in ("predicted", "video"):
        ramp = np.indices(column.shape, sparse=True)
        frame = sum(axis * axis // 64 for axis in ramp) % np.full(column.shape, 251)
        (chunk,) = coder.encode([frame := frame.astype(column.dtype)])
        coder.decode(with_checksum(chunk), 0, frame)


def coder_for(codec: FrameCodec, shape: tuple[int, ...]) -> Coder:
    """Return this thread's cached coder. A video decoder has state, and is slow to make."""
    return _coder(codec, shape, threading.get_ident())


@lru_cache(maxsize=64)
def _coder(codec: FrameCodec, shape: tuple[int, ...], thread: int) -> Coder:
    if codec.name == "lossless":
        return Lossless()
    if codec.why_missing:
        raise StoreError(codec.why_missing)
    coder: Coder = pkgutil.resolve_name(frame_coders()[codec.name].coder)(codec, shape)
    return coder


def zarr_codec(name: str, quality: int | None) -> dict[str, Any]:
    """Return the entry by which a Zarr array's metadata names one of demoreel's codecs."""
    if name in ("jpeg", "video"):
        return {"name": f"demoreel.{name}", "configuration": {"quality": quality}}
    return {"name": "demoreel.frames", "configuration": {"codec": name, "quality": quality}}
