"""The part of an export's manifest that lists its files and identifies its store."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec

from demoreel.dataset.format.log import entry_name
from demoreel.dataset.storage import Root, storage_of

MANIFEST = "demoreel.json"
CARD = "README.md"  # People edit the card, so the manifest has no checksum for it.


class Contents(msgspec.Struct, frozen=True):
    format: str
    name: str  # The folder's name, which the card's example uses.
    source: str  # A hash that is the same for every export of one store.
    files: dict[str, str]  # SHA-256, by path.
    # Whether curators' notes were asked for. Exports of the first release lack this field, and
    # always had the notes.
    notes: bool | None = None


def list_contents(folder: Path, name: str, store: Root) -> None:
    """Add the files and their checksums to the manifest, once everything else is written."""
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    (first_entry,) = storage_of(store).read_all([entry_name(1)])
    source = hashlib.sha256(first_entry).hexdigest() if isinstance(first_entry, bytes) else ""
    manifest: dict[str, Any] = msgspec.json.decode(files.pop(MANIFEST).read_bytes())
    manifest |= {"name": name, "source": source}
    manifest["files"] = {key: sha256_of(path) for key, path in files.items() if key != CARD}
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def read_contents(manifest: Path) -> Contents:
    return msgspec.json.decode(manifest.read_bytes().decode("utf-8-sig"), type=Contents)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
