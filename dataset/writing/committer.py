"""Turns journalled episodes into a shard, and commits the shard to the log."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from demoreel.dataset.format import edits
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.journal import (
    JournalReader,
    Start,
    episodes_in_journal,
    remove_journal,
)
from demoreel.dataset.format.log import Log, TakenError, proposal
from demoreel.dataset.format.root import read_catalog
from demoreel.dataset.format.shard_writer import ShardWriter
from demoreel.dataset.storage import Root, disk, storage_of
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.dataset.writing.drafts import drafting
from demoreel.dataset.writing.strays import read_stray
from demoreel.schemas.commit import Commit, Operation, Shard
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import DamageError


@dataclass(frozen=True)
class Committed:
    """What became of a journal."""

    records: Sequence[EpisodeRecord] = ()  # Without empty episodes and duplicates.
    damaged_copy: Path | None = None  # Where the journal was saved, if it was damaged.


class FinishedEpisode(NamedTuple):
    """A finished episode in a shared journal."""

    episode_id: str
    folder: Path
    start: Start
    stop: int | None = None


class Committer:
    """Commits journals. Every stage can be repeated, so after a kill it is safe to start again."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.catalog = read_catalog(root)
        assert self.catalog.spec
        self.spec = self.catalog.spec
        self._storage = storage_of(root)
        self._storage.require_writable()
        self._log = Log(root)

    @cached_property
    def _shards(self) -> ShardWriter:
        return ShardWriter(self.spec)

    def commit(self, journal: Path, operation: Operation) -> Committed:
        try:
            result = self._commit(journal, operation, again=operation == "recover")
        except TakenError:
            result = self._commit(journal, operation, again=True)
        if not result.records:  # Whoever committed it may have died before that was durable.
            self._storage.sync("log")
        remove_journal(journal)
        return result

    def commit_together(
        self, episodes: Sequence[FinishedEpisode], operation: Operation
    ) -> list[EpisodeRecord]:
        """Commit the episodes that the store lacks as one shard. Leave their journals in place."""
        records: list[EpisodeRecord] = []
        with drafting(self.root, self.catalog) as new_folder:
            while new := self._lacking(episodes):
                folder = new_folder()
                written = self._shards.write_steps(folder, map(self._reader, new))
                if operation != "recover" and any(each.reader.damaged for each in written):
                    raise DamageError(
                        f"A journal of {self.root} was damaged before it could be committed. "
                        f"`demoreel recover {self.root}` keeps the steps that can be read."
                    )
                shard = self._storage.publish(self._shards.finish(folder, written))
                with suppress(TakenError):
                    self.catalog = self._log.append(self.catalog, operation, shard)
                if self.catalog.has_shard(shard.id) and shard.id not in self.catalog.removed:
                    records += shard.episodes
                    break  # Otherwise a rival added some of them first, or gc took the shard.
        added = {record.id for record in records}
        for episode in (episode for episode in episodes if episode.episode_id not in added):
            records += self._replace_stub(episode, operation).records
        self._storage.sync("log")  # Whoever committed the others may have died before it did.
        return records

    def close(self) -> None:
        self._log.checkpoints.wait()

    def _lacking(self, episodes: Sequence[FinishedEpisode]) -> list[FinishedEpisode]:
        self.catalog = catalog = self._log.catch_up(self.catalog)
        by_id = {episode.episode_id: episode for episode in episodes}
        there = set(catalog.column("id", catalog.rows_of(by_id)).to_pylist())
        return [episode for key, episode in by_id.items() if key not in there]

    def _reader(self, episode: FinishedEpisode, verify: bool = False) -> JournalReader:
        verify |= episode.stop is None  # Its writer has died.
        return JournalReader(episode.folder, self.spec, verify, episode.start, episode.stop)

    def _commit(self, journal: Path, operation: Operation, again: bool) -> Committed:
        reader = JournalReader(journal, self.spec, verify_frames=operation == "recover")
        if reader.header is None:
            return Committed((), self._set_aside(journal, reader))
        if reader.header.is_shared:
            return self._recover_shared(journal, operation)
        self.catalog = self._log.catch_up(self.catalog)
        episode = FinishedEpisode(reader.header.record.id, journal, Start())
        shard, copy, row = None, None, self.catalog.find(episode.episode_id)
        if row is not None and (replaced := self._replace_stub(episode, operation)).records:
            return replaced
        if row is None and not self.catalog.has_shard(journal.name):
            folder = disk.inside(self._storage.workplace, f"shards/{journal.name}")
            if not (shard := self._longer_shard(episode, folder)):
                shard, copy = self._make_shard(reader, folder)
        if shard:
            shard = self._storage.publish(shard, again=again)
            self.catalog = self._log.append(self.catalog, operation, shard)
        # A shard that is not listed was empty, or a rival added the same episode first.
        names = [journal.name, shard.id] if shard else [journal.name]
        listed = {name: self.catalog.has_shard(name) for name in names}
        for name, is_listed in listed.items():
            self._storage.release(name, listed=is_listed)
        return Committed(shard.episodes if shard and listed[shard.id] else (), copy)

    def _recover_shared(self, journal: Path, operation: Operation) -> Committed:
        kept, copy = [], None
        for reader, steps in episodes_in_journal(journal, self.spec):
            copy = self._set_aside(journal, reader)
            if reader.header and steps > reader.header.record.offset:
                kept.append(FinishedEpisode(reader.header.record.id, journal, reader.start))
        return Committed(self.commit_together(kept, operation), copy)

    def _replace_stub(self, episode: FinishedEpisode, operation: Operation) -> Committed:
        """Replace a stub: the short episode that a copy made in mid-episode has recovered."""
        row = self.catalog.find(episode.episode_id)
        if row is None or self.catalog.table["end_reason"][row].as_py() != "interrupted":
            return Committed()
        if (
            self._reader(episode, True).count_steps()
            <= self.catalog.episode(row).record.recorded_length
        ):
            return Committed()
        with drafting(self.root, self.catalog) as new_folder:
            made, copy = self._make_shard(self._reader(episode, True), new_folder())
            assert made
            shard, (record,) = self._storage.publish(made), made.episodes

            def plan(latest: Catalog) -> Commit | None:
                (stub,) = latest.states(latest.rows_of([record.id]))
                if stub.recorded_length >= record.recorded_length:
                    return None
                whole = edits.annotated(edits.state_of(record), stub)
                return proposal(operation, repack=(shard,), records=(record,), edits=(whole,))

            self.catalog, commit = self._log.transact(self.catalog, plan)
        return Committed([record] if commit else (), copy)

    def _longer_shard(self, episode: FinishedEpisode, folder: Path) -> Shard | None:
        """Find a shard that is longer than its journal, as a slow copy of a live store can have."""
        try:
            stray = folder.exists() and read_stray(self._storage.workplace, self.spec, folder.name)
        except CorruptError:  # It was being made, or only part of it was copied.
            return None
        if stray and stray.shard.episodes[0].recorded_length > self._reader(episode).count_steps():
            if not stray.damage:
                return stray.shard
            aside = disk.inside(self._storage.workplace, f"damaged/{folder.name}.{disk.new_id()}")
            aside.parent.mkdir(exist_ok=True)
            folder.rename(aside)
        return None

    def _make_shard(self, reader: JournalReader, folder: Path) -> tuple[Shard | None, Path | None]:
        """Return the new shard, or None if it is empty, and the saved copy of a damaged journal."""
        disk.remove_folder(folder)  # What an earlier attempt left.
        try:
            folder.mkdir(parents=True)
            (episode,) = self._shards.write_steps(folder, [reader])
            copy = self._set_aside(reader.folder, reader)
            return self._shards.finish(folder, [episode]) if episode.is_kept else None, copy
        except OSError:
            disk.remove_folder(folder)  # The disk may be full.
            raise

    def _set_aside(self, journal: Path, reader: JournalReader) -> Path | None:
        """Save a copy of a damaged journal, since there may be good steps after the damage."""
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
