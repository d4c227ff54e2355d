"""The one way into a store: a journal becomes a shard, and the shard a log entry."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from demoreel.dataset import disk
from demoreel.dataset.hub.snapshots import require_own
from demoreel.dataset.journal import JournalReader, remove_journal
from demoreel.dataset.log import Log
from demoreel.dataset.root import read_catalog
from demoreel.dataset.shard_writer import ShardWriter
from demoreel.schemas.commit import Operation
from demoreel.schemas.episode import EpisodeRecord


@dataclass(frozen=True)
class Committed:
    """What became of a journal."""

    record: EpisodeRecord | None = None  # None if it had no step, or was in the store already.
    damaged_copy: Path | None = None  # Where it is kept, if part of it could not be read.


class Committer:
    """Each step can be repeated, so committing the journal again puts any kill right."""

    def __init__(self, root: Path) -> None:
        require_own(root)
        self.root = root
        self.catalog = read_catalog(root)
        assert self.catalog.spec
        self.spec = self.catalog.spec
        self._log = Log(root)
        self._shards = ShardWriter(self.spec)

    def commit(self, journal: Path, operation: Operation) -> Committed:
        reader = JournalReader(journal, self.spec, verify_frames=operation == "recover")
        if reader.header is None:
            result = Committed(None, self._set_aside(journal, reader))
        else:
            result = self._commit(journal, reader, reader.header.record, operation)
        remove_journal(journal)
        return result

    def _commit(
        self, journal: Path, reader: JournalReader, record: EpisodeRecord, operation: Operation
    ) -> Committed:
        folder = disk.inside(self.root, f"shards/{journal.name}")
        self.catalog = self._log.catch_up(self.catalog)
        result = Committed()
        if not self.catalog.has_shard(folder.name) and self.catalog.find(record.id) is None:
            result = self._add(folder, journal, reader, record, operation)
        if self.catalog.has_shard(folder.name):
            return result
        disk.remove_folder(folder)  # It was empty, or a rival added the same episode first.
        return Committed(None, result.damaged_copy)

    def _add(
        self,
        folder: Path,
        journal: Path,
        reader: JournalReader,
        record: EpisodeRecord,
        operation: Operation,
    ) -> Committed:
        disk.remove_folder(folder)  # What an earlier attempt left.
        try:
            folder.mkdir(parents=True)
            record, seals = self._shards.write_steps(folder, reader, record)
            copy = self._set_aside(journal, reader)
            assert reader.header
            if not record.length or not (reader.ending or reader.header.keep_unfinished):
                return Committed(None, copy)
            shard = self._shards.finish(folder, journal, reader.header.encoded, record, seals)
        except OSError:
            disk.remove_folder(folder)  # The disk may be full.
            raise
        self.catalog = self._log.append(self.catalog, operation, shard)
        return Committed(record, copy)

    def _set_aside(self, journal: Path, reader: JournalReader) -> Path | None:
        """Steps may lie beyond the damage, so keep the bytes for whoever wants to dig."""
        if not reader.damaged:
            return None
        copy = disk.inside(self.root, f"damaged/{journal.name}")
        if not copy.exists():
            draft = copy.with_name(f".{disk.new_id()}.tmp")
            shutil.copytree(journal, draft)
            draft.rename(copy)
        return copy
