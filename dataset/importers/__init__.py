"""Brings other tools' recordings into a store."""

import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from demoreel.dataset import disk
from demoreel.dataset.checksums import UNREADABLE, reason
from demoreel.dataset.importers import minecraft_gym
from demoreel.dataset.importers.source import SourceEpisode
from demoreel.dataset.journal import Ending
from demoreel.dataset.root import StorePath, resolve
from demoreel.dataset.writer import Writer
from demoreel.schemas.errors import InputError, MismatchError, choices

_FORMATS = {"minecraft-gym": minecraft_gym}
_BAD_SOURCE = (*UNREADABLE, MismatchError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


@dataclass
class ImportReport:
    """The ids of the episodes added and of those there already, and a line for each other file."""

    format: str
    imported: list[str] = field(default_factory=list)
    already_there: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def import_episodes(
    source: StorePath,
    store: StorePath,
    format: str | None = None,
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
    job = _Import(store, ImportReport(name, skipped=outside))
    try:
        for path, files in progress(list(candidates[name].items())):
            label = str(path.relative_to(folder))
            try:
                with _FORMATS[name].read(files) as episode:
                    job.add(episode, label)
            except _BAD_SOURCE as error:
                job.report.skipped.append(f"{label}: {reason(error).rstrip('.')}.")
    finally:
        job.close()
    return job.report


class _Import:
    """The store is made when there is something to put in it, since that gives its spaces."""

    def __init__(self, store: StorePath, report: ImportReport) -> None:
        self.report = report
        self._store = store
        self._writer: Writer | None = None
        self._added: set[str] = set()

    def add(self, episode: SourceEpisode, label: str) -> None:
        record = episode.record
        if not record.length:
            self.report.notes.append(f"{label}: it has no steps, so there is nothing to import.")
            return
        self._writer = writer = self._writer or Writer(self._store, episode.spec, "import")
        writer.require_spaces(episode.spec)
        if record.id in self._added or writer.has(record.id):
            self.report.already_there.append(record.id)
            return
        journal = writer.begin(record, episode.first)
        ending = Ending("interrupted")
        try:
            for step, observation in episode.steps:
                writer.append(journal, step, observation, None)
                ending = Ending.after(step["terminated"], step["truncated"]) or Ending(
                    "interrupted"
                )
        except BaseException:
            writer.abandon(journal)
            raise
        writer.finish(journal, ending)
        self._added.add(record.id)
        self.report.imported.append(record.id)
        self.report.notes += [f"{label}: {note}." for note in episode.notes]

    def close(self) -> None:
        if self._writer:
            self._writer.close()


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
