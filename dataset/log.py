"""The commit log: numbered entries that alone say what a store holds."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from demoreel.dataset import disk
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.checksums import UNREADABLE, CorruptError, checksum, reason
from demoreel.dataset.hub.snapshots import require_own, snapshot_at, stored_file
from demoreel.schemas.commit import FORMAT, Commit, Operation, Shard
from demoreel.schemas.errors import DamageError, InputError, StoreError
from demoreel.schemas.spec import Spec

CHECKPOINT_EVERY = 100
_MANY = 1000  # episodes

_ENTRY_NAME = re.compile(r"([0-9]{12})\.json")
_CHECKPOINT_NAME = re.compile(rf"([0-9]{{12}})\.v{FORMAT}\.([0-9a-f]{{8}})\.parquet")
_ENVELOPE = re.compile(rb'\{"checksum":"([0-9a-f]{8})","commit":(.*)\}', re.DOTALL)


class _Stamp(msgspec.Struct):
    """The part of a commit that every format will have."""

    format: int


def proposal(operation: Operation, summary: str | None = None, **parts: Any) -> Commit:
    """A commit that has no version or time yet."""
    return Commit(format=FORMAT, version=0, time=0, operation=operation, summary=summary, **parts)


def entry_name(version: int) -> str:
    return f"log/{version:012}.json"


def encode_entry(commit: Commit) -> bytes:
    body = msgspec.json.encode(commit)
    return b'{"checksum":"%s","commit":%s}' % (checksum(body).encode(), body)


def checkpoint_of(catalog: Catalog) -> tuple[str, bytes]:
    data = catalog.to_checkpoint()
    return f"log/{catalog.version:012}.v{FORMAT}.{checksum(data)}.parquet", data


def _is_due(version: int) -> bool:
    """A checkpoint's cost grows with the store, so they are spaced out as it grows."""
    return not version % (CHECKPOINT_EVERY * 2 ** (version // 10_000).bit_length())


def _versions_from(first: int, names: list[str]) -> list[int]:
    """In order. Names compare as their numbers do, so the many before `first` are never parsed."""
    lowest = f"{first:012}"
    matches = map(_ENTRY_NAME.fullmatch, [name for name in names if name > lowest])
    return sorted(int(match[1]) for match in matches if match)


def _checkpoints(names: list[str]) -> list[re.Match[str]]:
    """The newest first."""
    likely = sorted([name for name in names if ".parquet" in name], reverse=True)
    return list(filter(None, map(_CHECKPOINT_NAME.fullmatch, likely)))


class Log:
    def __init__(self, root: Path) -> None:
        self.root = root

    def exists(self) -> bool:
        # Listing a long log is slow, and is needed only if its first entry is lost.
        return self._has(1) or any(map(_ENTRY_NAME.fullmatch, self._names()))

    def read(self, version: int | None = None, *, checkpoints: bool = True) -> Catalog:
        """The catalog at a version, or at the latest."""
        names = self._names()
        saved = _checkpoints(names)
        newest = int(saved[0][1]) if saved else 0
        latest = (_versions_from(newest, names) or _versions_from(0, names))[-1]
        if version is None:
            version = latest
        elif not (isinstance(version, int) and 1 <= version <= latest):
            raise InputError(f"{self.root} has versions 1 to {latest}, not {version!r}.")
        start = self._load_checkpoint(saved, version) if checkpoints else Catalog()
        between = [v for v in _versions_from(start.version + 1, names) if v < version]
        return self._advance(start, between, version)

    def catch_up(self, catalog: Catalog) -> Catalog:
        """The latest catalog, at a cost that does not grow with the log."""
        latest = catalog.version
        while self._has(latest + 1):
            latest += 1
        return self._advance(catalog, list(range(catalog.version + 1, latest)), latest)

    def commit(self, version: int) -> Commit:
        try:
            return self._read_entry(version)
        except UNREADABLE as error:
            raise DamageError(
                f"The log of {self.root} is damaged ({entry_name(version)}: {reason(error)}). "
                "Restore that file from a copy."
            ) from error

    def create(self, spec: Spec) -> None:
        """Write the first entry, unless a rival just has."""
        self._put(proposal("create", spec=spec), 1)

    def append(self, catalog: Catalog, operation: Operation, shard: Shard) -> Catalog:
        """Commit a shard, unless one of its episodes is there already. Gives the latest catalog."""

        def plan(latest: Catalog) -> Commit | None:
            is_new = not len(latest.rows_of([record.id for record in shard.episodes]))
            return proposal(operation, add=(shard,)) if is_new else None

        return self.transact(catalog, plan)[0]

    def transact(
        self, catalog: Catalog, plan: Callable[[Catalog], Commit | None]
    ) -> tuple[Catalog, Commit | None]:
        """Commit what `plan` makes of the latest catalog, and plan again if a rival comes first."""
        proposed, planned_at = None, 0
        while True:
            catalog = self.catch_up(catalog)
            # New episodes spoil no edit, and a large edit would never outrun a busy recorder.
            if proposed is None or proposed.add or catalog.last_edited > planned_at:
                proposed, planned_at = plan(catalog), catalog.version
            if proposed is None:
                return catalog, None
            if not proposed.add:
                self.require_sound(catalog)
            if commit := self._put(proposed, catalog.version + 1):
                return self._settled(catalog.after([commit]), commit), commit

    def require_sound(self, catalog: Catalog) -> None:
        """An edit states whole facts, so one made without a lost entry would outlive its repair."""
        if catalog.unreadable:
            raise DamageError(
                f"The log of {self.root} is damaged ({catalog.unreadable[0]}), so nothing was "
                "changed. Restore that file from a copy, or go on in a copy of what still reads: "
                f"demoreel merge NEW {self.root}"
            )

    def damaged_checkpoints(self) -> list[str]:
        found = _checkpoints(self._names())
        bad = [f"log/{match[0]}" for match in found if not self._read_checkpoint(match)]
        return [name for name in bad if (self.root / name).exists()]  # Or it was just replaced.

    def _put(self, proposed: Commit, version: int) -> Commit | None:
        require_own(self.root)
        commit = msgspec.structs.replace(proposed, version=version, time=time.time())
        path = disk.inside(self.root, entry_name(version))
        return commit if disk.put_if_absent(path, encode_entry(commit)) else None

    def _names(self) -> list[str]:
        return disk.all_names(self.root / "log")

    def _has(self, version: int) -> bool:
        path = self.root / entry_name(version)
        return path.exists() or path.is_symlink()

    def _advance(self, catalog: Catalog, between: list[int], last: int) -> Catalog:
        """Apply the entries up to `last`. One that cannot be read costs only what it did."""
        if snapshot := snapshot_at(self.root):
            snapshot.fetch_all(map(entry_name, range(catalog.version + 1, last + 1)))
        commits, unreadable, reached = [], list(catalog.unreadable), catalog.version
        for version in [*between, last] if last > reached else []:
            # A listing made while others commit can lack an entry that is there.
            while reached < version:
                reached += 1
                if reached < version and not self._has(reached):
                    span = "" if reached == version - 1 else f" to {entry_name(version - 1)}"
                    unreadable.append(f"{entry_name(reached)}{span}: missing")
                    reached = version
                try:
                    commits.append(self._read_entry(reached))
                except UNREADABLE as error:
                    unreadable.append(f"{entry_name(reached)}: {reason(error)}")
        return replace(catalog.after(commits), version=last, unreadable=tuple(unreadable))

    def _read_entry(self, version: int) -> Commit:
        envelope = _ENVELOPE.fullmatch(self._read(entry_name(version)))
        if not envelope or envelope[1].decode() != checksum(envelope[2]):
            raise CorruptError("it fails its checksum")
        found = msgspec.json.decode(envelope[2], type=_Stamp).format
        if found > FORMAT:
            raise StoreError(
                f"{self.root} uses store format {found}, and this demoreel reads up to format "
                f"{FORMAT}. Upgrade demoreel to open it."
            )
        commit = msgspec.json.decode(envelope[2], type=Commit)
        if commit.version != version:
            raise CorruptError(f"it holds version {commit.version}")
        return commit

    def _read(self, name: str) -> bytes:
        with disk.open_regular(stored_file(self.root, name)) as file:
            return file.readall()

    def _load_checkpoint(self, saved: list[re.Match[str]], version: int) -> Catalog:
        for match in saved:
            if int(match[1]) <= version and (catalog := self._read_checkpoint(match)):
                return catalog
        return Catalog()

    def _read_checkpoint(self, name: re.Match[str]) -> Catalog | None:
        # A checkpoint only saves time, so the entries stand in for one that cannot be read.
        with suppress(*UNREADABLE):
            data = self._read(f"log/{name[0]}")
            if checksum(data) == name[2]:
                return Catalog.from_checkpoint(int(name[1]), data)
        return None

    def _settled(self, catalog: Catalog, commit: Commit) -> Catalog:
        if len(commit.edits) > _MANY:  # Every reader would have to apply them again.
            return self._save_checkpoint(catalog)
        if not _is_due(commit.version):
            return catalog
        if commit.edits and len(catalog.table) > _MANY:  # A person is waiting.
            threading.Thread(target=self._save_checkpoint, args=(catalog,), name="demoreel").start()
            return catalog
        return self._save_checkpoint(catalog)

    def _save_checkpoint(self, catalog: Catalog) -> Catalog:
        catalog = replace(catalog, table=catalog.table.combine_chunks())
        if catalog.unreadable:  # It would hide the damage, and outlive the repair.
            return catalog
        with suppress(OSError):  # The commit stands without it.
            name, data = checkpoint_of(catalog)
            disk.put_if_absent(self.root / name, data)
            for older in _checkpoints(self._names()):
                if f"log/{older[0]}" < name:
                    (self.root / "log" / older[0]).unlink()
        return catalog
