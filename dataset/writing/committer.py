"""The one way into a store: a journal becomes a shard, and the shard a log entry."""

from dataclasses import dataclass
from pathlib import Path

from demoreel.dataset.format import edits
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.journal import JournalReader, remove_journal
from demoreel.dataset.format.log import Log, TakenError, proposal
from demoreel.dataset.format.root import read_catalog
from demoreel.dataset.format.shard_writer import ShardWriter
from demoreel.dataset.storage import Root, disk, storage_of
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.dataset.writing.drafts import drafting
from demoreel.dataset.writing.strays import read_stray
from demoreel.schemas.commit import Commit, Operation, Shard
from demoreel.schemas.episode import EpisodeRecord


@dataclass(frozen=True)
class Committed:
    """What became of a journal."""

    record: EpisodeRecord | None = None  # None if it had no step, or was in the store already.
    damaged_copy: Path | None = None  # Where it is kept, if part of it could not be read.


class Committer:
    """Each step can be repeated, so committing the journal again puts any kill right."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.catalog = read_catalog(root)
        assert self.catalog.spec
        self.spec = self.catalog.spec
        self._storage = storage_of(root)
        self._storage.require_writable()
        self._log = Log(root)
        self._shards = ShardWriter(self.spec)

    def commit(self, journal: Path, operation: Operation) -> Committed:
        try:
            result = self._commit(journal, operation, again=operation == "recover")
        except TakenError:
            result = self._commit(journal, operation, again=True)
        if not result.record:  # Whoever committed it may have died before that was durable.
            self._storage.sync("log")
        remove_journal(journal)
        return result

    def close(self) -> None:
        self._log.checkpoints.wait()

    def _commit(self, journal: Path, operation: Operation, again: bool) -> Committed:
        reader = JournalReader(journal, self.spec, verify_frames=operation == "recover")
        if reader.header is None:
            return Committed(None, self._set_aside(journal, reader))
        self.catalog = self._log.catch_up(self.catalog)
        shard, copy, row = None, None, self.catalog.find(reader.header.record.id)
        if row is not None and self._outdoes(journal, self.catalog.episode(row)[0]):
            return self._replace_stub(journal, reader, operation)
        if row is None and not self.catalog.has_shard(journal.name):
            folder = disk.inside(self._storage.workplace, f"shards/{journal.name}")
            if not (shard := self._longer_shard(journal, folder)):
                shard, copy = self._make_shard(journal, reader, folder)
        if shard:
            shard = self._storage.publish(shard, again=again)
            self.catalog = self._log.append(self.catalog, operation, shard)
        # One that is not listed was empty, or a rival added the same episode first.
        names = [journal.name, shard.id] if shard else [journal.name]
        listed = {name: self.catalog.has_shard(name) for name in names}
        for name, is_listed in listed.items():
            self._storage.release(name, listed=is_listed)
        return Committed(shard.episodes[0] if shard and listed[shard.id] else None, copy)

    def _outdoes(self, journal: Path, stored: EpisodeRecord) -> bool:
        """A copy of the store that was taken in mid-episode recovers a stub under the same id."""
        is_stub = stored.end_reason == "interrupted"
        return is_stub and self._steps_in(journal) > stored.recorded_length

    def _steps_in(self, journal: Path) -> int:
        """Of those that would be kept."""
        reader = JournalReader(journal, self.spec, verify_frames=True)
        steps = sum(step is not None for _, step in reader.rows())
        return steps if reader.is_kept else 0

    def _replace_stub(
        self, journal: Path, reader: JournalReader, operation: Operation
    ) -> Committed:
        with drafting(self.root, self.catalog) as new_folder:
            made, copy = self._make_shard(journal, reader, new_folder())
            assert made
            shard, (record,) = self._storage.publish(made), made.episodes

            def plan(latest: Catalog) -> Commit | None:
                (stub,) = latest.states(latest.rows_of([record.id]))
                if stub.recorded_length >= record.recorded_length:
                    return None
                whole = edits.annotated(edits.state_of(record), stub)
                return proposal(operation, repack=(shard,), records=(record,), edits=(whole,))

            self.catalog, commit = self._log.transact(self.catalog, plan)
        return Committed(record if commit else None, copy)

    def _longer_shard(self, journal: Path, folder: Path) -> Shard | None:
        """A slow copy can reach the journal in mid-episode, and the shard once it is whole."""
        try:
            stray = folder.exists() and read_stray(self._storage.workplace, self.spec, folder.name)
        except CorruptError:  # It was being made, or only part of it was copied.
            return None
        if stray and stray.shard.episodes[0].recorded_length > self._steps_in(journal):
            if not stray.damage:
                return stray.shard
            aside = disk.inside(self._storage.workplace, f"damaged/{folder.name}.{disk.new_id()}")
            aside.parent.mkdir(exist_ok=True)
            folder.rename(aside)
        return None

    def _make_shard(
        self, journal: Path, reader: JournalReader, folder: Path
    ) -> tuple[Shard | None, Path | None]:
        """None if there is no episode to keep. With it, the copy of a damaged journal."""
        assert reader.header
        disk.remove_folder(folder)  # What an earlier attempt left.
        try:
            folder.mkdir(parents=True)
            record, seals = self._shards.write_steps(folder, reader, reader.header.record)
            copy = self._set_aside(journal, reader)
            if not (record.length and reader.is_kept):
                return None, copy
            return self._shards.finish(folder, journal, reader.header.encoded, record, seals), copy
        except OSError:
            disk.remove_folder(folder)  # The disk may be full.
            raise

    def _set_aside(self, journal: Path, reader: JournalReader) -> Path | None:
        """Steps may lie beyond the damage, so keep the bytes for whoever wants to dig."""
        if not reader.damaged:
            return None
        copy = disk.inside(self._storage.workplace, f"damaged/{journal.name}")
        if not copy.exists():
            draft = copy.with_name(f".{disk.new_id()}.tmp")
            draft.mkdir(parents=True)
            for file in journal.iterdir():  # copytree would hide why it was refused.
                disk.copy_durably(file, draft / file.name)
            disk.sync_folder(draft)
            draft.rename(copy)
        for folder in copy.parents[:2]:
            disk.sync_folder(folder)
        return copy
