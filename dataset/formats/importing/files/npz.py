"""Reads the arrays of an .npz file a row at a time, in constant memory and with no pickle."""

import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from demoreel.schemas.errors import InputError

_MOST_ROW_BYTES = 2**27


@dataclass(frozen=True)
class NpzArray:
    archive: zipfile.ZipFile
    member: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """The rows. The archive's checksum is verified as the last one is read."""
        size = math.prod(self.shape[1:]) * self.dtype.itemsize
        with self.archive.open(self.member) as file:
            _read_header(file, self.member)
            for _ in range(len(self)):
                data = file.read(size)
                if len(data) < size:
                    raise InputError(f"{self.member} is cut short")
                yield np.frombuffer(data, self.dtype).reshape(self.shape[1:])
            if file.read(1):
                raise InputError(f"{self.member} is longer than its header says")


def npz_arrays(archive: zipfile.ZipFile) -> dict[str, NpzArray]:
    found = {}
    for member in archive.namelist():
        if member.endswith(".npy"):
            with archive.open(member) as file:
                found[member[:-4]] = NpzArray(archive, member, *_read_header(file, member))
    return found


def _read_header(file: IO[bytes], member: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    old = npy.read_magic(file) == (1, 0)
    read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
    shape, by_columns, dtype = read(file)
    if dtype.hasobject:
        raise InputError(f"{member} holds pickled objects, which could run code when loaded")
    if not shape or by_columns:
        raise InputError(f"{member} is not stored row by row")
    if math.prod(shape[1:]) * dtype.itemsize > _MOST_ROW_BYTES:
        raise InputError(f"{member} has rows of over {_MOST_ROW_BYTES // 2**20} MiB, the limit")
    return shape, dtype
