"""Mends a store's log. Shards repeat their episodes' records, so a lost entry costs no episode."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import MOST_ENTRY_BYTES, Log, encode_entry, entry_name, proposal
from demoreel.dataset.format.root import StorePath, read_catalog, resolve
from demoreel.dataset.storage import Root, disk, pending, storage_of
from demoreel.dataset.storage.checksums import UNREADABLE, CorruptError, checksum, reason
from demoreel.dataset.upkeep.check import unclaimed_shards
from demoreel.dataset.upkeep.repair.bits import unflipped
from demoreel.dataset.upkeep.repair.entries import Entries, Rebuilder
from demoreel.dataset.upkeep.repair.facts import missing_shards
from demoreel.dataset.writing.layering import news_among
from demoreel.dataset.writing.strays import Stray, read_layer_stray, read_stray, spec_in
from demoreel.schemas.arguments import Progress
from demoreel.schemas.commit import Commit
from demoreel.schemas.errors import DamageError
from demoreel.schemas.places import LAYER
from demoreel.schemas.spec import Spec

MOST_LOST = 10_000  # entries


@dataclass
class Repair:
    """What `repair` did.

    Attributes:
        done: A message for each thing that was mended.
        problems: A message for each thing that could not be mended.
        episodes: The ids of the episodes that are back in the store.
    """

    done: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    episodes: list[str] = field(default_factory=list)


def repair(store: StorePath, *, progress: Progress = iter) -> Repair:
    """Rebuild the entries of a store's log that are damaged or missing.

    Every episode whose shard still exists is kept. The edits in a lost entry are kept too if only
    one of its bits had flipped, or if a checkpoint has them. Damaged entries are saved in damaged/.
    Recorders can work meanwhile, and an interrupted repair can be run again.

    Args:
        store: The store's path or URL.
        progress: A function that wraps the work, such as `tqdm`.

    Example:
        from pathlib import Path
        max(Path("data/wood/log").glob("0*.json")).unlink()
        print(demoreel.repair("data/wood").done)
    """
    root = resolve(store)
    pending.settle(root)
    with disk.writing(root):
        return _Repairer(root).run(progress)


class _Repairer:
    def __init__(self, root: Root) -> None:
        self._root, self._log, self._storage = root, Log(root), storage_of(root)
        self._result = Repair()

    def run(self, progress: Progress) -> Repair:
        unclaimed = unclaimed_shards(self._root)  # Before the log is read, which may list more.
        if not any(map(disk.ID.fullmatch, unclaimed)):
            read_catalog(self._root)  # This raises a clear error if the folder is not a store.
        self._storage.prepare()
        entries = self._read_entries()
        known = set(_catalog_of(entries).table["id"].to_pylist())
        self._unflip(entries)
        listed = _catalog_of(entries)
        saved = self._log.checkpoints.load(self._storage.names("log"), None)
        spec = listed.spec or saved.spec or self._spec_in(unclaimed)
        unlisted = sorted(unclaimed - listed.shards() - listed.removed)
        of_layers = [name for name in unlisted if self._storage.exists(f"shards/{name}/{LAYER}")]
        strays = list(self._read_strays(spec, sorted({*unlisted} - {*of_layers}), progress))
        catalog = self._rebuild(Rebuilder(self._root, spec, entries, strays), entries, saved)
        for shard in of_layers:
            catalog = self._list_layer(shard, catalog)
        for name, why in self._log.unsound_checkpoints().items():
            self._storage.delete(name)
            self._result.done.append(f"Deleted the checkpoint {name} ({why}).")
        self._result.problems += [
            f"Episode {key} has lost shards/{shard}. Restore that from a copy, or drop the episode."
            for key, shard in missing_shards(self._root, catalog).items()
        ]
        found = {*listed.table["id"].to_pylist(), *(key for stray in strays for key in stray.ids)}
        self._result.episodes = catalog.column("id", catalog.rows_of(found - known)).to_pylist()
        return self._result

    def _read_entries(self) -> Entries:
        present, latest = self._log.extent()
        if latest - len(present) > MOST_LOST:
            raise DamageError(
                f"The log of {self._root} reaches version {latest:,} but has {len(present):,} "
                f"entries, and a repair rebuilds at most {MOST_LOST:,}. Move away any file that "
                "does not belong in log/, or all of log/ to make a new one from the shards."
            )
        versions = range(1, max(latest, 1) + 1)
        return {
            version: entry if isinstance(entry, Commit) else self._remains(version)
            for version, entry in zip(versions, self._log.entries(versions), strict=True)
        }

    def _remains(self, version: int) -> bytes | None:
        try:
            if isinstance(self._root, Path):  # Or a link could have any file copied into the store.
                disk.inside(self._root, entry_name(version))
            return self._storage.read(entry_name(version), MOST_ENTRY_BYTES)
        except FileNotFoundError:
            return None
        except (OSError, CorruptError) as error:  # It may be sound, so it is not overwritten.
            if disk.is_refusal(error):
                raise
            raise DamageError(
                f"{entry_name(version)} of {self._root} cannot be read ({reason(error)}), so "
                "nothing was repaired. If that lasts, move it away and repair again."
            ) from error

    def _unflip(self, entries: Entries) -> None:
        for version, remains in entries.items():
            if isinstance(remains, bytes) and (entry := unflipped(remains)):
                try:
                    entries[version] = self._log.parse(version, entry)
                except UNREADABLE:
                    continue
                self._put(version, entry, remains)
                self._result.done.append(f"Restored {entry_name(version)}: one bit had flipped.")

    def _spec_in(self, shards: set[str]) -> Spec:
        for shard in sorted(shards):
            with suppress(CorruptError):
                return spec_in(self._root, shard)
        raise DamageError(
            f"Neither the log of {self._root} nor any shard says what its spaces are, so it cannot "
            f"be repaired. Restore {entry_name(1)} from a copy."
        )

    def _read_strays(self, spec: Spec, shards: list[str], progress: Progress) -> Iterator[Stray]:
        for shard in (shards[at] for at in progress(range(len(shards)))):
            try:
                stray = read_stray(self._root, spec, shard)
            except CorruptError as error:
                self._leave_alone(shard, error)
            else:
                self._result.problems += stray.damage
                yield stray

    def _list_layer(self, name: str, catalog: Catalog) -> Catalog:
        """Give an unlisted layer back to its episodes, unless they have a newer one."""
        try:
            shard, attachments = read_layer_stray(self._root, name)
        except CorruptError as error:
            self._leave_alone(name, error)
            return catalog

        def plan(latest: Catalog) -> Commit | None:
            new = tuple(news_among(attachments, latest))
            summary = f"episodes that got {attachments[0].name} back: {len(new):,}"
            return (
                None
                if latest.has_shard(name)
                else proposal("repair", summary, repack=(shard,), layers=new)
            )

        catalog, commit = self._log.transact(catalog, plan)
        self._result.done += (
            [f"Committed version {commit.version} ({commit.summary})."] if commit else []
        )
        return catalog

    def _leave_alone(self, shard: str, error: Exception) -> None:
        if self._storage.is_folder(f"shards/{shard}"):
            self._result.problems.append(
                f"shards/{shard} was left alone ({error}). Restore it from a copy and repair "
                "again, or move it away."
            )

    def _rebuild(self, rebuilder: Rebuilder, entries: Entries, saved: Catalog) -> Catalog:
        for lost in rebuilder.lost_entries(saved):
            self._put(lost.version, encode_entry(lost), entries[lost.version])
            self._result.done.append(f"Rebuilt {entry_name(lost.version)} ({lost.summary}).")
        catalog = read_catalog(self._root, checkpoints=False)
        while True:
            catalog, commit = self._log.transact(catalog, rebuilder.next_commit)
            if not commit:
                return catalog
            self._result.done.append(f"Committed version {commit.version} ({commit.summary}).")

    def _put(self, version: int, entry: bytes, remains: object) -> None:
        if isinstance(remains, bytes):
            self._storage.replace(f"damaged/{version:012}.{checksum(remains)}.json", remains)
            self._storage.sync("")
            self._storage.replace(entry_name(version), entry)
        elif not self._storage.put_if_absent(entry_name(version), entry):
            raise DamageError(
                f"Someone has written {entry_name(version)} of {self._root} meanwhile. "
                "Repair it again."
            )


def _catalog_of(entries: Entries) -> Catalog:
    return Catalog().after([entry for entry in entries.values() if isinstance(entry, Commit)])
