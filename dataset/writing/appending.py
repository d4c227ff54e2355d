"""Adds episodes to a store without making the caller wait for the disk."""

import atexit
import logging
import multiprocessing.util
import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from queue import SimpleQueue

import msgspec

from demoreel.dataset.format.journal import Ending, Header, Journal, Row, remove_journal
from demoreel.dataset.format.root import StorePath, create_if_absent, resolve
from demoreel.dataset.format.shard_writer import warm_up
from demoreel.dataset.storage import disk, pending
from demoreel.dataset.storage.locks import WriterFolder
from demoreel.dataset.writing.batching import Batcher, PendingShard
from demoreel.dataset.writing.committer import Committer, FinishedEpisode
from demoreel.dataset.writing.facts import storable
from demoreel.dataset.writing.recovery import recover_with
from demoreel.dataset.writing.room import STEPS_TO_JUDGE, warn_if_filling
from demoreel.schemas.commit import FORMAT, Operation
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError, MismatchError, StoreError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.infos import changed_by_callbacks
from demoreel.schemas.plain import from_json
from demoreel.schemas.spec import CodecChoice, Spec

SYNC_INTERVAL = 0.25  # seconds; a power cut may cost one
_MOST_WAITING = 32  # Finished episodes, each with its files open.

logger = logging.getLogger("demoreel")


class Appender:
    """Appends episodes to journals. One background thread syncs them, and another commits them.

    Opening an existing store recovers what dead writers left, and adopts the store's codecs. Any
    codec that the caller asks for must match the store's.
    """

    def __init__(
        self,
        path: StorePath,
        spec: Spec,
        operation: Operation = "record",
        action_codec: CodecChoice = None,
        frames: str | FrameCodec | None = None,
    ) -> None:
        self.root = resolve(path)
        self._operation = operation
        create_if_absent(self.root, _with_codecs(spec.bare, action_codec, frames).for_new_store())
        self._committer = Committer(self.root)
        self.spec = self._committer.spec
        self.spec.require_codecs()
        warm_up(self.spec)
        self.require_spaces(spec)
        self._require_codecs(action_codec, frames)
        self.notes = list(_notes_on(self.spec.frames)) if frames else []
        for note in self.notes if operation == "record" else ():  # Imports have a report.
            logger.warning("%s", note)
        self._recover()
        self._home = WriterFolder(self.root)
        self._pid = os.getpid()
        self._running: set[Journal] = set()
        self._unsynced: set[Journal] = set()  # The running ones, and those waiting to commit.
        self._queue: SimpleQueue[tuple[Journal | PendingShard, Future[None]] | None] = SimpleQueue()
        self._batcher = Batcher(self._track, lambda batch: self._queue.put((batch, batch.commit)))
        self._commits: deque[Future[None]] = deque()
        self._failure: BaseException | None = None
        self._released = self._failure_seen = self._has_judged_room = False
        self._done = threading.Event()
        for job in (self._keep_committing, self._keep_syncing):
            threading.Thread(target=job, name="demoreel", daemon=True).start()
        atexit.register(self._close_at_exit)
        # A multiprocessing child exits without running atexit.
        self._in_child = multiprocessing.util.Finalize(None, self._close_at_exit, exitpriority=0)

    def require_spaces(self, spec: Spec) -> None:
        if spec is not self.spec and (differences := self.spec.differences(spec)):
            same_env = f", or the env and arguments that `demoreel info {self.root}` shows"
            raise MismatchError(
                f"The spaces differ from those of the store {self.root}: {'; '.join(differences)}. "
                f"Use a new store{same_env if self._operation == 'record' else ''}."
            )

    @cached_property
    def known_ids(self) -> set[str]:
        """The ids that the store had on first use. Callers add the ids that they write."""
        return set(self._committer.catalog.table["id"].to_pylist())

    def task_of(self, episode_id: str) -> list[str | None]:
        """Return a committed episode's task in a list, or an empty list if the id is unknown."""
        if episode_id not in self.known_ids:
            return []
        catalog = self._committer.catalog
        return list(catalog.column("task", catalog.rows_of([episode_id])).to_pylist())

    def begin(
        self,
        record: EpisodeRecord,
        observation: Row,
        encoded: tuple[str, ...] = (),
        repeatable: bool = False,
        has_given_rate: bool = False,
    ) -> Journal:
        """Start an episode's journal. If it is `repeatable`, a kill leaves no part of it."""
        self._raise_if_unusable()
        if self.spec.omitted:
            self._require_redrawable(record, observation)
        lossy = {*record.lossy_columns, *self.spec.frames.lossy_columns}
        record = storable(msgspec.structs.replace(record, lossy_columns=tuple(sorted(lossy))))
        # Two importers may write the same episode id at once, so their shards get random ids.
        recording = self._operation == "record" and not repeatable
        with disk.writing(self.root):
            if self._batcher.is_sharing:
                journal = self._batcher.idle_journal(self._new_journal)
            else:
                journal = self._new_journal(record.id if recording else disk.new_id())
            self._running.add(journal)
            journal.begin(Header(FORMAT, record, recording, encoded, has_given_rate=has_given_rate))
            journal.append(None, observation)
        return journal

    def append(
        self,
        journal: Journal,
        step: Row | None,
        observation: Row | None,
        ending: Ending | None = None,
    ) -> None:
        self._raise_if_unusable()
        if journal.is_torn:  # Whatever followed half a write could not be read back.
            raise StoreError(
                f"A step of this episode could not be written to {self.root}, so the episode can "
                "take no more. Begin a new episode."
            )
        try:
            journal.append(step, observation, ending)
        except OSError as error:
            raise disk.write_failure(self.root, error) from error
        if journal.steps == STEPS_TO_JUDGE and observation and not self._has_judged_room:
            self._has_judged_room = True
            warn_if_filling(journal, self.spec.frames)

    def revise(self, journal: Journal, ending: Ending | None) -> None:
        self._raise_if_unusable()
        with disk.writing(self.root):
            journal.revise(ending)

    def finish(self, journal: Journal, ending: Ending) -> None:
        """Commit in the background. This waits only if episodes end faster than they commit."""
        if journal in self._running and os.getpid() == self._pid:
            self._submit(journal, ending)
            if len(self._commits) > _MOST_WAITING:
                self._commits.popleft().result()

    def flush(self) -> None:
        """Wait until every finished episode is committed."""
        self._batcher.seal()
        while self._commits:
            self._commits.popleft().result()
        self._raise_failure()

    def abandon(self, journal: Journal) -> None:
        """Throw a running episode away."""
        self._running.remove(journal)
        with disk.writing(self.root):
            if journal.is_shared:
                try:
                    journal.revise(Ending("interrupted", discarded=True))
                finally:
                    journal.ending = Ending("interrupted", discarded=True)
                    self._batcher.add(journal)
                return
            self._unsynced.remove(journal)
            journal.close()
            with suppress(FileNotFoundError):  # A backup may have replaced the store.
                remove_journal(journal.folder)

    def release(self) -> None:
        """Commit everything, running episodes as interrupted. This never waits."""
        if os.getpid() == self._pid:  # A forked child owns none of this.
            self._released = True
            for journal in list(self._running):
                self._submit(journal, Ending("interrupted"))
            self._batcher.seal()
            self._queue.put(None)

    def close(self) -> None:
        """Commit everything, wait, and raise any unreported failure. Ctrl-C stops only the wait."""
        self.release()
        if os.getpid() == self._pid:
            self._done.wait()
            if not self._failure_seen:
                self._raise_failure()

    def _require_codecs(self, action_codec: CodecChoice, frames: str | FrameCodec | None) -> None:
        asked = _with_codecs(self.spec, action_codec, frames)
        has_frames = asked.frames.is_choice(self.spec.frames)
        if not (has_frames and asked.action_codecs == self.spec.action_codecs):
            has = (
                f"discretises with {', '.join(map(repr, self.spec.action_codecs))}"
                if has_frames
                else f"keeps frames as {self.spec.frames}"
            )
            remedy = (
                "Give a new folder for the copy, or leave the codec out to keep that one"
                if self._operation == "convert"
                else "Leave the codec out, use a new store, or make one with `demoreel convert`"
            )
            raise MismatchError(f"{self.root} {has}. {remedy}.")

    def _require_redrawable(self, record: EpisodeRecord, observation: Row) -> None:
        changed = changed_by_callbacks(from_json(observation.get("info") or "null"))
        if record.imported_from or record.from_real_game:
            whose = "an imported episode or of the real game"
        elif self.spec.keeping(changed) != self.spec:
            whose = f"a callback ({', '.join(sorted(changed))})"
        else:
            return
        raise InputError(
            f"{self.root} keeps no frames, and those of {whose} could never be drawn again. Use a "
            "store with another frame codec, or name the columns to leave out with --lossy."
        )

    def _recover(self) -> None:
        recovery = recover_with(self._committer)
        for record in recovery.episodes:
            logger.warning(
                "Recovered episode %s (%d steps, %s) from a writer that died.",
                *(record.id, record.length, record.end_reason),
            )
        for problem in recovery.problems:
            logger.warning("%s", problem)

    def _new_journal(self, name: str | None = None) -> Journal:
        """Make a journal. Its shard takes its name. With no name, episodes share the journal."""
        journal = Journal(self._home.folder() / (name or disk.new_id()), self.spec, name is None)
        self._unsynced.add(journal)
        return journal

    def _submit(self, journal: Journal, ending: Ending) -> None:
        self._running.discard(journal)
        try:
            journal.end(ending)
        except OSError as error:
            # With no ending on disk, a recording counts as interrupted, and an import is not kept.
            if not (
                journal.header.keep_unfinished and ending.end_reason in ("interrupted", "error")
            ):
                self._failure = self._failure or error
        self._batcher.note(journal)
        if journal.is_shared:
            self._batcher.add(journal)
            return
        self._batcher.seal()  # So that the episodes stay in order.
        self._commits.append(commit := Future[None]())
        self._queue.put((journal, commit))
        pending.track(self.root, commit)

    def _track(self, batch: PendingShard) -> None:
        self._commits.append(batch.commit)
        pending.track(self.root, batch.commit, hurry=self._batcher.seal)

    def _keep_committing(self) -> None:
        # Only this thread gives up the lock, so nobody can recover a journal that it still holds.
        try:
            for work, commit in iter(self._queue.get, None):
                try:
                    self._commit_batch(work) if isinstance(work, PendingShard) else self._commit(
                        work
                    )
                except Exception as error:  # noqa: BLE001  (the caller's thread raises it)
                    self._failure = self._failure or error
                commit.set_result(None)
            self._committer.close()
            self._home.leave()
        finally:
            self._done.set()
        if not self._failure:
            atexit.unregister(self._close_at_exit)
            self._in_child.cancel()

    def _commit(self, journal: Journal) -> None:
        try:
            self._secure(journal)
        finally:
            self._retire(journal)
        # If the server is down, each commit would wait out its retries. Leave them to recovery.
        if not isinstance(self._failure, disk.UnreachableError):
            self._committer.commit(journal.folder, self._operation)

    def _commit_batch(self, batch: PendingShard) -> None:
        try:
            for journal in {journal for _, journal, *_ in batch.episodes}:
                self._secure(journal)
        finally:
            for journal in batch.spent:
                self._retire(journal)
        if self._failure:  # An earlier batch may wait in the same journals, for recovery.
            return
        waiting = [
            FinishedEpisode(key, journal.folder, start, stop)
            for key, journal, start, stop in batch.episodes
        ]
        if waiting:
            self._committer.commit_together(waiting, self._operation)
        for journal in batch.spent:
            with suppress(FileNotFoundError):  # A backup may have replaced the store.
                remove_journal(journal.folder)

    def _secure(self, journal: Journal) -> None:
        journal.sync()
        journal.move_if_lost(self._home.folder())

    def _retire(self, journal: Journal) -> None:
        self._unsynced.discard(journal)
        journal.close()

    def _keep_syncing(self) -> None:
        while not self._done.wait(SYNC_INTERVAL):
            self._batcher.seal_if_due()
            for journal in self._unsynced.copy():
                try:
                    journal.sync()
                except OSError as error:
                    self._failure = self._failure or error

    def _raise_if_unusable(self) -> None:
        if self._released:
            raise StoreError(f"The recorder or writer of {self.root} is closed. Make a new one.")
        if os.getpid() != self._pid:
            raise StoreError(
                "A recorder or a writer cannot cross a fork. Make it where it is used."
            )
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            self._failure_seen = True
            if isinstance(self._failure, OSError):
                raise disk.write_failure(self.root, self._failure) from self._failure
            if isinstance(self._failure, disk.UnreachableError):
                raise disk.UnreachableError(
                    f"{self._failure} Then run `demoreel recover {self.root}` on this machine: "
                    f"what was recorded is kept in {self._home.last_folder}."
                ) from self._failure
            raise self._failure

    def _close_at_exit(self) -> None:
        try:
            self.close()
        except StoreError as error:
            logger.error("%s", error)
        except KeyboardInterrupt:
            logger.warning("Some episodes wait in the journal. Run: demoreel recover %s", self.root)
            os._exit(130)  # Exiting in order would free the lock while a commit is under way.


def _with_codecs(spec: Spec, action_codec: CodecChoice, frames: str | FrameCodec | None) -> Spec:
    """Apply the chosen codecs. Naming the current frame codec keeps its settings."""
    return spec.with_codecs(action_codec, None if frames == spec.frames.name else frames)


def _notes_on(frames: FrameCodec) -> Iterator[str]:
    if not (frames.is_exact or frames.columns):
        yield (
            f"The {frames.name} frame codec applies to no column, so all are kept losslessly. By "
            "default it takes 8-bit RGB photos. To choose another picture for a new store, give "
            "--lossy COLUMN, or columns= to demoreel.frame_codec."
        )
