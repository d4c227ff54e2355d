"""Reads `data/<key>` and `meta/episode_ends` from a folder or a zip."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays
from demoreel.dataset.formats.importing.files.folder import SourceFolder, reading
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.formats.importing.slices import observed, rows_of
from demoreel.dataset.formats.replay_buffer.arrays import Array
from demoreel.dataset.writing.footage import Footage
from demoreel.dataset.writing.whole import Arrays
from demoreel.schemas.errors import InputError
from demoreel.schemas.rates import as_rate

_ENDS = "meta/episode_ends"
_POSE = re.compile(r"robot(\d+)_(eef_pos|eef_rot_axis_angle|gripper_width)")


def find(folder: SourceFolder) -> list[Path]:
    marks = (path for path in folder.named(".zarray") if path.parent.match(_ENDS))
    zips = (path for path in folder.paths if path.name.lower().endswith(".zarr.zip"))
    roots = (path.parents[2] for path in marks)
    return sorted([*(root for root in roots if root.is_relative_to(folder.root)), *zips])


def recordings(root: Path, request: ImportRequest) -> list[FoundEpisode]:
    names, read = (_in_folder if root.is_dir() else _in_zip)(request.folder, root)
    arrays = {
        name.removeprefix("data/"): Array(read, name) for name in names if name[:5] == "data/"
    }
    if others := ", ".join(name for name in names if name[:5] != "data/" and name != _ENDS):
        request.note(f"These are not data of the steps, and are left out: {others}.")
    ends = [0, *Array(read, _ENDS)[:].tolist()]
    if ends != sorted(ends):
        raise InputError(f"its {_ENDS} do not count up")
    return [
        request.found(
            request.episode_label(root, at), partial(_read, request, arrays, at, range(*span))
        )
        for at, span in enumerate(pairwise(ends))
    ]


def _read(
    request: ImportRequest, arrays: dict[str, Array], index: int, steps: range
) -> EpisodeArrays:
    rows: dict[str, Any] = {key: rows_of(array, steps, key) for key, array in arrays.items()}
    for key, own in rows.items():
        if isinstance(own, Footage):
            rows[key] = replace(own, is_lossy=arrays[key].is_lossy)
    actions, times = rows.pop("action", None), rows.pop("timestamp", None)
    if actions is None and (poses := sorted(filter(_POSE.fullmatch, rows))):
        request.note(f"It has no action. As in UMI's loader, that is {', '.join(poses)}, joined.")
        actions = np.concatenate([rows[key] for key in poses], axis=1)
    gap = float(np.median(np.diff(times.ravel()))) if times is not None and len(times) > 1 else 0
    facts = {
        "fps": as_rate(round(1 / gap, 2)) if gap else None,
        "metadata": {"source_index": index},
    }
    rewards = rows.pop("reward", None)
    return EpisodeArrays(
        Arrays(observed(request, rows), actions, rewards, timestamps=times), facts, place=index
    )


def _in_folder(folder: SourceFolder, root: Path) -> tuple[list[str], Callable[[str], bytes]]:
    """Return the names of a buffer's arrays, and a function that reads one of its files."""

    def read(name: str) -> bytes:
        with folder.open(root / name) as file:
            return file.read()

    found = (path.parent for path in folder.named(".zarray") if path.is_relative_to(root))
    return sorted(path.relative_to(root).as_posix() for path in found), read


def _in_zip(folder: SourceFolder, path: Path) -> tuple[list[str], Callable[[str], bytes]]:
    label = folder.label(path)
    with reading(label, "It may be cut short: copy it again", zipfile.BadZipFile):
        archive = zipfile.ZipFile(folder.open(path))
    described = [name[:-8] for name in archive.namelist() if name.endswith("/.zarray")]
    top = next((name.removesuffix(_ENDS) for name in described if name.endswith(_ENDS)), None)
    if top is None:
        raise InputError(f"{label} has no {_ENDS}, so it is no replay buffer")

    def read(name: str) -> bytes:
        with reading(f"{name} in {label}", "Copy it again", zipfile.BadZipFile):
            return archive.read(top + name)

    return sorted(name.removeprefix(top) for name in described if name.startswith(top)), read
