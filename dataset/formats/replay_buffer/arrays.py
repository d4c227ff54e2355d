"""Reads arrays in Zarr's format 2.

We do not use the zarr package here, since it would run a `pickle` codec that a file names, and
would fill a missing chunk with zeros.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import msgspec
import numcodecs
import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.formats.importing.files.folder import reading
from demoreel.schemas.errors import InputError
from demoreel.schemas.places import Count

_PLAIN_CODECS = ("blosc", "zstd", "lz4", "zlib", "gzip", "bz2", "delta", "shuffle")
_IMAGE_CODECS = {f"imagecodecs_{name}" for name in ("jpegxl", "jpeg2k", "jpeg", "png", "webp")}
_MOST_CHUNK_BYTES = 2**31


class _Metadata(msgspec.Struct):
    shape: tuple[Count, ...]
    chunks: tuple[Annotated[int, msgspec.Meta(ge=1)], ...]
    dtype: str
    compressor: dict[str, Any] | None = None
    filters: list[dict[str, Any]] | None = None
    order: Literal["C", "F"] = "C"
    dimension_separator: Literal[".", "/"] = "."


class Array:
    """A Zarr array, whose files come from the function `read`. Recent chunks are cached."""

    def __init__(self, read: Callable[[str], bytes], name: str) -> None:
        self._read, self._name = read, name
        with reading(f"{name}/.zarray"):
            self._said = said = msgspec.json.decode(read(f"{name}/.zarray"), type=_Metadata)
            self.shape, self.dtype = said.shape, np.dtype(said.dtype)
        size = math.prod(said.chunks) * self.dtype.itemsize
        if self.dtype.hasobject or size > _MOST_CHUNK_BYTES or len(said.chunks) != len(said.shape):
            raise InputError(
                f"{name} holds objects, or has chunks that are past the limit of 2 GiB"
            )
        settings = [*filter(None, [said.compressor]), *reversed(said.filters or ())]
        self._codecs = [_codec(own, name) for own in settings]
        self.is_lossy = any(
            own["id"] in _IMAGE_CODECS and not own.get("lossless") for own in settings
        )
        self._band = lru_cache(maxsize=2)(self._read_band)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        (start, stop, _), height = rows.indices(self.shape[0]), self._said.chunks[0]
        parts = [
            self._band(band)[max(start - band * height, 0) : stop - band * height]
            for band in range(start // height, math.ceil(stop / height))
        ]
        return np.concatenate(parts) if parts else np.empty((0, *self.shape[1:]), self.dtype)

    def _read_band(self, band: int) -> NDArray[Any]:
        """Read and join all the chunks that hold the same rows."""
        height, *sides = self._said.chunks
        out = np.empty((height, *self.shape[1:]), self.dtype)
        counts = (
            math.ceil(whole / side) for whole, side in zip(self.shape[1:], sides, strict=True)
        )
        for place in product(*map(range, counts)):
            spans = (
                slice(at * side, (at + 1) * side) for at, side in zip(place, sides, strict=True)
            )
            part = out[:, *spans]
            part[...] = self._chunk((band, *place))[tuple(map(slice, part.shape))]
        return out

    def _chunk(self, place: tuple[int, ...]) -> NDArray[Any]:
        said = self._said
        name = f"{self._name}/{said.dimension_separator.join(map(str, place))}"
        data: Any = self._read(name)
        with reading(name, "Copy it again", RuntimeError):
            # Blosc trusts the size in its header, and would read past the end of a file.
            is_blosc = (said.compressor or {}).get("id") == "blosc"
            if is_blosc and int.from_bytes(data[12:16], "little") != len(data):
                raise InputError(f"{name} is cut short. Copy it again")
            for codec in self._codecs:
                data = codec.decode(data)
            return np.frombuffer(data, self.dtype).reshape(said.chunks, order=said.order)


def _codec(settings: dict[str, Any], name: str) -> Any:
    if (kind := settings.get("id")) in _PLAIN_CODECS:
        with reading(name):
            return numcodecs.get_codec(settings)
    if kind not in _IMAGE_CODECS:
        raise InputError(f"{name} needs the codec {kind!r}, which is not read. Save it with Blosc")
    try:
        import imagecodecs
    except ImportError as error:
        raise InputError(
            f"{name} needs the package imagecodecs. Install it with: pip install 'demoreel[umi]'"
        ) from error
    # The other settings are only for the encoder, and their names change between releases.
    return SimpleNamespace(
        decode=getattr(imagecodecs, f"{kind.removeprefix('imagecodecs_')}_decode")
    )
