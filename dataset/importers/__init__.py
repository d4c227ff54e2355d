"""Brings other tools' recordings into a store."""

import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from demoreel.dataset import disk
from demoreel.dataset.checksums import UNREADABLE, reason
from demoreel.dataset.importers import minecraft_gym
from demoreel.dataset.importers.intake import ImportReport, Intake
from demoreel.dataset.root import StorePath, resolve
from demoreel.schemas.errors import InputError, MismatchError, choices
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import CodecChoice

_FORMATS = {"minecraft-gym": minecraft_gym}
_BAD_SOURCE = (*UNREADABLE, MismatchError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def import_episodes(
    source: StorePath,
    store: StorePath,
    format: str | None = None,
    *,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
) -> ImportReport:
    """Import one recording, or all those in and below a folder. The format is detected.

    Importing again, or after a kill, adds nothing twice. A file that cannot be read is named in
    the report, and the others still import.
    """
    if format is not None and format not in _FORMATS:
        raise InputError(f"There is no format {format!r}. {choices(format, _FORMATS)}")
    origin = resolve(source)
    folder = origin if origin.is_dir() else origin.parent
    paths, outside = _files(origin, folder)
    candidates = {name: _FORMATS[name].find(paths) for name in ([format] if format else _FORMATS)}
    name = max(candidates, key=lambda name: len(candidates[name]))
    if not candidates[name] and not outside:
        raise InputError(
            f"There are no recordings in {origin}. "
            "Give minecraft-gym's episode-*.npz files, or a folder that holds them."
        )
    report = ImportReport(name, skipped=outside)
    with closing(Intake(store, "import", action_codec, frames, report)) as intake:
        for path, files in progress(list(candidates[name].items())):
            label = str(path.relative_to(folder))
            try:
                with _FORMATS[name].read(files) as episode:
                    intake.add(episode, label)
            except _BAD_SOURCE as error:
                report.skipped.append(f"{label}: {reason(error).rstrip('.')}.")
    return report


def _files(origin: Path, folder: Path) -> tuple[list[Path], list[str]]:
    """The files to consider, and a line for each link that leads out of the folder."""
    if not origin.exists():
        raise InputError(f"{origin} does not exist. Check the path.")
    if origin.is_dir():
        paths = [path for path in origin.rglob("*") if not path.is_dir()]
    else:
        paths = [path for path in folder.iterdir() if path.stem == origin.stem]
    inside, outside = [], []
    for path in sorted(paths):
        relative = path.relative_to(folder)
        if not any(part.startswith((".", "__MACOSX")) for part in relative.parts):
            try:
                inside.append(disk.inside(folder, str(relative)))
            except OSError as error:
                outside.append(f"{relative}: {reason(error)}. Copy the file in.")
    return inside, outside
