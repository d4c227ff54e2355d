"""Reads Minari's main_data.hdf5, which has a group for each episode."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.hdf5 import arrays_in, child, is_array, opened
from demoreel.dataset.formats.minari.stored import Keys, StoredEpisode, Values, nested
from demoreel.schemas.errors import InputError
from demoreel.schemas.spaces import MOST_VALUES

_BLOCK_BYTES = 2**22
_BLOCK_ROWS = 256


def indices(folder: SourceFolder, data: Path) -> list[int]:
    with opened(folder, data / "main_data.hdf5") as file:
        return sorted(int(name[8:]) for name in file if re.fullmatch(r"episode_\d+", name))


@contextmanager
def episode(folder: SourceFolder, data: Path, index: int, kind: str) -> Iterator[StoredEpisode]:
    with opened(folder, data / "main_data.hdf5") as file:
        group = child(file, f"episode_{index}")
        found = arrays_in(child(group, "infos")) if "infos" in group else {}
        infos: dict[Keys, Values] = {path: _values(array) for path, array in found.items()}
        attributes = nested((tuple(name.split("/")), value) for name, value in group.attrs.items())
        yield StoredEpisode(attributes, partial(_values_at, group), infos)


def _values_at(group: Any, path: Keys) -> Values:
    for key in path:
        group = child(group, f"_index_{key}" if isinstance(key, int) else key)
    return _values(group)


def _values(array: Any) -> Values:
    if not is_array(array):
        raise InputError(f"{array.name} is no array")
    if (size := math.prod(array.shape[1:])) > MOST_VALUES:
        raise InputError(
            f"{array.name} has rows of over {MOST_VALUES:,} values, which is the limit"
        )
    is_text = array.dtype.kind == "S" or (array.dtype.metadata or {}).get("vlen") in (str, bytes)
    readable = array.asstr("utf-8", "replace") if is_text else array
    if not array.shape:
        return Values(1, lambda: iter([readable[()]]))
    step = min(max(_BLOCK_BYTES // max(size * array.dtype.itemsize, 1), 1), _BLOCK_ROWS)
    starts = range(0, len(array), step)
    return Values(len(array), lambda: (row for at in starts for row in readable[at : at + step]))
