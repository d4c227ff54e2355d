"""TFRecord files, and the `tf.train.Example` that each record holds."""

import struct
from collections.abc import Iterator
from typing import IO, Any

import google_crc32c
import numpy as np

from demoreel.dataset.formats.importing.files.folder import cut_short
from demoreel.schemas.errors import InputError

_HEAD = struct.Struct("<QI")  # The record's size, and the checksum of the size.
_BYTES, _FLOATS = 1, 2  # The fields of a Feature. The third has integers.


def record_offsets(file: IO[bytes], name: str) -> Iterator[int]:
    end, offset = file.seek(0, 2), 0
    while offset < end:
        following = offset + _HEAD.size + _size_at(file, offset, name) + 4
        if following > end:
            raise cut_short(name)
        yield offset
        offset = following


def example_at(file: IO[bytes], offset: int, name: str) -> dict[str, Any]:
    """Read a record. Each feature is a list of bytes, or an array of float32 or int64."""
    data = file.read(_size_at(file, offset, name))
    if _checksum(data).to_bytes(4, "little") != file.read(4):
        raise InputError(f"a record of {name} fails its checksum. Copy it again")
    found = {}
    for _, features in _fields(memoryview(data)):
        for _, entry in _fields(features):
            parts = dict(_fields(entry))
            kind, values = next(_fields(parts.get(2, b"")), (_BYTES, b""))
            found[str(parts[1], "utf-8")] = _list_of(kind, [part for _, part in _fields(values)])
    return found


def _size_at(file: IO[bytes], offset: int, name: str) -> int:
    file.seek(offset)
    if len(head := file.read(_HEAD.size)) < _HEAD.size:
        raise cut_short(name)
    size, checksum = _HEAD.unpack(head)
    if checksum != _checksum(head[:8]):
        raise InputError(f"{name} is damaged, or is no TFRecord file. Copy it again")
    return int(size)


def _checksum(data: bytes) -> int:
    crc = int(google_crc32c.value(data))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def _fields(data: Any) -> Iterator[tuple[int, Any]]:
    """Yield the number and the bytes of each field of a protocol buffer."""
    at = 0
    while at < len(data):
        key, start = _varint(data, at)
        if key % 8 == 2:
            size, start = _varint(data, start)
            at = start + size
        else:
            at = _varint(data, start)[1] if key % 8 == 0 else start + {1: 8, 5: 4}[key % 8]
        yield key >> 3, data[start:at]


def _varint(data: Any, at: int) -> tuple[int, int]:
    value = 0
    for shift, byte in enumerate(data[at : at + 10]):
        value |= byte % 128 << 7 * shift
        if byte < 128:
            return value, at + shift + 1
    raise InputError("a record is no tf.train.Example")


def _list_of(kind: int, parts: list[Any]) -> Any:
    if kind == _BYTES:
        return list(map(bytes, parts))
    packed = np.frombuffer(b"".join(parts), np.uint8)
    if kind == _FLOATS:
        return packed.view("<f4")
    starts = np.flatnonzero(np.append(True, packed < 128))[:-1]
    shifts = 7 * (np.arange(len(packed)) - starts.repeat(np.diff(starts, append=len(packed))))
    digits = (packed % 128).astype(np.uint64) << shifts.astype(np.uint64)
    return (np.add.reduceat(digits, starts) if len(starts) else digits).view(np.int64)
