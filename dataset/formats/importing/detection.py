"""Detects which format a folder holds."""

import re
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from demoreel.dataset.format.root import StorePath, is_store, resolve_folder
from demoreel.dataset.formats.exporting.contents import MANIFEST
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.storage.hub import repos
from demoreel.schemas.errors import InputError, choices, some_of
from demoreel.schemas.formats import Format, installed_formats

# Files that people give in place of their dataset's folder, and how deep each lies in it.
_ENTRANCES = {"info.json": 2, "metadata.json": 1, "main_data.hdf5": 1, MANIFEST: 1}
_HALF = re.compile(r"(_action|_info)?\.\w+$", re.IGNORECASE)


@dataclass(frozen=True)
class DetectedSource:
    name: str
    folder: SourceFolder
    paths: list[Path]  # The recordings or datasets in the folder.

    def require_options(self, **given: Any) -> None:
        for option, value in given.items():
            if value and option not in _formats()[self.name].import_options:
                takers = [
                    name for name, format in _formats().items() if option in format.import_options
                ]
                raise InputError(
                    f"--{option.replace('_', '-')} is for {', '.join(takers)}, and this source is "
                    f"{self.name}. Leave it out."
                )

    def recordings(self, request: ImportRequest, first: int | None) -> list[FoundEpisode]:
        found: list[FoundEpisode] = []
        if self.name in ("lerobot", "minari") and self.folder.named(MANIFEST):
            request.note(
                "demoreel exported this. Only an `hf` export comes back with its label masks, ids "
                "and tags."
            )
        for path in self.paths:
            with request.skipping(self.folder.label(path)):
                found += self._recordings_at(path, request)
            if first and len(found) >= first:
                break
        return found[:first]

    def _recordings_at(self, path: Path, request: ImportRequest) -> list[FoundEpisode]:
        """List the episodes at a path as separate tasks, if the reader can. Else make one task."""
        reader = _reader(self.name)
        if hasattr(reader, "recordings"):
            return list(reader.recordings(path, request))
        return [FoundEpisode(self.folder.label(path), partial(reader.read, path))]


def detect(given: StorePath, format: str | None) -> DetectedSource:
    if format is not None and format not in _formats():
        raise InputError(f"There is no format {format!r}. {choices(format, _formats())}")
    source, folder = _source_and_folder(given)
    found: dict[str, list[Path]] = {}
    datasets: set[Path] = set()
    for name, known in _formats().items():
        if known.is_last_resort and found and format != name:
            continue
        if paths := [p for p in _reader(name).find(folder) if datasets.isdisjoint((p, *p.parents))]:
            found[name] = paths
            datasets.update(path for path in paths if path.is_dir())
    if format is None and len(found) > 1:
        each = (f"{name} ({some_of([*map(folder.label, found[name])], 1)})" for name in found)
        raise InputError(
            f"{source} holds several formats: {', '.join(each)}. Choose one with --format, or give "
            "its own folder."
        )
    name = format or next(iter(found), "")
    if name not in found:
        raise InputError(_nothing_in(source, folder, format, list(found)))
    return DetectedSource(name, folder, found[name])


def _formats() -> dict[str, Format]:
    return {name: each for name, each in installed_formats().items() if each.reader}


def _reader(name: str) -> ModuleType:
    return import_module(str(_formats()[name].reader))


def _source_and_folder(given: StorePath) -> tuple[Path, SourceFolder]:
    if isinstance(given, str) and given.startswith((repos.SCHEME, "https://huggingface.co/")):
        from demoreel.dataset.formats.importing.files.hub import HubFolder

        folder = HubFolder(given)
        return Path(folder.label(folder.root)), folder
    source = resolve_folder(given)
    # In Hugging Face's cache a file is a link, and only the link's own path says what it is.
    if source.is_file():
        named = Path(given).expanduser()
        source = resolve_folder(named.parent) / named.name if "snapshots" in named.parts else source
    return source, _folder_of(source)


def _folder_of(source: Path) -> SourceFolder:
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if source.is_dir():
        return SourceFolder(source)
    if levels := _ENTRANCES.get(source.name.lower()):
        return SourceFolder(source.parents[min(levels, len(source.parents)) - 1])
    folder, stem = SourceFolder(source.parent, deep=False), _HALF.sub("", source.name).lower()
    folder.paths = [path for path in folder.paths if _HALF.sub("", path.name).lower() == stem]
    return folder


def _nothing_in(source: Path, folder: SourceFolder, format: str | None, others: list[str]) -> str:
    if others:
        return f"There are no {format} recordings in {source}, which holds {' and '.join(others)}."
    if source.is_dir() and is_store(source):
        return f"{source} is a store already. Use `demoreel merge` or `demoreel convert`."
    if source.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z") and source.is_file():
        return f"{source} is an archive. Unpack it, and give the folder."
    remedy = (
        f"Give the folder of a whole dataset or of recordings, in one of: {', '.join(_formats())}."
    )
    return " ".join(
        [f"There are no recordings in {source}.", *[*folder.unlisted, *folder.doubts][:3], remedy]
    )
