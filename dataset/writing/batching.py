"""Gathers small episodes, so that they share a shard and a commit."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from demoreel.dataset.format.journal import Journal, Start

ALONE_AT_FIRST = 8  # The first episodes get shards of their own, however small they are.
SMALL_BYTES, QUICK_SECONDS = 2**20, 2.0  # After a small, quick episode, the next shares a journal.
# A batch is committed once it reaches any of these limits of age, idle time or size.
MOST_SECONDS, QUIET_SECONDS = 5.0, 0.5
_MOST_ROWS, _MOST_BYTES = 32_768, 64 * 2**20


@dataclass
class PendingShard:
    """Finished episodes that await one commit, each as (id, journal, start, stop)."""

    episodes: list[tuple[str, Journal, Start, int]] = field(default_factory=list)
    spent: list[Journal] = field(default_factory=list)  # To remove once it is committed.
    commit: Future[None] = field(default_factory=Future)
    rows: int = 0
    size: int = 0
    began: float = field(default_factory=time.monotonic)


class Batcher:
    """Decides which episodes share journals, and when to commit. Any thread may call `seal`."""

    def __init__(
        self, on_begun: Callable[[PendingShard], None], on_sealed: Callable[[PendingShard], None]
    ) -> None:
        self._on_begun, self._on_sealed = on_begun, on_sealed
        self._lock = threading.RLock()  # A finaliser may come in while it is held.
        self._batch: PendingShard | None = None
        self._idle: list[Journal] = []  # These can take another episode.
        self._reusable: set[Journal] = set()  # The idle ones, and those begun since the last seal.
        self._finished, self._finished_at = 0, time.monotonic()
        self.is_sharing = False

    def idle_journal(self, make: Callable[[], Journal]) -> Journal:
        with self._lock:
            self._reusable.add(journal := self._idle.pop() if self._idle else make())
            return journal

    def note(self, journal: Journal) -> None:
        """Learn from an episode that has finished whether the next is likely to be small."""
        now, self._finished = time.monotonic(), self._finished + 1
        is_small = journal.episode_bytes < SMALL_BYTES and now - self._finished_at < QUICK_SECONDS
        self.is_sharing, self._finished_at = is_small and self._finished >= ALONE_AT_FIRST, now

    def add(self, journal: Journal) -> None:
        """Take a shared journal back, with the episode that has just finished in it."""
        with self._lock:
            if (batch := self._batch) is None:
                batch = self._batch = PendingShard()
                self._on_begun(batch)
            if journal.is_kept and journal.steps > journal.header.record.offset:
                batch.episodes.append(
                    (journal.header.record.id, journal, journal.start, journal.stop)
                )
                batch.rows += journal.steps + 1
                batch.size += journal.episode_bytes
            can_go_on = journal in self._reusable and not journal.is_torn
            (self._idle if can_go_on else batch.spent).append(journal)
            if batch.rows >= _MOST_ROWS or batch.size >= _MOST_BYTES:
                self.seal()

    def seal_if_due(self) -> None:
        now, batch = time.monotonic(), self._batch
        if batch and (now - batch.began > MOST_SECONDS or now - self._finished_at > QUIET_SECONDS):
            self.seal()

    def seal(self) -> None:
        with self._lock:
            batch, self._batch = self._batch, None
            if batch:
                batch.spent += self._idle
                self._idle, self._reusable = [], set()
                self._on_sealed(batch)
