"""The store behind a review page: kept up to date, and edited on the tabs' behalf."""

import threading
import time
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from cachetools import LRUCache

from demoreel.dataset.curation.curator import Curator, Which
from demoreel.dataset.format.log import Log
from demoreel.dataset.format.root import StorePath
from demoreel.dataset.format.shard_reader import Cache
from demoreel.dataset.storage import storage_of
from demoreel.dataset.storage.hub.snapshot import Snapshot
from demoreel.dataset.store import Store, open_despite_damage
from demoreel.dataset.versions import Version
from demoreel.dataset.writing.recovery import waiting_journals
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import InputError
from demoreel.schemas.stretches import Stretch
from demoreel.web.review import questions
from demoreel.web.review.auditing import Audits
from demoreel.web.review.listing import selected

_CACHE_BYTES = 256 * 2**20
_MOST_NEWS = 20  # The most versions in one answer.
_JOURNALS_EVERY = 1.0  # In seconds.


class CurrentEpisode(NamedTuple):
    episode: Episode
    is_dropped: bool
    is_deleted: bool  # gc has deleted its data, and left only its facts.


class ReviewedStore:
    """The open store. Any thread may use `everything` and its episodes, but only one the rest."""

    def __init__(self, store: StorePath, read_only: bool) -> None:
        self._curator = Curator(open_despite_damage(store))
        self.everything = self._curator.store._with_dropped()
        self.path, self.audits = self.everything.path, Audits()
        self._storage = storage_of(self.path)
        # On the Hub, a file is downloaded whole to be read.
        self.published = self._storage if isinstance(self._storage, Snapshot) else None
        self._is_asked_to_read = read_only
        self._cache = Cache(_CACHE_BYTES)  # All versions share it, so an edit costs no decoding.
        self._found: LRUCache[tuple[int, int, str], CurrentEpisode] = LRUCache(512)
        self._lock = threading.Lock()
        log = Log(self.path)
        self._read_version = lru_cache(2 * _MOST_NEWS)(lambda n: _told(Version.read(log, n)))
        self._journals, self._journals_at = (0, 0), 0.0

    def find(self, episode_id: str) -> CurrentEpisode:
        """Return the latest version of an episode."""
        store = self.everything
        with self._lock:
            if (key := (store._catalog.rereads, store.version, episode_id)) not in self._found:
                row = store._position(episode_id, store._find)
                self._found[key] = CurrentEpisode(
                    store._episode(row, self._cache),
                    store._fact("dropped")[row].as_py(),
                    store._catalog.place(row).shard in store._catalog.removed,
                )
            return self._found[key]

    def offset_of(self, episode_id: str | None) -> int | None:
        """Count the hidden steps at an episode's start. Return None for an unknown id."""
        catalog = self.everything._catalog
        row = catalog.find(episode_id) if episode_id else None
        return None if row is None else int(catalog.table["offset"][row].as_py())

    def as_shown(self, shown: questions.Shown) -> Episode:
        """Return an episode with the trim and the note that a tab shows, even if they are stale."""
        if (found := self.find(shown.id)).is_deleted:
            raise InputError(f"gc has deleted {shown.id}, which only a copy can bring back.")
        whole = found.episode.untrimmed
        if (hidden := len(whole) - shown.offset - shown.length) < 0:
            raise InputError(
                f"Episode {shown.id} was recorded with {len(whole):,} steps, so it has none from "
                f"{shown.offset:,} to {shown.offset + shown.length:,}."
            )
        facts = msgspec.structs.asdict(shown) | {"trimmed_end": hidden}
        return msgspec.structs.replace(whole, **facts, _rows=whole._rows.at(shown.offset))

    def stretch(self, asked: questions.ShownStretch) -> Stretch:
        return Stretch(self.as_shown(asked.episode), asked.start, asked.stop)

    def news(self, asked: questions.News) -> dict[str, Any]:
        self._curator.refresh()
        store = self._publish()
        if time.monotonic() > self._journals_at + _JOURNALS_EVERY:
            running, left = waiting_journals(self.path)
            self._journals, self._journals_at = (len(running), len(left)), time.monotonic()
        unheard = 0 if asked.since is None else store.version - asked.since
        return {
            "version": store.version,
            "rereads": store._catalog.rereads,
            "episodes": len(self._curator.store),
            "running": self._journals[0],
            "recoverable": self._journals[1],
            "problems": store.left_out[:5],
            "versions": self.history(unheard),
            "audit": self.audits.progress,
        }

    def history(self, last: int = _MOST_NEWS) -> list[dict[str, Any]]:
        """Describe the latest versions, newest first."""
        numbers = range(self.everything.version, 0, -1)[: min(max(last, 0), _MOST_NEWS)]
        return list(map(self._read_version, numbers))

    def edit(self, asked: questions.Question) -> dict[str, Any] | None:
        """Make an edit as one commit, and describe the commit. Return None if nothing changed."""
        self.require_writable()
        try:
            version = self._commit(asked)
        finally:
            self._publish()
        return _told(version) if version else None

    def require_writable(self) -> None:
        if self.why_read_only:
            raise InputError(f"Nothing can be changed here, since {self.why_read_only}.")

    @property
    def why_read_only(self) -> str | None:
        if self._is_asked_to_read:
            return "the page was opened read-only"
        if self.published:
            return "the store is on the Hub. `demoreel merge` makes a copy"
        if self.everything.left_out:
            return "the log is damaged. `demoreel repair` mends it"
        return None if self._storage.may_write() else "you may not write to the store"

    def _commit(self, asked: questions.Question) -> Version | None:
        curator = self._curator
        match asked:
            case questions.Judge():
                return curator.judge(self._which(asked), asked.verdict)
            case questions.Tag():
                return curator.tag(self._which(asked), *asked.add, remove=asked.remove)
            case questions.Note():
                return curator.note(self.as_shown(asked.episode), asked.text)
            case questions.CaptionQuestion():
                where = (self.as_shown(asked.episode), asked.start, asked.stop)
                if asked.text.strip() or asked.replaces is None:
                    return curator.caption(*where, asked.text, replacing=asked.replaces)
                return curator.uncaption(*where, asked.replaces)
            case questions.CaptionAll():
                return curator.caption_all(list(map(self.stretch, asked.stretches)), asked.text)
            case questions.MarkObject():
                on, off = ([p[:2] for p in asked.points if p[2] == side] for side in (True, False))
                return curator.mark_object(
                    self.as_shown(asked.episode),
                    asked.step,
                    on,
                    against=off,
                    start=asked.start,
                    stop=asked.stop,
                    camera=asked.camera,
                )
            case questions.Trim():
                return curator.trim(self.as_shown(asked.episode), asked.start, asked.stop)
            case questions.Undo():
                return curator.undo(asked.version)
        raise AssertionError(asked)

    def _which(self, asked: questions.Mark) -> Which:
        if [asked.id, asked.ids, asked.batch, asked.findings].count(None) != 3:
            raise InputError("Give either one episode's id, several, a batch or some findings.")
        if asked.ids is not None:
            return asked.ids
        if asked.batch is None:
            return self.audits.episodes(asked.findings) if asked.findings else str(asked.id)
        store, version = self.everything, asked.batch.version
        if version != store.version:
            store = open_despite_damage(self.path, version)._with_dropped()
        return selected(store, asked.batch.selection)

    def _publish(self) -> Store:
        if (latest := self._curator.store)._catalog is not self.everything._catalog:
            if latest._catalog.rereads != self.everything._catalog.rereads:
                self._read_version.cache_clear()
                self._cache = Cache(_CACHE_BYTES)
            self.everything = latest._with_dropped()
        return self.everything


def _told(version: Version) -> dict[str, Any]:
    """Describe a version for the page, with only the count and the first of its episodes."""
    first = next(iter(version.episodes), None)
    return vars(version) | {"episodes": len(version.episodes), "id": first}
