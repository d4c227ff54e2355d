"""Fetches episodes' files ahead of time, so that work in order seldom waits for a bucket."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from demoreel.dataset.storage import storage_of
from demoreel.dataset.storage.checksums import UNREADABLE, StoredFile
from demoreel.dataset.store import reader_of
from demoreel.schemas.episode import Episode

_EPISODES_AHEAD = 16
# In bytes. A larger file is read in parts, since fetching all of it costs more than waiting.
_SMALL = 2 * 2**20


def fetched(
    episodes: Iterable[Episode], names: Collection[str] | None = None, *, anew: bool = False
) -> Iterator[Episode]:
    """Yield each episode once the small files of its shard are in the cache.

    `anew` first drops the cached copies, to see what the bucket holds now.
    """
    coming: deque[tuple[Episode, list[StoredFile]]] = deque()
    last = None
    for episode in episodes:
        reader = reader_of(episode)
        if isinstance(reader.root, Path):
            yield episode
            continue
        is_new, last = reader.place.shard != last, reader.place.shard
        coming.append((episode, list(_begin(episode, names, anew)) if is_new else []))
        if len(coming) > _EPISODES_AHEAD:
            yield _arrived(*coming.popleft())
    while coming:
        yield _arrived(*coming.popleft())


def _begin(episode: Episode, names: Collection[str] | None, anew: bool) -> Iterator[StoredFile]:
    reader = reader_of(episode)
    storage = storage_of(reader.root)
    for name, listed in reader.place.files.items():
        with suppress(*UNREADABLE):  # The code that reads the file reports the damage.
            if anew:
                storage.forget(reader.in_store(name), listed)
            if listed.size <= _SMALL and (names is None or name in names):
                file = storage.open(reader.in_store(name), listed)
                file.expect([(0, listed.size)])
                yield file


def _arrived(episode: Episode, files: list[StoredFile]) -> Episode:
    for file in files:
        with closing(file), suppress(*UNREADABLE):
            file.wait()
    return episode
