"""A checkpoint is a saved catalog. It only saves a reader from reading the earlier log entries."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.storage import Storage, disk
from demoreel.dataset.storage.checksums import UNREADABLE, checksum, reason
from demoreel.schemas.commit import FORMAT
from demoreel.schemas.errors import StoreError

_FORMATS = "|".join(map(str, range(1, FORMAT + 1)))  # The checkpoint of a later format is skipped.
_NAME = re.compile(rf"([0-9]{{12}})\.v(?:{_FORMATS})\.([0-9a-f]{{8}})\.parquet")


def checkpoint_of(catalog: Catalog) -> tuple[str, bytes]:
    data = catalog.to_checkpoint()
    return f"log/{catalog.version:012}.v{FORMAT}.{checksum(data)}.parquet", data


def newest_in(names: list[str]) -> int:
    """Return the version of the newest checkpoint among the log's file names, or 0."""
    return next((int(match[1]) for match in _among(names)), 0)


class Checkpoints:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._saving: threading.Thread | None = None

    def load(self, names: list[str], version: int | None) -> Catalog:
        """Load the newest readable checkpoint up to `version`, or else return an empty catalog."""
        for match in _among(names):
            is_early = not isinstance(version, int) or int(match[1]) <= version
            if is_early and isinstance(catalog := self._read(match), Catalog):
                return catalog
        return Catalog()

    def unsound(self, by_log: Callable[[int], Catalog]) -> dict[str, str]:
        """Map each bad checkpoint to its fault. `by_log` builds a version from entries alone."""
        found = {}
        for match in _among(self._storage.names("log")):
            saved = self._read(match)
            if not isinstance(saved, Catalog):
                found[f"log/{match[0]}"] = saved
            elif not ((told := by_log(saved.version)).unreadable or _are_alike(saved, told)):
                found[f"log/{match[0]}"] = "it contradicts the log's entries"
        # A checkpoint that is no longer there has just been replaced.
        return {name: why for name, why in found.items() if self._storage.exists(name)}

    def save(self, catalog: Catalog) -> None:
        """Replace the last checkpoint. A commit does not need it, so failures are ignored."""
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
        """Wait for the checkpoint that is being saved, if there is any."""
        if self._saving:
            self._saving.join()

    def _read(self, name: re.Match[str]) -> Catalog | str:
        """Return a checkpoint's catalog, or the reason why it cannot be read."""
        try:
            data = self._storage.read(f"log/{name[0]}")
            if checksum(data) != name[2]:
                return "it fails its checksum"
            return Catalog.from_checkpoint(int(name[1]), data)
        except UNREADABLE as error:
            if isinstance(error, OSError) and disk.is_refusal(error):
                raise disk.read_failure(self._storage.root, error) from error
            return reason(error)


def _are_alike(saved: Catalog, told: Catalog) -> bool:
    """Compare two catalogs. JSON is compared parsed, since releases may write it differently."""
    if (saved.spec, saved.removed, len(saved.table)) != (told.spec, told.removed, len(told.table)):
        return False
    return saved.table.equals(told.table) or (
        saved.table["dropped"].equals(told.table["dropped"])
        and all(saved.episode(row) == told.episode(row) for row in range(len(told.table)))
    )


def _among(names: list[str]) -> list[re.Match[str]]:
    """Pick the checkpoints from a list of file names, with the newest first."""
    likely = sorted([name for name in names if ".parquet" in name], reverse=True)
    return list(filter(None, map(_NAME.fullmatch, likely)))
