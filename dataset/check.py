"""Reads every byte of a store, and names what is damaged."""

from collections.abc import Iterator
from dataclasses import dataclass

from demoreel.dataset import arrays, pending
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.drafts import drafts_of
from demoreel.dataset.fetching import fetched
from demoreel.dataset.locks import writers_of
from demoreel.dataset.log import Log, how_to_mend
from demoreel.dataset.recovery import waiting_journals
from demoreel.dataset.root import StorePath, locate, read_catalog
from demoreel.dataset.storage import Root, storage_of
from demoreel.dataset.store import Store, reader_of
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError

_BATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Problem:
    message: str
    episode_id: str | None = None


@dataclass(frozen=True)
class Check:
    """The result of `check`. Journals are no damage: they are running, or wait to be recovered."""

    episodes: int
    problems: list[Problem]
    running: list[str]
    recoverable: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems


def check(path: StorePath, progress: Progress = iter) -> Check:
    """Verify the log and every file of every episode, and decode every frame and column.

    `progress` may wrap the range of episodes, as `tqdm` does.
    """
    root = locate(path)
    pending.settle(root)
    # A live writer makes a journal, then a shard, then an entry, and then drops the journal.
    # Looking in this order, a shard with neither is no commit in progress.
    storage = storage_of(root)
    shards = set(storage.names("shards"))
    uploads = storage.uploads()
    running, recoverable = waiting_journals(root)
    drafts = [name for writer in writers_of(root) for name in drafts_of(writer)]
    catalog = read_catalog(root, checkpoints=False)
    unlisted = shards - {
        *running,
        *recoverable,
        *drafts,
        *uploads,
        *catalog.shards(),
        *catalog.removed,
    }
    problems = [*_log_problems(root, catalog, unlisted)]
    store, sound = Store(root, catalog), set[str]()
    for episode in fetched((store[index] for index in progress(range(len(store)))), anew=True):
        if why := damage_of(episode, with_files=reader_of(episode).place.shard not in sound):
            problems.append(Problem(why, episode.id))
        else:
            sound.add(reader_of(episode).place.shard)
    return Check(len(store), problems, running, recoverable)


def _log_problems(root: Root, catalog: Catalog, unlisted: set[str]) -> Iterator[Problem]:
    for why in catalog.unreadable:
        yield Problem(f"The log is damaged ({why}). {how_to_mend(root)}")
    for name in Log(root).checkpoints.damaged():
        yield Problem(f"{name} is damaged. Delete it: it only makes opening faster.")
    for shard in sorted(unlisted):
        if storage_of(root).is_folder(f"shards/{shard}"):
            yield Problem(
                f"No log entry that can be read lists shards/{shard}, so its episode is left out. "
                "Restore the entry from a copy.",
                shard,
            )


def damage_of(episode: Episode, with_files: bool = True) -> str | None:
    """`with_files` verifies the whole of each file that it shares, but for the frames."""
    reader, spec = reader_of(episode.untrimmed), episode.spec
    chunks = {arrays.chunks_path(column) for column in spec.framed}
    try:
        for name in sorted(reader.place.files.keys() - chunks) if with_files else ():
            reader.verify(name)
        for column in spec.stored:
            rows = episode.recorded_length + column.per_observation
            batch = max(1, _BATCH_BYTES // max(column.nbytes, 8192))
            for start in range(0, rows, batch):
                reader.read(column, start, min(start + batch, rows))
    except DamageError as error:
        return str(error)
    return None
