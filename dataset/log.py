"""The commit log: numbered entries that alone say what a store holds."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from demoreel.dataset import disk
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.checkpoints import Checkpoints, newest_in
from demoreel.dataset.checksums import UNREADABLE, CorruptError, checksum, reason
from demoreel.dataset.storage import Root, storage_of
from demoreel.schemas.commit import FORMAT, Commit, Operation, Shard
from demoreel.schemas.errors import DamageError, InputError, StoreError
from demoreel.schemas.spec import Spec

CHECKPOINT_EVERY = 100
MOST_ENTRY_BYTES = 2**28
_MANY = 1000  # episodes

_ENTRY_NAME = re.compile(r"([0-9]{12})\.json")
_ENVELOPE = re.compile(rb'\{"checksum":"([0-9a-f]{8})","commit":(.*)\}', re.DOTALL)


class _Stamp(msgspec.Struct):
    """The part of a commit that every format will have."""

    format: int


class TakenError(StoreError):
    """gc took a shard for abandoned, before its writer came to commit it."""


def proposal(operation: Operation, summary: str | None = None, **parts: Any) -> Commit:
    """A commit that has no version or time yet."""
    return Commit(format=FORMAT, version=0, time=0, operation=operation, summary=summary, **parts)


def entry_name(version: int) -> str:
    return f"log/{version:012}.json"


def encode_entry(commit: Commit) -> bytes:
    return enveloped(msgspec.json.encode(commit))


def enveloped(body: bytes) -> bytes:
    return b'{"checksum":"%s","commit":%s}' % (checksum(body).encode(), body)


def how_to_mend(root: Root) -> str:
    return f"Restore that file from a copy, or run `demoreel repair {root}`."


def first_version_in(unreadable: Sequence[str]) -> int:
    """The earliest entry that a catalog's lines of damage name."""
    return min(int(found[1]) for found in map(_ENTRY_NAME.search, unreadable) if found)


def _is_due(version: int) -> bool:
    """A checkpoint's cost grows with the store, so they are spaced out as it grows."""
    return not version % (CHECKPOINT_EVERY * 2 ** (version // 10_000).bit_length())


def _versions_from(first: int, names: list[str]) -> list[int]:
    """In order. Names compare as their numbers do, so the many before `first` are never parsed."""
    lowest = f"{first:012}"
    matches = map(_ENTRY_NAME.fullmatch, [name for name in names if name > lowest])
    return sorted(int(match[1]) for match in matches if match)


class Log:
    def __init__(self, root: Root) -> None:
        self.root = root
        self._storage = storage_of(root)
        self.checkpoints = Checkpoints(self._storage)

    def exists(self) -> bool:
        # Listing a long log is slow, and is needed only if its first entry is lost.
        return self._has(1) or any(map(_ENTRY_NAME.fullmatch, self._names()))

    def read(self, version: int | None = None, *, checkpoints: bool = True) -> Catalog:
        """The catalog at a version, or at the latest."""
        since = self._storage.bookmark() if checkpoints else 0
        names = self._names(since)
        start = self.checkpoints.load(names, version) if checkpoints else Catalog()
        if start.version < since:  # The listing lacks some of what follows it.
            names = self._names()
            start = self.checkpoints.load(names, version)
        newest = newest_in(names)  # Its number was taken, even if that entry is lost.
        latest = max([newest, *_versions_from(newest, names)[-1:]])
        if version is None:
            version = latest
        elif not (isinstance(version, int) and 1 <= version <= latest):
            raise InputError(f"{self.root} has versions 1 to {latest}, not {version!r}.")
        listed = [v for v in _versions_from(start.version + 1, names) if v < version]
        present, gaps = self._present(start.version, [*listed, version])
        return self._applied(start, list(zip(present, self._read(present), strict=True)), gaps)

    def extent(self) -> tuple[list[int], int]:
        """The versions whose entries are there, and the latest that there has been."""
        names = self._names()
        present = _versions_from(1, names)
        return present, max([newest_in(names), *present[-1:]])

    def catch_up(self, catalog: Catalog) -> Catalog:
        """The latest catalog, at a cost that does not grow with the log."""
        found: list[tuple[int, Commit | Exception]] = []
        while self._has(first := catalog.version + len(found) + 1):
            ahead = range(first, first + min(4 + 2 * len(found), 256))
            for version, entry in zip(ahead, self._read(ahead), strict=True):
                if version > first and isinstance(entry, FileNotFoundError):
                    break
                found.append((version, entry))
        return self._applied(catalog, found, [])

    def entries(self, versions: Sequence[int]) -> Iterator[Commit | DamageError]:
        for version, entry in zip(versions, self._read(versions), strict=True):
            if isinstance(entry, Commit):
                yield entry
            else:
                yield DamageError(
                    f"The log of {self.root} is damaged ({entry_name(version)}: {reason(entry)}). "
                    f"{how_to_mend(self.root)}"
                )

    def commits(self, versions: Sequence[int]) -> Iterator[Commit]:
        for entry in self.entries(versions):
            if isinstance(entry, DamageError):
                raise entry
            yield entry

    def commit(self, version: int) -> Commit:
        return next(self.commits([version]))

    def parse(self, version: int, data: bytes) -> Commit:
        envelope = _ENVELOPE.fullmatch(data)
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
            if any(shard.id in catalog.removed for shard in (*proposed.add, *proposed.repack)):
                raise TakenError(
                    f"This work on {self.root} took so long that gc has deleted its new shards as "
                    "abandoned. It changed nothing more. Run it again, and gc only after that."
                )
            if commit := self._put(proposed, catalog.version + 1):
                return self._settled(catalog.after([commit]), commit), commit

    def require_sound(self, catalog: Catalog) -> None:
        """An edit states whole facts, so one made without a lost entry would outlive its repair."""
        if catalog.unreadable:
            raise DamageError(
                f"The log of {self.root} is damaged ({catalog.unreadable[0]}), so nothing was "
                f"changed. {how_to_mend(self.root)}"
            )

    def _put(self, proposed: Commit, version: int) -> Commit | None:
        commit = msgspec.structs.replace(proposed, version=version, time=time.time())
        if len(entry := encode_entry(commit)) > MOST_ENTRY_BYTES:
            raise InputError(
                f"That change would take {len(entry):,} bytes in the log, and the limit for one is "
                f"{MOST_ENTRY_BYTES:,}. Make it to fewer episodes at a time."
            )
        return commit if self._storage.put_if_absent(entry_name(version), entry) else None

    def _settled(self, catalog: Catalog, commit: Commit) -> Catalog:
        is_large = len(commit.edits) > _MANY  # Every reader would have to apply them again.
        if is_large or _is_due(commit.version):
            catalog = replace(catalog, table=catalog.table.combine_chunks())
            if is_large or len(catalog.table) <= _MANY:
                self.checkpoints.save(catalog)
            else:  # The next commit should not wait.
                self.checkpoints.begin_saving(catalog)
        return catalog

    def _names(self, since: int = 0) -> list[str]:
        return self._storage.names("log", f"{since:012}" if since else "")

    def _has(self, version: int) -> bool:
        return self._storage.exists(entry_name(version))

    def _present(self, reached: int, listed: list[int]) -> tuple[list[int], list[str]]:
        """The versions to read after `reached`, and a line for each gap among them."""
        present, gaps = [], []
        for version in listed:
            # A listing made while others commit can lack an entry that is there.
            while reached < version:
                reached += 1
                if reached < version and not self._has(reached):
                    span = "" if reached == version - 1 else f" to {entry_name(version - 1)}"
                    gaps.append(f"{entry_name(reached)}{span}: missing")
                    reached = version
                present.append(reached)
        return present, gaps

    def _applied(
        self, catalog: Catalog, found: list[tuple[int, Commit | Exception]], gaps: list[str]
    ) -> Catalog:
        """An entry that cannot be read costs only what it did."""
        if not found:
            return catalog
        commits = [entry for _, entry in found if isinstance(entry, Commit)]
        damage = [f"{entry_name(v)}: {reason(e)}" for v, e in found if isinstance(e, Exception)]
        unreadable = (*catalog.unreadable, *sorted(gaps + damage))
        return replace(catalog.after(commits), version=found[-1][0], unreadable=unreadable)

    def _read(self, versions: Sequence[int]) -> Iterator[Commit | Exception]:
        """Each entry, or what is wrong with it."""
        contents = self._storage.read_all(map(entry_name, versions), MOST_ENTRY_BYTES)
        for version, content in zip(versions, contents, strict=True):
            if isinstance(content, OSError) and disk.is_refusal(content):
                raise disk.read_failure(self.root, content)
            try:
                yield self.parse(version, content) if isinstance(content, bytes) else content
            except UNREADABLE as error:
                yield error
