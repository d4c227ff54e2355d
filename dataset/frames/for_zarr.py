"""The frame codecs as zarr knows them. It finds all but the lossless one by entry point."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from zarr.abc.codec import ArrayBytesCodec, Codec
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, ShardingCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from demoreel.dataset.frames import Coder, coder_for, lossless
from demoreel.dataset.storage.checksums import CorruptError, with_checksum
from demoreel.schemas.frames import FrameCodec, frame_codec

_OWN_NAMES = ("jpeg", "video")  # These are known to zarr as "demoreel.jpeg" and so on.


@dataclass(frozen=True)
class FramesCodec(ArrayBytesCodec):
    """Any installed frame codec, by its name."""

    is_fixed_size = False

    codec: str
    quality: int | None

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        settings = data["configuration"]
        return cls(
            settings.get("codec", data["name"].removeprefix("demoreel.")), settings["quality"]
        )

    def to_dict(self) -> dict[str, Any]:
        if self.codec in _OWN_NAMES:
            return {"name": f"demoreel.{self.codec}", "configuration": {"quality": self.quality}}
        return {"name": "demoreel.frames", "configuration": asdict(self)}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("The size depends on the pictures.")

    def _coder(self, spec: ArraySpec) -> Coder:
        codec = frame_codec(self.codec, quality=self.quality, group=spec.shape[0])
        return coder_for(codec, spec.shape[1:])

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        frames = np.zeros(chunk_spec.shape, chunk_spec.dtype.to_native_dtype())
        chunk, coder = with_checksum(chunk_data.to_bytes()), self._coder(chunk_spec)
        coder.decode(chunk, 0, frames[0])
        with suppress(CorruptError, IndexError):  # An episode's last group may be short.
            for frame in range(1, len(frames)):
                coder.decode(chunk, frame, frames[frame])
        return chunk_spec.prototype.nd_buffer.from_numpy_array(frames)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        (chunk,) = self._coder(chunk_spec).encode(chunk_data.as_numpy_array())
        return chunk_spec.prototype.buffer.from_bytes(chunk)


def sharding_metadata(codec: FrameCodec, shape: tuple[int, ...]) -> dict[str, Any]:
    inner: list[Codec]
    if codec.name == "lossless":
        blosc = BloscCodec(cname="lz4", clevel=lossless.LEVEL, shuffle="noshuffle", typesize=1)
        inner = [BytesCodec(), blosc]
    else:
        inner = [FramesCodec(codec.name, codec.quality)]
    return ShardingCodec(
        chunk_shape=(codec.group, *shape), codecs=[*inner, Crc32cCodec()]
    ).to_dict()
