"""HDF5 files, read without following any link to another file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from demoreel.dataset.formats.importing.files.folder import SourceFolder, cut_short, reading
from demoreel.dataset.formats.importing.files.text import MOST_DEPTH
from demoreel.schemas.errors import InputError

try:
    import h5py
except ImportError as error:
    raise InputError(
        "HDF5 files need the package h5py. Install it with: pip install 'demoreel[hdf5]'"
    ) from error

# Without a large cache, a chunk of pictures is decompressed again for each block.
_CACHE_BYTES = 2**25
_MOST_ARRAYS = 10_000


@contextmanager
def opened(folder: SourceFolder, path: Path) -> Iterator[Any]:
    name = folder.label(path)
    with folder.open(path) as raw, reading(name):
        try:
            file = h5py.File(raw, "r", rdcc_nbytes=_CACHE_BYTES)
        except OSError as error:
            if "signature not found" in str(error):
                raise InputError(f"{name} is no HDF5 file. Copy it again") from None
            raise cut_short(name) if "truncated" in str(error) else error from None
        with file:
            yield file


def child(group: Any, name: str) -> Any:
    """Return a group's member. Refuse links, external data and virtual data, which can escape."""
    link = group.get(name, getlink=True) if isinstance(group, h5py.Group) else None
    if link is None:
        raise InputError(f"it lacks {group.name}/{name}")
    found = group[name] if isinstance(link, h5py.HardLink) and "/" not in name else None
    if found is None or (isinstance(found, h5py.Dataset) and (found.external or found.is_virtual)):
        raise InputError(f"{group.name}/{name} is a link, which could lead out of the folder")
    return found


def is_array(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and node.shape is not None


def arrays_in(group: Any) -> dict[tuple[str, ...], Any]:
    """Map the path of every array at or below a group to that array."""
    found: dict[tuple[str, ...], Any] = {}

    def visit(node: Any, path: tuple[str, ...]) -> None:
        if len(path) >= MOST_DEPTH:
            raise InputError(f"{group.name} is nested beyond the limit of {MOST_DEPTH} levels")
        if len(found) >= _MOST_ARRAYS:
            raise InputError(f"{group.name} has over {_MOST_ARRAYS:,} keys, which is the limit")
        if isinstance(node, h5py.Group):
            for name in node:
                visit(child(node, name), (*path, name))
        elif is_array(node):
            found[path] = node

    visit(group, ())
    return found
