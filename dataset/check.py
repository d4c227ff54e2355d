"""Reads every byte of a store, and names what is damaged."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from demoreel.dataset import arrays, disk, pending
from demoreel.dataset.catalog import Catalog
from demoreel.dataset.log import Log
from demoreel.dataset.recovery import waiting_journals
from demoreel.dataset.root import StorePath, read_catalog, resolve
from demoreel.dataset.shard_reader import Cache, EpisodeReader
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


def check(path: StorePath, progress: Callable[[range], Iterable[int]] = iter) -> Check:
    """Verify the log and every file of every episode, and decode every frame and column.

    `progress` may wrap the range of episodes, as `tqdm` does.
    """
    root = resolve(path)
    pending.settle(root)
    # A live writer makes a journal, then a shard, then an entry, and then drops the journal.
    # Looking in this order, a shard with neither is no commit in progress.
    shards = set(disk.visible_names(root / "shards"))
    running, recoverable = waiting_journals(root)
    catalog = read_catalog(root, checkpoints=False)
    unlisted = shards - {*running, *recoverable, *catalog.table["shard"].to_pylist()}
    problems = [*_log_problems(root, catalog, unlisted)]
    for index in progress(range(len(catalog.table))):
        problems += _episode_problems(root, catalog, index)
    return Check(len(catalog.table), problems, running, recoverable)


def _log_problems(root: Path, catalog: Catalog, unlisted: set[str]) -> Iterator[Problem]:
    for why in catalog.unreadable:
        yield Problem(f"The log is damaged ({why}). Restore that file from a copy.")
    for name in Log(root).damaged_checkpoints():
        yield Problem(f"{name} is damaged. Delete it: it only makes opening faster.")
    for shard in sorted(unlisted):
        if (root / "shards" / shard).is_dir():
            yield Problem(
                f"No log entry that can be read lists shards/{shard}, so its episode is left out. "
                "Restore the entry from a copy.",
                shard,
            )


def _episode_problems(root: Path, catalog: Catalog, index: int) -> list[Problem]:
    assert catalog.spec
    record, place = catalog.episode(index)
    reader = EpisodeReader(root, record.id, place, catalog.spec.frames, Cache(_BATCH_BYTES))
    chunks = {arrays.chunks_path(column) for column in catalog.spec.framed}
    try:
        for name in sorted(place.files.keys() - chunks):
            reader.verify(name)
        for column in catalog.spec.stored:
            rows = record.length + column.per_observation
            batch = max(1, _BATCH_BYTES // max(column.nbytes, 8192))
            for start in range(0, rows, batch):
                reader.read(column, start, min(start + batch, rows))
    except DamageError as error:
        return [Problem(str(error), record.id)]
    return []
