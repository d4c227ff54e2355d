"""Which format a folder holds."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from demoreel.dataset.format.root import is_store
from demoreel.dataset.formats.exporting.contents import MANIFEST
from demoreel.dataset.formats.hf import reader as hf
from demoreel.dataset.formats.importing.files.folder import Folder
from demoreel.dataset.formats.importing.request import Recording, Request
from demoreel.dataset.formats.lerobot import reader as lerobot
from demoreel.dataset.formats.minari import reader as minari
from demoreel.dataset.formats.minecraft import gym, minestudio, minestudio_lmdb, vpt
from demoreel.schemas.errors import InputError, choices, some_of


class _Reader(Protocol):
    """A format's module."""

    def find(self, folder: Folder, /) -> list[Path]: ...

    def recordings(self, path: Path, request: Request, /) -> list[Recording]: ...


class _Format(NamedTuple):
    module: _Reader
    options: tuple[str, ...] = ()


_OF_VIDEO = ("size", "no_video", "played_by")
# Datasets come first, since what lies in their folders is theirs.
FORMATS = {
    "lerobot": _Format(lerobot, _OF_VIDEO),
    "minari": _Format(minari, ("played_by",)),
    "minestudio-lmdb": _Format(minestudio_lmdb, _OF_VIDEO),
    "hf": _Format(hf),
    "minestudio": _Format(minestudio, _OF_VIDEO),
    "minecraft-gym": _Format(gym),
    "vpt": _Format(vpt, _OF_VIDEO),
}
# A path in a dataset that people give in its place, and how many levels down it lies.
_ENTRANCES = {"info.json": 2, "metadata.json": 1, "main_data.hdf5": 1, MANIFEST: 1}
_HALF = re.compile(r"(_action|_info)?\.\w+$", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    name: str
    folder: Folder
    paths: list[Path]  # Of recordings or of datasets.

    def require_options(self, **given: Any) -> None:
        for option, value in given.items():
            if value and option not in FORMATS[self.name].options:
                takers = [name for name, format in FORMATS.items() if option in format.options]
                raise InputError(
                    f"--{option.replace('_', '-')} is for {', '.join(takers)}, and this source is "
                    f"{self.name}. Leave it out."
                )

    def recordings(self, request: Request) -> list[Recording]:
        found: list[Recording] = []
        if self.name in ("lerobot", "minari") and self.folder.named(MANIFEST):
            request.note(
                "demoreel exported this. Only an `hf` export comes back with its label masks, ids "
                "and tags."
            )
        for path in self.paths:
            with request.skipping(self.folder.label(path)):
                found += FORMATS[self.name].module.recordings(path, request)
        return found


def detect(source: Path, format: str | None) -> Found:
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {choices(format, FORMATS)}")
    folder = _folder_of(source)
    found: dict[str, list[Path]] = {}
    datasets: set[Path] = set()
    for name, (module, _) in FORMATS.items():
        if paths := [p for p in module.find(folder) if datasets.isdisjoint((p, *p.parents))]:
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
    return Found(name, folder, found[name])


def _folder_of(source: Path) -> Folder:
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the path.")
    if source.is_dir():
        return Folder(source)
    if levels := _ENTRANCES.get(source.name.lower()):
        return Folder(source.parents[min(levels, len(source.parents)) - 1])
    folder, stem = Folder(source.parent, deep=False), _HALF.sub("", source.name).lower()
    folder.paths = [path for path in folder.paths if _HALF.sub("", path.name).lower() == stem]
    return folder


def _nothing_in(source: Path, folder: Folder, format: str | None, others: list[str]) -> str:
    if others:
        return f"There are no {format} recordings in {source}, which holds {' and '.join(others)}."
    if source.is_dir() and is_store(source):
        return f"{source} is a store already. Use `demoreel merge` or `demoreel convert`."
    if source.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z") and source.is_file():
        return f"{source} is an archive. Unpack it, and give the folder."
    remedy = (
        f"Give the folder of a whole dataset or of recordings, in one of: {', '.join(FORMATS)}."
    )
    return " ".join([f"There are no recordings in {source}.", *folder.unlisted[:3], remedy])
