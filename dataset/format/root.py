"""Finds a store from its path, and creates a new store."""

import os
import reprlib
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from demoreel.dataset.format import tables
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import Log, how_to_mend
from demoreel.dataset.storage import Root, disk, storage_of
from demoreel.dataset.storage.checksums import UNREADABLE, VerifiedFile
from demoreel.dataset.storage.folder import FOLDERS
from demoreel.dataset.storage.hub import repos
from demoreel.dataset.storage.hub.snapshot import Snapshot, open_snapshot
from demoreel.dataset.storage.s3 import urls
from demoreel.schemas.errors import DamageError, InputError, StoreError
from demoreel.schemas.formats import looks_importable
from demoreel.schemas.places import EPISODES
from demoreel.schemas.spec import Spec

StorePath = str | os.PathLike[str]


def resolve(path: StorePath) -> Root:
    """Return the canonical path or URL of a store that may be written."""
    text = _text_of(path)
    if text[: len(urls.SCHEME)].lower() == urls.SCHEME:
        return urls.Url.parse(text)
    if text.startswith(repos.SCHEME):
        raise InputError(f"{path} can only be read. Write to a folder, and `demoreel push` that.")
    if "://" in text:
        raise InputError(
            f"{path} is a URL. A store is a folder, {urls.SCHEME}BUCKET/PREFIX, or "
            f"{repos.SCHEME}datasets/USER/NAME on the Hub."
        )
    return resolve_folder(path)


def resolve_folder(path: StorePath) -> Path:
    """Return the canonical path of a local folder. A URL is refused."""
    if "://" in (text := _text_of(path)):
        raise InputError(f"{path} is a URL, and only a store can be one. Give a folder.")
    if text.startswith("s3:/"):
        raise InputError(f"{path} looks like a URL that has been through Path. Give it as a str.")
    return Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111  (keeps "~nobody")


def results_folder(folder: StorePath | None, root: Root, purpose: str) -> Path:
    """Return the folder for a run's results. The default is STORE-PURPOSE, beside the store."""
    beside = root if isinstance(root, Path) else Path(root.name)
    if isinstance(storage := storage_of(root), Snapshot):  # Its folder is in the Hub's cache.
        beside = Path(storage.repo.rpartition("/")[2])
    place = resolve_folder(folder or beside.with_name(f"{beside.name}-{purpose}"))
    if place.is_relative_to(root):
        raise InputError(f"The run's folder cannot be in the store. Give another than {place}.")
    return place


def locate(path: StorePath) -> Root:
    """Find a store that is only to be read, and so may be on the Hub."""
    is_published = isinstance(path, str) and path.startswith(repos.SCHEME)
    return open_snapshot(str(path)) if is_published else resolve(path)


def read_catalog(root: Root, version: int | None = None, *, checkpoints: bool = True) -> Catalog:
    """Read the catalog of an existing store. The result always has a spec."""
    log = Log(root)
    try:
        if not log.exists():
            raise StoreError(f"{root} is not a demoreel store: {_what_is_there(root)}")
        catalog = log.read(version, checkpoints=checkpoints)
    except OSError as error:
        raise disk.read_failure(root, error) from error
    return catalog if catalog.spec else replace(catalog, spec=_spec_from_shards(root, catalog))


def is_store(root: Root) -> bool:
    with disk.writing(root):
        return Log(root).exists()


def require_room(root: Root) -> None:
    """Refuse to create a store in a folder that holds anything else."""
    names = storage_of(root).names
    with disk.writing(root):
        foreign = [name for name in names("") if name not in FOLDERS]
        foreign += [f"{folder}/{name}" for folder in FOLDERS for name in names(folder)[:1]]
    # Another writer may be creating the store too, so look for its log last.
    if (foreign or (isinstance(root, Path) and root.is_file())) and not is_store(root):
        holds = f"it holds {min(foreign)}" if foreign else "it is a file"
        raise StoreError(
            f"{root} is not a demoreel store, and {holds}. Give a new or empty folder."
        )


def create_if_absent(root: Root, spec: Spec) -> None:
    with disk.writing(root):
        if is_new := not is_store(root):
            require_room(root)
        storage_of(root).prepare()
        if is_new:
            Log(root).create(spec)


def _text_of(path: StorePath) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A store is named by the path of its folder, not {reprlib.repr(path)}.")
    return os.fspath(path)


def _what_is_there(root: Root) -> str:
    storage = storage_of(root)
    if isinstance(root, Path) and not (root / "shards").exists() and looks_importable(root):
        command = f"demoreel import {shlex.quote(str(root))} STORE"
        return f"it holds another tool's data. Make a store of it with `{command}`."
    if isinstance(root, Path) and root.is_file():
        return "it is a file. Give the folder that holds log/ and shards/."
    if not storage.is_folder(""):
        return "there is no such folder. Check the path, or make one with `demoreel collect`."
    names = sorted(storage.names(""))
    for near in _near(root, names):
        with suppress(OSError, InputError, StoreError):
            if Log(resolve(near)).exists():
                return f"did you mean {near}?"
    if "shards" in names and storage.names("shards"):
        return (
            f"it has shards but no log. Restore log/ from a copy, or run `demoreel repair {root}`."
        )
    return "it has no commit log. Give the folder that holds log/ and shards/."


def _near(root: Root, names: list[str]) -> list[StorePath]:
    if isinstance(root, Path):
        return [root.parent, *(root / name for name in names[:100])]
    parents = [root.rpartition("/")[0]] if root.key("") else []
    return [*parents, *(f"{root}/{name}" for name in names[:10])]


def _spec_from_shards(root: Root, catalog: Catalog) -> Spec:
    """Read the spec from a shard. Each repeats it, in case the first log entry is damaged."""
    for index in range(len(catalog.table)):
        place = catalog.place(index)
        with suppress(*UNREADABLE):
            name, listed = f"shards/{place.shard}/{EPISODES}", place.files[EPISODES]
            with VerifiedFile(storage_of(root).open(name, listed), listed) as file:
                metadata = tables.from_parquet(file.readall()).schema.metadata
            return msgspec.json.decode(metadata[b"spec"], type=Spec)
    why = catalog.unreadable[0] if catalog.unreadable else "its first commit has no spec"
    raise DamageError(f"{root} cannot be opened ({why}). {how_to_mend(root)}")
