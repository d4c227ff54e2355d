"""Saved catalogs, which spare a reader the entries before them. They only save time."""

import re
import threading
from contextlib import suppress

from demoreel.dataset import disk
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.checksums import UNREADABLE, checksum
from demoreel.dataset.storage import Storage
from demoreel.schemas.commit import FORMAT
from demoreel.schemas.errors import StoreError

_FORMATS = "|".join(map(str, range(1, FORMAT + 1)))  # A later one's checkpoint is passed over.
_NAME = re.compile(rf"([0-9]{{12}})\.v(?:{_FORMATS})\.([0-9a-f]{{8}})\.parquet")


def checkpoint_of(catalog: Catalog) -> tuple[str, bytes]:
    data = catalog.to_checkpoint()
    return f"log/{catalog.version:012}.v{FORMAT}.{checksum(data)}.parquet", data


def newest_in(names: list[str]) -> int:
    """The version of the newest checkpoint among the log's names, or 0."""
    return next((int(match[1]) for match in _among(names)), 0)


class Checkpoints:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._saving: threading.Thread | None = None

    def load(self, names: list[str], version: int | None) -> Catalog:
        """The newest that can be read, up to `version`. With none, an empty catalog."""
        for match in _among(names):
            is_early = not isinstance(version, int) or int(match[1]) <= version
            if is_early and (catalog := self._read(match)):
                return catalog
        return Catalog()

    def damaged(self) -> list[str]:
        bad = [f"log/{m[0]}" for m in _among(self._storage.names("log")) if not self._read(m)]
        return list(filter(self._storage.exists, bad))  # Or it was just replaced.

    def save(self, catalog: Catalog) -> None:
        """In place of the last one. A commit stands without it, so this never fails."""
        if catalog.unreadable:  # It would hide the damage, and outlive the repair.
            return
        storage = self._storage
        with suppress(OSError, StoreError):
            name, data = checkpoint_of(catalog)
            storage.put_if_absent(name, data)
            since = storage.bookmark()
            storage.set_bookmark(catalog.version)
            for older in _among(storage.names("log", f"{since:012}")):
                if f"log/{older[0]}" < name:
                    storage.delete(f"log/{older[0]}")

    def begin_saving(self, catalog: Catalog) -> None:
        self.wait()
        with suppress(RuntimeError):  # Python is exiting.
            saving = threading.Thread(target=self.save, args=(catalog,), name="demoreel")
            saving.start()
            self._saving = saving

    def wait(self) -> None:
        """For one that is being saved."""
        if self._saving:
            self._saving.join()

    def _read(self, name: re.Match[str]) -> Catalog | None:
        try:
            data = self._storage.read(f"log/{name[0]}")
            return (
                Catalog.from_checkpoint(int(name[1]), data) if checksum(data) == name[2] else None
            )
        except UNREADABLE as error:
            if isinstance(error, OSError) and disk.is_refusal(error):
                raise disk.read_failure(self._storage.root, error) from error
            return None


def _among(names: list[str]) -> list[re.Match[str]]:
    """The newest first."""
    likely = sorted([name for name in names if ".parquet" in name], reverse=True)
    return list(filter(None, map(_NAME.fullmatch, likely)))
