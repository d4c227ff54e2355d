"""The formats that are an HDF5 file for a dataset or for an episode."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

from demoreel.dataset.formats.importing.files.folder import SourceFolder, by_number
from demoreel.schemas.errors import InputError


def files_of(folder: SourceFolder, format: str) -> list[Path]:
    """List the HDF5 files of a format. Only the first readable file in a folder is checked."""
    return sorted((p for p, own in _formats(folder).items() if own == format), key=by_number)


@contextmanager
def arrays_of(
    folder: SourceFolder, path: Path, *inside: str
) -> Iterator[tuple[dict[str, Any], Any]]:
    """Open a group, and yield the arrays below it by their paths, with the group itself."""
    with (h5 := library()).opened(folder, path) as group:
        for name in inside:
            group = h5.child(group, name)
        yield {"/".join(keys): array for keys, array in h5.arrays_in(group).items()}, group


def library() -> Any:
    """Import the HDF5 module late, so that only sources with such files need h5py."""
    return import_module("demoreel.dataset.formats.importing.files.hdf5")


@lru_cache(maxsize=1)
def _formats(folder: SourceFolder) -> dict[Path, str | None]:
    paths = [p for p in folder.below(folder.root, ".hdf5", ".h5") if p.stem != "main_data"]
    found: dict[Path, str | None] = {}
    for _, run in groupby(sorted(paths, key=lambda path: path.parent), lambda path: path.parent):
        own = list(run)
        found |= dict.fromkeys(own, next(filter(None, (_format_of(folder, p) for p in own)), None))
    return found


def _format_of(folder: SourceFolder, path: Path) -> str | None:
    try:
        with library().opened(folder, path) as file:
            names = set(file)
        if "data" in names:
            return "robomimic"
        if "observations" in names and names & {"action", "actions"}:
            return "aloha" if "action" in names else "d4rl"
        raise InputError(f"{folder.label(path)} is not laid out as robomimic's, ALOHA's or D4RL's")
    except InputError as error:
        folder.doubts.append(f"{error}.")
        return None
