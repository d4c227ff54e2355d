"""Reads every byte of a store, and names what is damaged."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from demoreel.dataset.damage import damage_of, episodes_in
from demoreel.dataset.fetching import fetched
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.journal import episodes_in_journal
from demoreel.dataset.format.log import Log, how_to_mend
from demoreel.dataset.format.root import StorePath, locate, read_catalog
from demoreel.dataset.storage import Root, disk, pending, storage_of
from demoreel.dataset.storage.checksums import UNREADABLE, reason
from demoreel.dataset.storage.hub.snapshot import Snapshot
from demoreel.dataset.storage.locks import folders_in, writers_of
from demoreel.dataset.store import Store, reader_of
from demoreel.dataset.writing.drafts import drafts_of
from demoreel.dataset.writing.recovery import waiting_journals
from demoreel.schemas.arguments import Progress
from demoreel.schemas.commit import Commit
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import StoreError
from demoreel.schemas.spec import Spec


@dataclass(frozen=True)
class Problem:
    """One piece of damage that `check` found.

    Attributes:
        message: What is damaged, and how to mend it.
        episode_id: The episode that is affected, if there is one.
    """

    message: str
    episode_id: str | None = None


@dataclass(frozen=True)
class Check:
    """What `check` found. An episode that is still in the journal does not count as damage.

    Attributes:
        episodes: How many episodes the store shows.
        problems: Everything that is damaged.
        running: The journals that live writers are still writing.
        recoverable: The journals of dead writers, which `recover` would commit.
    """

    episodes: int
    problems: list[Problem]
    running: list[str]
    recoverable: list[str]

    @property
    def ok(self) -> bool:
        """Whether nothing is damaged."""
        return not self.problems


def check(store: StorePath, *, progress: Progress = iter) -> Check:
    """Read a whole store, and report everything that is damaged.

    This verifies the log, every shard that gc has not deleted, and the journals of dead writers. It
    decodes every frame and every column.

    Args:
        store: The store's path or URL.
        progress: A function that wraps the work, such as `tqdm`.

    Example:
        result = demoreel.check("data/wood")
        print(result.ok, [problem.message for problem in result.problems])
    """
    root = locate(store)
    pending.settle(root)
    with disk.reading(root):
        unclaimed = unclaimed_shards(root)
        running, recoverable = waiting_journals(root)
        catalog = read_catalog(root, checkpoints=False)
        opened = Store(root, catalog)
        problems = [
            *_log_problems(root, catalog, unclaimed - catalog.shards() - catalog.removed),
            *(Problem(why, episode.id) for episode, why in _damaged(opened, progress)),
            *_problems_of_the_past(opened, progress),
            *_journal_problems(root, opened.spec, recoverable),
        ]
    return Check(len(opened), problems, running, recoverable)


def unclaimed_shards(root: Root) -> set[str]:
    """Return the shards that no writer is working on. A log read later should list them all."""
    # A live writer makes a journal, then a shard, then an entry, and then drops the journal.
    storage = storage_of(root)
    shards = set(storage.names("shards")).difference(storage.uploads())
    for writer in writers_of(root):
        shards -= {*drafts_of(writer), *(journal.name for journal in folders_in(writer))}
    return shards


def _damaged(episodes: Store | list[Episode], progress: Progress) -> Iterator[tuple[Episode, str]]:
    sound = set[str]()
    for episode in fetched((episodes[at] for at in progress(range(len(episodes)))), anew=True):
        places = reader_of(episode).place, *(layer.place for layer in episode.layers.values())
        shards = {place.shard for place in places if place}
        if why := damage_of(episode, with_files=not shards <= sound):
            yield episode, why
        else:
            sound |= shards


def _log_problems(root: Root, catalog: Catalog, unlisted: set[str]) -> Iterator[Problem]:
    for why in catalog.unreadable:
        yield Problem(f"The log is damaged ({why}). {how_to_mend(root)}")
    for name, why in Log(root).unsound_checkpoints().items():
        yield Problem(
            f"The checkpoint {name} cannot be used ({why}). Delete it, or run `demoreel repair "
            f"{root}`: it only makes opening faster."
        )
    for shard in sorted(unlisted):
        # A writer may have given it up since it was seen.
        if storage_of(root).is_folder(f"shards/{shard}"):
            yield Problem(
                f"No log entry that can be read lists shards/{shard}, so what it holds is left "
                f"out. Restore the entry from a copy, or run `demoreel repair {root}`.",
                shard,
            )


def _problems_of_the_past(store: Store, progress: Progress) -> Iterable[Problem]:
    """Find damage in what only dropped episodes and earlier versions use. The Hub has neither."""
    root, catalog = store.path, store._catalog
    if isinstance(storage_of(root), Snapshot):
        return []
    if catalog.former <= catalog.removed and len(store) == len(catalog.table):
        return []
    log, kept = Log(root), set(storage_of(root).names("shards")) - catalog.removed
    seen = set(zip(*(store._fact(name).to_pylist() for name in ("shard", "id")), strict=True))
    unseen = [
        episode
        for commit in log.entries(log.extent()[0])
        if isinstance(commit, Commit) and commit.version <= catalog.version
        for shard in (*commit.add, *commit.repack)
        if shard.id in kept and any((shard.id, r.id) not in seen for r in shard.episodes)
        for episode in episodes_in(root, store.spec, shard)
        if (shard.id, episode.id) not in seen
    ]
    damaged = list(_damaged(unseen, progress))
    removed = log.catch_up(catalog).removed  # gc may have run meanwhile.
    return [
        Problem(f"In what only earlier versions use, and gc will delete: {why}")
        for episode, why in damaged
        if reader_of(episode).place.shard not in removed
    ]


def _journal_problems(root: Root, spec: Spec, dead: list[str]) -> Iterator[Problem]:
    for journal in (j for writer in writers_of(root) for j in folders_in(writer) if j.name in dead):
        if why := _journal_damage(journal, spec):
            yield Problem(
                f"The journal of episode {journal.name} is damaged ({why}). "
                f"`demoreel recover {root}` keeps the steps that can be read.",
                journal.name,
            )


def _journal_damage(journal: Path, spec: Spec) -> str | None:
    try:
        ((reader, _),) = deque(episodes_in_journal(journal, spec), 1)
    except FileNotFoundError:  # It has just been recovered.
        return None
    except (*UNREADABLE, StoreError) as error:
        if disk.is_refusal(error):
            raise
        return f"{journal}: {reason(error)}"
    return reader.damaged and f"{journal / reader.damaged}: it fails its checksum"
