"""Reads the arrays of an .npz file a row at a time, in constant memory and with no pickle."""

import math
import zipfile
import zlib
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from demoreel.dataset.formats.importing.files.folder import SourceFolder, reading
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
        """Yield the rows. The archive's checksum is verified as the last row is read."""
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


class Slices:
    """Reads an array's rows in any order. Reading forwards decompresses each byte only once."""

    def __init__(self, array: NpzArray) -> None:
        self.shape, self.dtype, self._member = array.shape, array.dtype, array.member
        self._file = array.archive.open(array.member)
        _read_header(self._file, array.member)
        self._start, self._size = self._file.tell(), math.prod(self.shape[1:]) * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(len(self))
        with reading(self._member, "Copy it again", zipfile.BadZipFile, zlib.error):
            self._file.seek(self._start + start * self._size)
            data = self._file.read((stop - start) * self._size)
            return np.frombuffer(data, self.dtype).reshape(stop - start, *self.shape[1:])


def open_npz(folder: SourceFolder, path: Path) -> zipfile.ZipFile:
    with reading(folder.label(path), "It may be cut short: copy it again", zipfile.BadZipFile):
        return zipfile.ZipFile(folder.open(path))


def npz_files_with(folder: SourceFolder, *arrays: str) -> list[Path]:
    """List the .npz files that have these arrays, and any unreadable ones in the same folders."""
    listed: dict[Path, bool | None] = {}
    for path in folder.below(folder.root, ".npz"):
        try:
            with open_npz(folder, path) as archive:
                listed[path] = {f"{name}.npy" for name in arrays} <= set(archive.namelist())
        except InputError:
            listed[path] = None
    places = {path.parent for path, has in listed.items() if has}
    return [path for path, has in listed.items() if has or (has is None and path.parent in places)]


def npz_arrays(archive: zipfile.ZipFile, but: Container[str] = ()) -> dict[str, NpzArray]:
    found = {}
    for member in archive.namelist():
        if member.endswith(".npy") and member[:-4] not in but:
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
