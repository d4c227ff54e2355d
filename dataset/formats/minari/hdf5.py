"""main_data.hdf5, which has a group for each episode."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from demoreel.dataset.formats.importing.files.folder import Folder, cut_short, reading
from demoreel.dataset.formats.importing.files.text import MOST_DEPTH
from demoreel.dataset.formats.minari.stored import Keys, Stored, Values, nested
from demoreel.schemas.errors import InputError
from demoreel.schemas.spaces import MOST_VALUES

try:
    import h5py
except ImportError as error:
    raise InputError(
        "Minari's HDF5 files need the package h5py. Install it with: pip install h5py"
    ) from error

_BLOCK_BYTES = 2**22
_BLOCK_ROWS = 256
_MOST_INFOS = 10_000


def indices(folder: Folder, data: Path) -> list[int]:
    with _open(folder, data) as file:
        return sorted(int(name[8:]) for name in file if re.fullmatch(r"episode_\d+", name))


@contextmanager
def episode(folder: Folder, data: Path, index: int, kind: str) -> Iterator[Stored]:
    with _open(folder, data) as file:
        group = _child(file, f"episode_{index}")
        infos = {}
        for path, array in _arrays(_child(group, "infos"), ()) if "infos" in group else ():
            infos[path] = _values(array)
            if len(infos) > _MOST_INFOS:
                raise InputError(f"its infos have over {_MOST_INFOS:,} keys, which is the limit")
        attributes = nested((tuple(name.split("/")), value) for name, value in group.attrs.items())
        yield Stored(attributes, partial(_values_at, group), infos)


@contextmanager
def _open(folder: Folder, data: Path) -> Iterator[Any]:
    name = folder.label(path := data / "main_data.hdf5")
    with folder.open(path) as raw, reading(name):
        try:
            file = h5py.File(raw, "r")
        except OSError as error:
            raise cut_short(name) if "truncated" in str(error) else error from None
        with file:
            yield file


def _child(group: Any, name: str) -> Any:
    """HDF5 has three ways to take data from another file."""
    link = group.get(name, getlink=True) if isinstance(group, h5py.Group) else None
    if link is None:
        raise InputError(f"it lacks {group.name}/{name}")
    child = group[name] if isinstance(link, h5py.HardLink) and "/" not in name else None
    if child is None or (isinstance(child, h5py.Dataset) and (child.external or child.is_virtual)):
        raise InputError(f"{group.name}/{name} is a link, which could lead out of the folder")
    return child


def _values_at(group: Any, path: Keys) -> Values:
    for key in path:
        group = _child(group, f"_index_{key}" if isinstance(key, int) else key)
    return _values(group)


def _arrays(group: Any, path: Keys) -> Iterator[tuple[Keys, Any]]:
    if len(path) >= MOST_DEPTH:
        raise InputError(f"its infos are nested beyond the limit of {MOST_DEPTH} levels")
    if isinstance(group, h5py.Dataset):
        yield path, group
    else:
        for name in group:
            yield from _arrays(_child(group, name), (*path, name))


def _values(array: Any) -> Values:
    if not isinstance(array, h5py.Dataset) or array.shape is None:
        raise InputError(f"{array.name} is no array")
    if (size := math.prod(array.shape[1:])) > MOST_VALUES:
        raise InputError(
            f"{array.name} has rows of over {MOST_VALUES:,} values, which is the limit"
        )
    is_text = h5py.check_string_dtype(array.dtype) is not None
    readable = array.asstr("utf-8", "replace") if is_text else array
    if not array.shape:
        return Values(1, lambda: iter([readable[()]]))
    step = min(max(_BLOCK_BYTES // max(size * array.dtype.itemsize, 1), 1), _BLOCK_ROWS)
    starts = range(0, len(array), step)
    return Values(len(array), lambda: (row for at in starts for row in readable[at : at + step]))
