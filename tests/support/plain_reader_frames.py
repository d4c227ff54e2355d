"""Decodes chunks by docs/store-format.md alone. Like `plain_reader`, it has none of demoreel."""

import io
import math
import struct

import av
import numpy as np
from msgspec import msgpack
from numcodecs import blosc, zstd
from PIL import Image


def decoded(chunk, codec, kind, shape):
    """The frames of a chunk."""
    if codec == "lossless":
        return [np.frombuffer(blosc.decompress(chunk), kind)]
    if len(shape) < 3 or not {shape[-1], shape[-3]} & {1, 3, 4}:
        shape = (math.prod(shape[:-1]), shape[-1], 1)
    is_last = shape[-1] in (1, 3, 4)
    laid = shape if is_last else (*shape[:-3], *shape[-2:], shape[-3])
    height, width, channels = math.prod(laid[:-2]), *laid[-2:]
    if codec == "video":
        sheets = [_by_bt601(picture)[..., :channels] for picture in _own_pictures(chunk)]
    elif chunk[0] < 2:
        sheets = [_predicted(chunk, np.dtype(kind), (height, width, channels))]
    elif chunk[:1] == b"V":
        sheets = _kept_pictures(chunk)
    elif chunk[:1] == b"B":
        sheets = [np.asarray(Image.open(io.BytesIO(chunk[1:])))[..., ::-1]]
    else:
        sheets = [np.asarray(Image.open(io.BytesIO(chunk)))]
    frames = [sheet[:height, :width].reshape(laid) for sheet in sheets]
    return frames if is_last else [np.moveaxis(frame, -1, -3) for frame in frames]


def grouped(packets):
    """As a chunk of `video`."""
    sizes = struct.pack(f"<{len(packets) + 1}I", len(packets), *map(len, packets))
    return sizes + b"".join(packets)


def _predicted(chunk, kind, shape):
    data = np.frombuffer(zstd.decompress(chunk[1:]), np.uint8)
    if not chunk[0]:
        return data.view(kind).reshape(shape)
    if kind == np.uint8 and shape[2] == 3:
        green, red, blue = data.reshape(3, *shape[:2]).cumsum(1).cumsum(2)
        return np.stack([red + green, green, blue + green], -1).astype(np.uint8)
    word = np.dtype(f"<u{kind.itemsize}")
    zigzag = data.reshape(kind.itemsize, -1).T.copy().view(word).reshape(shape)
    errors = (zigzag >> 1) ^ -(zigzag & 1)
    return errors.cumsum(0, word).cumsum(1, word).view(kind)


def _own_pictures(chunk):
    (count,) = struct.unpack_from("<I", chunk)
    packets, decoder = io.BytesIO(chunk[4 + 4 * count :]), av.CodecContext.create("h264", "r")
    for size in struct.unpack_from(f"<{count}I", chunk, 4):
        yield from decoder.decode(av.Packet(packets.read(size)))
    yield from decoder.decode(None)


def _by_bt601(picture):
    planes, height = picture.to_ndarray().astype(float), picture.height
    u, v = planes[height:].reshape(2, height // 2, -1).repeat(2, 1).repeat(2, 2) - 128
    tints = np.stack([1.596 * v, -0.3918 * u - 0.813 * v, 2.0172 * u], -1)
    return np.rint(1.1644 * (planes[:height, :, None] - 16) + tints).clip(0, 255).astype(np.uint8)


def _kept_pictures(chunk):
    (codec, extradata, *tags, turns), count, numbers, packets = msgpack.decode(chunk[5:])
    decoder, pictures = av.CodecContext.create(codec.replace("av1", "libdav1d"), "r"), []
    decoder.extradata, (decoder.color_range, decoder.colorspace) = extradata or None, tags
    decoder.options = {"flags2": "+showall"} if codec == "h264" else {}
    for number, packet in zip(numbers, map(av.Packet, packets), strict=True):
        packet.pts = number
        pictures += decoder.decode(packet)
    own = (picture for picture in pictures + decoder.decode(None) if 0 <= picture.pts < count)
    return [np.rot90(picture.to_ndarray(format="rgb24"), turns) for picture in own]
