"""The frame codecs as zarr knows them. It finds the lossy ones by entry point."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec, Codec
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, ShardingCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from demoreel.dataset.frames import Coder, coder_for, lossless
from demoreel.schemas.frames import FrameCodec, frame_codec


@dataclass(frozen=True)
class _Lossy(ArrayBytesCodec):
    name: ClassVar[str]
    is_fixed_size = False
    quality: int

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(data["configuration"]["quality"])

    def to_dict(self) -> dict[str, Any]:
        return {"name": f"demoreel.{self.name}", "configuration": {"quality": self.quality}}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("The size depends on the pictures.")

    def _coder(self, spec: ArraySpec) -> Coder:
        codec = frame_codec(self.name, quality=self.quality, group=spec.shape[0])
        return coder_for(codec, spec.shape[1:])

    def _frames_in(self, chunk: bytes) -> int:
        return 1

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        chunk, frames = chunk_data.to_bytes(), np.zeros(chunk_spec.shape, np.uint8)
        for frame in range(self._frames_in(chunk)):
            self._coder(chunk_spec).decode(chunk, frame, frames[frame])
        return chunk_spec.prototype.nd_buffer.from_numpy_array(frames)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        (chunk,) = self._coder(chunk_spec).encode(chunk_data.as_numpy_array())
        return chunk_spec.prototype.buffer.from_bytes(chunk)


class JpegCodec(_Lossy):
    name = "jpeg"


class VideoCodec(_Lossy):
    name = "video"

    def _frames_in(self, chunk: bytes) -> int:
        return int.from_bytes(chunk[:4], "little")


def sharding_metadata(codec: FrameCodec, shape: tuple[int, ...]) -> dict[str, Any]:
    inner: list[Codec]
    if codec.quality is None:
        blosc = BloscCodec(cname="lz4", clevel=lossless.LEVEL, shuffle="noshuffle", typesize=1)
        inner = [BytesCodec(), blosc]
    else:
        inner = [{"jpeg": JpegCodec, "video": VideoCodec}[codec.name](codec.quality)]
    return ShardingCodec(
        chunk_shape=(codec.group, *shape), codecs=[*inner, Crc32cCodec()]
    ).to_dict()
