"""Finding a store's folder, and making a new one."""

import os
import reprlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from demoreel.dataset import disk, tables
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.checksums import UNREADABLE, VerifiedFile
from demoreel.dataset.hub.repos import SCHEME
from demoreel.dataset.hub.snapshots import open_snapshot, require_own, stored_file
from demoreel.dataset.log import Log
from demoreel.schemas.errors import DamageError, InputError, StoreError
from demoreel.schemas.spec import Spec

StorePath = str | os.PathLike[str]
_FOLDERS = ("log", "shards", "journal")


def resolve(path: StorePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A store is named by the path of its folder, not {reprlib.repr(path)}.")
    if os.fspath(path).startswith(SCHEME):
        raise InputError(f"{path} can only be read. Write to a folder, and `demoreel push` that.")
    if "://" in os.fspath(path):
        raise InputError(
            f"{path} is a URL. A store is a folder, or {SCHEME}datasets/USER/NAME on the Hub."
        )
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111  (keeps "~nobody")


def locate(path: StorePath) -> Path:
    """The folder of a store that is only to be read, and so may be on the Hub."""
    is_published = isinstance(path, str) and path.startswith(SCHEME)
    return open_snapshot(str(path)) if is_published else resolve(path)


def read_catalog(root: Path, version: int | None = None, *, checkpoints: bool = True) -> Catalog:
    """The catalog of an existing store. It always has a spec."""
    log = Log(root)
    try:
        if not log.exists():
            raise StoreError(f"{root} is not a demoreel store: {_what_is_there(root)}")
        catalog = log.read(version, checkpoints=checkpoints)
    except OSError as error:
        raise StoreError(f"Cannot read {root}: {error.strerror}. Check its permissions.") from error
    return catalog if catalog.spec else replace(catalog, spec=_spec_from_shards(root, catalog))


def is_store(root: Path) -> bool:
    with disk.writing(root):
        return Log(root).exists()


def require_room(root: Path) -> None:
    """A store goes in a new or empty folder. Any other folder that is no store is left alone."""
    with disk.writing(root):
        foreign = [name for name in disk.visible_names(root) if name not in _FOLDERS]
        foreign += [f"{f}/{name}" for f in _FOLDERS for name in disk.visible_names(root / f)[:1]]
    # A rival may be creating it too, so look for its log after looking for anything else.
    if (foreign or root.is_file()) and not is_store(root):
        holds = f"it holds {min(foreign)}" if foreign else "it is a file"
        raise StoreError(
            f"{root} is not a demoreel store, and {holds}. Give a new or empty folder."
        )


def create_if_absent(root: Path, spec: Spec) -> None:
    require_own(root)
    with disk.writing(root):
        if not is_store(root):
            require_room(root)
            new = [folder for folder in (root, *root.parents) if not folder.exists()]
            (root / "log").mkdir(parents=True, exist_ok=True)
            for folder in new:
                disk.sync_folder(folder.parent)
            Log(root).create(spec)
        for name in _FOLDERS:  # Git and some archives drop empty folders.
            disk.inside(root, name).mkdir(exist_ok=True)
        disk.sync_folder(root)


def _what_is_there(root: Path) -> str:
    if not root.exists():
        return "there is no such folder. Check the path, or make one with `demoreel collect`."
    if not root.is_dir():
        return "it is a file. Give the folder that holds log/ and shards/."
    names = sorted(disk.visible_names(root))
    for near in (root.parent, *(root / name for name in names[:100])):
        with suppress(OSError):
            if Log(near).exists():
                return f"did you mean {near}?"
    if any(name.lower().endswith(".npz") for name in names):
        return f"it holds .npz files. Convert them with `demoreel import {root} STORE`."
    return "it has no commit log. Give the folder that holds log/ and shards/."


def _spec_from_shards(root: Path, catalog: Catalog) -> Spec:
    """Every shard repeats the spec, so that damage to the first log entry costs no episode."""
    for index in range(len(catalog.table)):
        place = catalog.place(index)
        with suppress(*UNREADABLE):
            path = stored_file(root, f"shards/{place.shard}/{tables.EPISODES}")
            with VerifiedFile(path, place.files[tables.EPISODES]) as file:
                metadata = tables.from_parquet(file.readall()).schema.metadata
            return msgspec.json.decode(metadata[b"spec"], type=Spec)
    why = catalog.unreadable[0] if catalog.unreadable else "its first commit has no spec"
    raise DamageError(f"{root} cannot be opened ({why}). Restore that file from a copy.")
