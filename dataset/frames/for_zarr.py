"""Lets stock zarr read the frame codecs. It finds them by entry point, and has Blosc built in."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from demoreel.dataset.frames import Coder, coder_for, zarr_codec
from demoreel.dataset.frames.source import split_entry
from demoreel.dataset.storage.checksums import CorruptError, is_intact, with_checksum
from demoreel.schemas.frames import SOURCE, frame_codec


@dataclass(frozen=True)
class FramesCodec(ArrayBytesCodec):
    """Any installed frame codec, by its name."""

    is_fixed_size = False
    codec: str
    quality: int | None

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        settings = data["configuration"]
        name = settings.get("codec", data["name"].removeprefix("demoreel."))
        return cls(name, settings["quality"])

    def to_dict(self) -> dict[str, Any]:
        return zarr_codec(self.codec, self.quality)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("The size depends on the pictures.")

    def _coder(self, spec: ArraySpec) -> Coder:
        codec = frame_codec(self.codec, quality=self.quality, group=spec.shape[0])
        return coder_for(codec, spec.shape[1:])

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        frames = np.zeros(chunk_spec.shape, chunk_spec.dtype.to_native_dtype())
        data, coder = chunk_data.to_bytes(), self._coder(chunk_spec)
        chunk, first = split_entry(data) if self.codec == SOURCE else (with_checksum(data), 0)
        if not is_intact(chunk):
            raise ValueError("A chunk fails its checksum. Run `demoreel check` on its store.")
        coder.decode(chunk, first, frames[0])
        with suppress(CorruptError, IndexError):  # An episode's last group may be short.
            for frame in range(1, len(frames)):
                coder.decode(chunk, frame, frames[frame])
        return chunk_spec.prototype.nd_buffer.from_numpy_array(frames)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        (chunk,) = self._coder(chunk_spec).encode(chunk_data.as_numpy_array())
        data = with_checksum(chunk) if self.codec == SOURCE else chunk
        return chunk_spec.prototype.buffer.from_bytes(data)
