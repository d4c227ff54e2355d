"""The files of a source. Nothing outside its folder is ever opened."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from io import FileIO
from pathlib import Path
from typing import Any

from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import UNREADABLE, reason
from demoreel.dataset.storage.disk import LFS_POINTER
from demoreel.schemas.errors import InputError

_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".incomplete", ".filepart")
_IN_CACHE = re.compile(r"(.*/datasets--[^/]+)/snapshots/")
_BESIDE_UNFINISHED = ".aria2"  # aria2 gives a file its final name before the file is complete.


class SourceFolder:
    """A source's files. `paths` lists partial downloads too, under their final names."""

    def __init__(self, root: Path, *, deep: bool = True) -> None:
        self.root = root
        self.unlisted: list[str] = []  # A line for each folder that could not be looked into.
        self.doubts: list[
            str
        ] = []  # Why a file that looked like a recording was not taken for one.
        found = list(self._walk(deep))
        self._whole = {_folded(path): path for path in found if not _is_unfinished(path)}
        self._partial = {_folded(p.with_suffix("")): p for p in found if _is_unfinished(p)}
        self.paths = sorted({p.with_suffix("") if _is_unfinished(p) else p for p in found})

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in self.paths:
            found.setdefault(path.name.lower(), []).append(path)
        return found

    def label(self, path: Path) -> str:
        return self.root.name if path == self.root else os.path.relpath(path, self.root)

    def has(self, path: Path) -> bool:
        return _folded(path) in self._whole or _folded(path) in self._partial

    def spelt(self, path: Path) -> Path:
        """Return the path as it is spelt on disk, which may be in another case."""
        return self._whole.get(_folded(path), path)

    def named(self, name: str) -> list[Path]:
        return self._by_name.get(name.lower(), [])

    def below(self, parent: Path, *suffixes: str) -> list[Path]:
        start = _folded(parent).rstrip(os.sep) + os.sep
        return [
            p for p in self.paths if p.suffix.lower() in suffixes and _folded(p).startswith(start)
        ]

    def open(self, path: Path) -> FileIO:
        """Open a file, or raise an error that says what is there in its place."""
        name, real = self.label(path), self._located(path)
        with reading(name, "Put that right"):
            file = disk.open_regular(real)
        start = file.read(len(LFS_POINTER))
        if start and start != LFS_POINTER:
            file.seek(0)
            return file
        file.close()
        raise InputError(
            f"{name} is a Git LFS pointer. Run `git lfs pull`"
            if start
            else f"{name} is empty. Copy it again"
        )

    def _located(self, path: Path) -> Path:
        name, key = self.label(path), _folded(path)
        if not os.path.lexists(path):
            path = self.spelt(path)
        if not self._holds(path):
            raise InputError(f"{name} leads out of the folder. Copy the file in")
        partial = self._partial.get(key)
        if partial and (not path.exists() or partial.suffix == _BESIDE_UNFINISHED):
            raise InputError(f"{name} is a partial download ({partial.name}). Finish it")
        if not path.exists():
            raise InputError(f"{name} is missing")
        return path

    def _holds(self, path: Path) -> bool:
        """Say whether a path stays inside the source, once links are followed.

        In Hugging Face's cache, files link to their repository's blobs, which may link to shared
        blobs.
        """
        real = Path(os.path.realpath(path))
        if real.is_relative_to(self.root):
            return True
        repository = _IN_CACHE.match(self.root.as_posix() + "/")
        if not (repository and path.is_symlink()):
            return False
        own, first = Path(repository[1]), Path(os.path.normpath(path.parent / path.readlink()))
        is_shared = first.parent == own / "blobs" and real.parents[1:2] == (own.parent / "blobs",)
        return is_shared or real.is_relative_to(own)

    def _walk(self, deep: bool) -> Iterator[Path]:
        def refused(error: OSError) -> None:
            self.unlisted.append(f"{self.label(Path(error.filename))}: {reason(error)}.")

        for parent, folders, names in os.walk(self.root, onerror=refused):
            folders[:] = [name for name in folders if deep and not is_litter(name)]
            for path in (Path(parent, name) for name in folders):
                if not self._holds(path):
                    self.unlisted.append(f"{self.label(path)}: it leads out of the folder.")
            yield from (Path(parent, name) for name in names if not is_litter(name))


@contextmanager
def reading(name: str, remedy: str = "Copy it again", *also: type[Exception]) -> Iterator[None]:
    """Turn a library's failure into an InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except (*UNREADABLE, *also) as error:
        raise InputError(f"{name} cannot be read ({reason(error).strip()}). {remedy}") from error


def by_number(name: object) -> list[Any]:
    """Make a sort key under which demo_10 comes after demo_9."""
    parts = re.split("([0-9]{1,18})", str(name))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def cut_short(name: str) -> InputError:
    return InputError(f"{name} is cut short. Copy it again")


def is_litter(name: str) -> bool:
    return name.startswith((".", "__MACOSX")) and name != ".zarray"


def _is_unfinished(path: Path) -> bool:
    return path.suffix.lower() in (*_UNFINISHED, _BESIDE_UNFINISHED)


def _folded(path: Path) -> str:
    """Normalise a path's case and accents, which copying between systems can change."""
    return unicodedata.normalize("NFC", str(path)).lower()
