"""The commit log. Its numbered entries alone say what a store holds."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from demoreel.dataset.format.catalog import Catalog, layer_shards
from demoreel.dataset.format.checkpoints import Checkpoints, newest_in
from demoreel.dataset.storage import Root, disk, storage_of
from demoreel.dataset.storage.checksums import UNREADABLE, CorruptError, checksum, reason
from demoreel.schemas.commit import FORMAT, Commit, Operation, Shard
from demoreel.schemas.errors import DamageError, InputError, StoreError
from demoreel.schemas.spec import Spec

CHECKPOINT_EVERY = 100
MOST_ENTRY_BYTES = 2**28
_MANY = 1000  # episodes
_HEAD_BYTES = 21  # An entry's first bytes have its checksum.

_ENTRY_NAME = re.compile(r"([0-9]{12})\.json")
_ENVELOPE = re.compile(rb'\{"checksum":"([0-9a-f]{8})","commit":(.*)\}', re.DOTALL)


class _CommitFormat(msgspec.Struct):
    """The part of a commit that every format will have."""

    format: int


class _ParsedEntry(NamedTuple):
    version: int
    content: Commit | Exception  # The commit, or the error from reading it.
    head: bytes = b""


class TakenError(StoreError):
    """gc deleted a shard as abandoned before its writer could commit it."""


def proposal(operation: Operation, summary: str | None = None, **parts: Any) -> Commit:
    """Make a commit that has no version or time yet."""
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
    """Return the earliest version that a catalog's messages of damage name."""
    return min(int(found[1]) for found in map(_ENTRY_NAME.search, unreadable) if found)


def _is_due(version: int) -> bool:
    """Say whether a version gets a checkpoint. They cost more as a store grows, so get rarer."""
    return not version % (CHECKPOINT_EVERY * 2 ** (version // 10_000).bit_length())


def _stage(episodes: int) -> int:
    """Return a number that goes up by one each time that a store grows by a quarter."""
    return int(math.log(episodes + 1, 1.25))


def _versions_from(first: int, names: list[str]) -> list[int]:
    """List the versions from `first` on, in order. Earlier names are skipped without parsing."""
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
        return self.has(1) or any(map(_ENTRY_NAME.fullmatch, self._names()))

    def read(self, version: int | None = None, *, checkpoints: bool = True) -> Catalog:
        """Read the catalog at a version, or at the latest version."""
        since = self._storage.bookmark() if checkpoints else 0
        names = self._names(since)
        start = self.checkpoints.load(names, version) if checkpoints else Catalog()
        if start.version < since:  # The listing lacks some of the entries after this checkpoint.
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
        catalog = self._applied(start, list(self._read(present)), gaps)
        return catalog if present else replace(catalog, head=self._heads([version])[0] or b"")

    def unsound_checkpoints(self) -> dict[str, str]:
        """Map each checkpoint that is damaged, or that the entries contradict, to its fault."""
        return self.checkpoints.unsound(lambda version: self.read(version, checkpoints=False))

    def extent(self) -> tuple[list[int], int]:
        """Return the versions whose entries exist, and the latest version that there has been."""
        names = self._names()
        present = _versions_from(1, names)
        return present, max([newest_in(names), *present[-1:]])

    def catch_up(self, catalog: Catalog) -> Catalog:
        """Bring a catalog up to date, at a cost that does not grow with the log."""
        head, following = self._heads([catalog.version, catalog.version + 1])
        if (catalog.head and head != catalog.head) or self._is_mended(catalog):
            return self._read_anew(catalog)
        found: list[_ParsedEntry] = []
        first, has_more = catalog.version + 1, following is not None
        while has_more:
            for entry in self._read(range(first, first + min(4 + 2 * len(found), 256))):
                if entry.version > first and isinstance(entry.content, FileNotFoundError):
                    break
                found.append(entry)
            has_more = self.has(first := found[-1].version + 1)
        return self._applied(catalog, found, [])

    def entries(self, versions: Sequence[int]) -> Iterator[Commit | DamageError]:
        for version, entry, _ in self._read(versions):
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
        found = msgspec.json.decode(envelope[2], type=_CommitFormat).format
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
        """Write the first entry, unless another writer has just done so."""
        self._put(proposal("create", spec=spec.bare), 1)

    def append(self, catalog: Catalog, operation: Operation, shard: Shard) -> Catalog:
        """Commit a shard, unless the store has any of its episodes. Return the latest catalog."""

        def plan(latest: Catalog) -> Commit | None:
            is_new = not len(latest.rows_of([record.id for record in shard.episodes]))
            return proposal(operation, add=(shard,)) if is_new else None

        return self.transact(catalog, plan)[0]

    def transact(
        self, catalog: Catalog, plan: Callable[[Catalog], Commit | None]
    ) -> tuple[Catalog, Commit | None]:
        """Commit what `plan` makes of the latest catalog. Plan again if another writer is first."""
        proposed, seen = None, catalog
        while True:
            catalog = self.catch_up(catalog)
            # New episodes do not invalidate an edit. If they forced a new plan, a large edit would
            # never get ahead of a busy recorder.
            is_edited = catalog.last_edited > seen.version or catalog.rereads > seen.rereads
            if proposed is None or proposed.add or is_edited:
                proposed, seen = plan(catalog), catalog
            if proposed is None:
                return catalog, None
            if not proposed.add:
                self.require_sound(catalog)
            new = {shard.id for shard in (*proposed.add, *proposed.repack)}
            if not catalog.removed.isdisjoint(new | layer_shards(proposed.layers)):
                raise TakenError(
                    f"This work on {self.root} took so long that gc has deleted its new shards as "
                    "abandoned. It changed nothing more. Run it again, and gc only after that."
                )
            commit, head = self._put(proposed, catalog.version + 1)
            if head:
                return self._settled(replace(catalog.after([commit]), head=head), commit), commit

    def require_sound(self, catalog: Catalog) -> None:
        """Refuse to edit a damaged log. The edit would override a lost entry after its repair."""
        if catalog.unreadable:
            raise DamageError(
                f"The log of {self.root} is damaged ({catalog.unreadable[0]}), so nothing was "
                f"changed. {how_to_mend(self.root)}"
            )

    def _put(self, proposed: Commit, version: int) -> tuple[Commit, bytes | None]:
        """Write an entry. Return the commit and its first bytes, or None for those if too late."""
        commit = msgspec.structs.replace(proposed, version=version, time=time.time())
        if len(entry := encode_entry(commit)) > MOST_ENTRY_BYTES:
            raise InputError(
                f"That change would take {len(entry):,} bytes in the log, and the limit for one is "
                f"{MOST_ENTRY_BYTES:,}. Make it to fewer episodes at a time."
            )
        is_ours = self._storage.put_if_absent(entry_name(version), entry)
        return commit, entry[:_HEAD_BYTES] if is_ours else None

    def _heads(self, versions: Sequence[int]) -> list[bytes | None]:
        with disk.reading(self.root):
            return self._storage.beginnings(list(map(entry_name, versions)), _HEAD_BYTES)

    def _is_mended(self, catalog: Catalog) -> bool:
        if not catalog.unreadable:
            return False
        return isinstance(next(self._read([first_version_in(catalog.unreadable)])).content, Commit)

    def _read_anew(self, stale: Catalog) -> Catalog:
        """Read the whole log again, because its entries have been restored or repaired."""
        with disk.reading(self.root):
            catalog = self.read() if self.exists() else None
        if catalog is None or catalog.spec not in (stale.spec, None):
            raise StoreError(
                f"{self.root} has been removed, or replaced by another kind of store, since it was "
                "opened. Put it back, or open it again."
            )
        return replace(catalog, spec=stale.spec, rereads=stale.rereads + 1)

    def _settled(self, catalog: Catalog, commit: Commit) -> Catalog:
        # After a large commit, a checkpoint saves every reader from applying it again.
        added, size = sum(len(shard.episodes) for shard in commit.add), len(catalog.table)
        has_grown = size > _MANY and added > 1 and _stage(size) > _stage(size - added)
        is_large = has_grown or len(commit.edits) + len(commit.layers) > _MANY
        if is_large or _is_due(commit.version):
            catalog = replace(catalog, table=catalog.table.combine_chunks())
            if is_large or len(catalog.table) <= _MANY:
                self.checkpoints.save(catalog)
            else:  # The next commit should not wait.
                self.checkpoints.begin_saving(catalog)
        return catalog

    def _names(self, since: int = 0) -> list[str]:
        return self._storage.names("log", f"{since:012}" if since else "")

    def has(self, version: int) -> bool:
        return self._storage.exists(entry_name(version))

    def _present(self, reached: int, listed: list[int]) -> tuple[list[int], list[str]]:
        """Return the versions to read after `reached`, and a message for each gap among them."""
        present, gaps = [], []
        for version in listed:
            # A listing made while others commit can lack an entry that is there.
            while reached < version:
                reached += 1
                if reached < version and not self.has(reached):
                    span = "" if reached == version - 1 else f" to {entry_name(version - 1)}"
                    gaps.append(f"{entry_name(reached)}{span}: missing")
                    reached = version
                present.append(reached)
        return present, gaps

    def _applied(self, catalog: Catalog, found: list[_ParsedEntry], gaps: list[str]) -> Catalog:
        """Apply entries to a catalog. An unreadable entry is noted, and the rest apply."""
        if not found:
            return catalog
        commits = [entry for _, entry, _ in found if isinstance(entry, Commit)]
        damage = [f"{entry_name(v)}: {reason(e)}" for v, e, _ in found if isinstance(e, Exception)]
        unreadable = (*catalog.unreadable, *sorted(gaps + damage))
        version, _, head = found[-1]
        return replace(catalog.after(commits), version=version, unreadable=unreadable, head=head)

    def _read(self, versions: Sequence[int]) -> Iterator[_ParsedEntry]:
        contents = self._storage.read_all(map(entry_name, versions), MOST_ENTRY_BYTES)
        for version, content in zip(versions, contents, strict=True):
            if isinstance(content, OSError) and disk.is_refusal(content):
                raise disk.read_failure(self.root, content) from content
            if not isinstance(content, bytes):
                yield _ParsedEntry(version, content)
                continue
            try:
                yield _ParsedEntry(version, self.parse(version, content), content[:_HEAD_BYTES])
            except UNREADABLE as error:
                yield _ParsedEntry(version, error)
