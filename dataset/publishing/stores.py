"""Plans the changes that publish a store.

The repository gets a new store, made from the episodes as they are shown. They are packed into
shards whose ids follow from their contents, so a later push can tell which shards to keep. The log
has no history: it lists the shards, and its last entry names the version that they came from.
"""

import hashlib
import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import msgspec

from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.checkpoints import checkpoint_of
from demoreel.dataset.format.layers import layer_of
from demoreel.dataset.format.log import Log, encode_entry, entry_name, proposal
from demoreel.dataset.format.shard_writer import episodes_file
from demoreel.dataset.formats.exporting.card import model_labelled
from demoreel.dataset.formats.exporting.contents import CARD
from demoreel.dataset.publishing.changes import (
    MOST_BYTES,
    FileChange,
    Remote,
    card_of,
    lacking,
    require_empty,
    require_within_limits,
)
from demoreel.dataset.publishing.layers import layer_changes
from demoreel.dataset.publishing.shown import as_published
from demoreel.dataset.storage import disk, storage_of
from demoreel.dataset.storage.checksums import list_bytes
from demoreel.dataset.storage.hub.repos import SCHEME
from demoreel.dataset.storage.hub.snapshot import download
from demoreel.dataset.store import Store, reader_of
from demoreel.dataset.writing import packing
from demoreel.schemas.arguments import Progress
from demoreel.schemas.commit import Commit, Shard
from demoreel.schemas.episode import Episode, EpisodeRecord
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.layers import Attachment
from demoreel.schemas.places import EPISODES, File

USUAL_FILES = 3500  # Shards grow past their usual size, so that a store has no more.
ROWS_AN_ENTRY = 2048  # Of the local catalog, so that an edit rewrites one small entry.

_ENTRY = re.compile(r"log/[0-9]{12}\.json")
_CHECKPOINT = re.compile(r"log/[0-9]{12}\..*\.parquet")
_ORIGIN = re.compile(r"version ([0-9]{1,12}) of its source, ([0-9a-f]{16})")
_CARD = """\
---
tags: [demoreel, imitation-learning]
viewer: false
---

# {repo}

Demonstrations for imitation learning, as a demoreel store. Each file is fetched when it is needed.

```python
import demoreel

store = demoreel.open("{url}")
data = demoreel.WindowDataset(store, window=16)
```

`demoreel info {url}` describes it, and `demoreel ls` says who or what played each episode.
"""

Files = dict[str, File]


@dataclass
class _PlannedShard:
    """The episodes of one published shard."""

    positions: list[int] = field(default_factory=list)  # In the store.
    records: list[EpisodeRecord] = field(default_factory=list)
    total_rewards: list[float | None] = field(default_factory=list)
    rows: int = 0
    size: float = 0

    def add(self, position: int, episode: Episode) -> None:
        place, rows = reader_of(episode).place, episode.recorded_length + 1
        self.positions.append(position)
        self.records.append(episode.record)
        self.total_rewards.append(reader_of(episode).total_reward)
        self.rows += rows
        self.size += packing.size_of(place) * rows / place.shard_rows

    @property
    def id(self) -> str:
        """The shard's id, a hash of every fact that decides its steps and frames."""
        facts = [(r.id, r.offset, r.length, r.withheld_steps, r.relabelled) for r in self.records]
        return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:16]


def store_changes(
    store: Store, repo: str, remote: Remote, replace: bool, progress: Progress
) -> Iterator[FileChange]:
    """Yield the changes to make. Shards go first, and then a checkpoint switches readers over."""
    card, published = _card(store, repo, remote), _published(store, repo, remote, replace)
    batches, known = _batches(store, published), _files_of_shards(published, remote)
    _require_room(store, batches)
    shards, facts, layered = [], {}, []
    for batch in (batches[at] for at in progress(range(len(batches)))):
        if not (files := known.get(shard_id := batch.id)):
            with tempfile.TemporaryDirectory() as scratch:
                files = _pack(store, batch, folder := Path(scratch, shard_id))
                paths = {f"shards/{shard_id}/{name}": folder / name for name in files}
                yield FileChange(lacking(paths, remote), is_fleeting=True)
        else:  # Its steps are there, but an edit may have changed its facts.
            data = episodes_file(store.spec, batch.records)
            facts[f"shards/{shard_id}/{EPISODES}"] = data
            files = files | {EPISODES: list_bytes(data)}
        group = store.spec.frames.group
        records, totals = tuple(batch.records), tuple(batch.total_rewards)
        shards.append(
            Shard(id=shard_id, episodes=records, files=files, group=group, total_rewards=totals)
        )
        episodes = [store[position] for position in batch.positions] if store.spec.layers else []
        layered.append((yield from layer_changes(episodes, known, remote)))
    commits = _log_of(store, batches, shards, layered)
    log = {entry_name(commit.version): encode_entry(commit) for commit in commits}
    checkpoint, data = checkpoint_of(Catalog().after(commits))
    ends = {name: log.pop(name) for name in (entry_name(1), entry_name(len(commits)))}
    switch = ends | {checkpoint: data} | card
    outdated = [n for n in remote if n.startswith("log/") and n not in log and n not in switch]
    yield FileChange(lacking(switch, remote), outdated)
    yield from (FileChange({name: data}) for name, data in lacking(log | facts, remote).items())
    used = {f"shards/{shard.id}/{name}" for shard in shards for name in shard.files}
    places = {p.shard: p for own in layered for each in own if (p := layer_of(each).place)}
    used |= {f"shards/{shard}/{name}" for shard, place in places.items() for name in place.files}
    yield from (FileChange({}, [n]) for n in remote if n.startswith("shards/") and n not in used)


def _batches(store: Store, published: Catalog) -> list[_PlannedShard]:
    """Group episodes into shards. Published episodes stay together, and new ones get new shards."""
    ids, shards = (published.table[name].to_pylist() for name in ("id", "shard"))
    homes = dict(zip(ids, shards, strict=True))
    least = math.ceil(len(store) * _files_in_a_shard(store) / USUAL_FILES)
    batches: list[_PlannedShard] = []
    for home, members in groupby(enumerate(store), lambda pair: homes.get(pair[1].id)):
        batches.append(_PlannedShard())
        for position, episode in members:
            if home is None and _is_full(batches[-1], least):
                batches.append(_PlannedShard())
            batches[-1].add(position, as_published(episode))
    return batches


def _is_full(batch: _PlannedShard, least: int) -> bool:
    is_large = batch.rows >= packing.USUAL_STEPS or batch.size >= packing.MOST_BYTES
    return (is_large and len(batch.records) >= least) or batch.size >= MOST_BYTES / 5


def _files_in_a_shard(store: Store) -> int:
    layers = sum(4 if column.is_frame else 2 for column in store.spec.with_role("layer"))
    return 2 + bool(store.spec.framed) + 2 * len(store.spec.framed) + layers


def _require_room(store: Store, batches: Sequence[_PlannedShard]) -> None:
    files = range(_files_in_a_shard(store))
    sizes = {f"shards/{b.id}/{n}": int(b.size) * (not n) for b in batches for n in files}
    require_within_limits(sizes, "Push to a new repository, which packs it anew, or push less")


def _pack(store: Store, batch: _PlannedShard, folder: Path) -> Files:
    folder.mkdir()
    episodes = [as_published(store[position]) for position in batch.positions]
    try:
        return packing.pack(folder.parent, folder, episodes, {}).files
    except DamageError as error:
        raise DamageError(f"{error} Or drop it. No new version was published.") from error


def _log_of(
    store: Store,
    batches: Sequence[_PlannedShard],
    shards: Sequence[Shard],
    layered: Sequence[list[Attachment]],
) -> list[Commit]:
    """Build the published log. It uses the source's times, so unchanged entries stay the same."""
    listed, log = defaultdict[int, list[Shard]](list), Log(store.path)
    attached = defaultdict[int, list[Attachment]](list)
    for batch, shard, attachments in zip(batches, shards, layered, strict=True):
        listed[number := int(store._rows[batch.positions[0]]) // ROWS_AN_ENTRY].append(shard)
        attached[number] += attachments
    created, origin = log.commit(1).time, _origin(store, store.version)
    parts = [(proposal("create", spec=store.spec.bare), created)]
    for number in range(max(listed, default=-1) + 1):
        own, layers = tuple(listed[number]), tuple(attached[number])
        times = (record.started_at or 0 for shard in own for record in shard.episodes)
        parts.append((proposal("publish", add=own, layers=layers), max(created, *times, 0)))
    parts.append((proposal("publish", origin), log.commit(store.version).time))
    return [
        msgspec.structs.replace(commit, version=version, time=time)
        for version, (commit, time) in enumerate(parts, 1)
    ]


def _origin(store: Store, version: int) -> str:
    entry = storage_of(store.path).read(entry_name(version))
    return f"version {version} of its source, {hashlib.sha256(entry).hexdigest()[:16]}"


def _published(store: Store, repo: str, remote: Remote, replace: bool) -> Catalog:
    """Return the catalog that an earlier push of this store left in the repository."""
    last = max(filter(_ENTRY.fullmatch, remote), default=None)
    if last is None:
        require_empty(repo, (name for name in remote if not name.startswith("shards/")))
        return Catalog()
    entry, version = _fetched(repo, last), int(last[4:16])
    if (origin := _ORIGIN.search(entry[:1000].decode("latin-1"))) and (
        int(origin[1]) <= store.version and origin[0] == _origin(store, int(origin[1]))
    ):
        saved = max(filter(_CHECKPOINT.fullmatch, remote), default=None)
        return Catalog.from_checkpoint(version, _fetched(repo, saved)) if saved else Catalog()
    # The first release pushed the store's own log.
    is_ours = version <= store.version and entry == storage_of(store.path).read(last)
    if not (is_ours or replace):
        raise InputError(
            f"{repo} holds versions that {store.path} does not, so it is another store or a later "
            "one. Push to a new repository, or give --replace."
        )
    return Catalog()


def _fetched(repo: str, name: str) -> bytes:
    path = download(repo, name, None)
    return path.read_bytes() if path else b""


def _files_of_shards(published: Catalog, remote: Remote) -> dict[str, Files]:
    """Map the id of each published shard to its files, unless any of them is missing."""
    rows = {shard: row for row, shard in enumerate(published.table["shard"].to_pylist())}
    listed = {shard: published.place(row).files for shard, row in rows.items()}
    listed |= {place.shard: place.files for place in published.layer_places(published.rows())}
    return {
        shard: files
        for shard, files in listed.items()
        if all(f"shards/{shard}/{name}" in remote for name in files)
    }


def _card(store: Store, repo: str, remote: Remote) -> dict[str, bytes]:
    """Return the store's README, or else a default card if the repository has none."""
    if isinstance(store.path, Path) and (store.path / CARD).is_file():
        with disk.reading(store.path):
            return {CARD: card_of(disk.inside(store.path, CARD)).encode()}
    card = _CARD.format(repo=repo, url=f"{SCHEME}datasets/{repo}")
    if said := model_labelled(store):
        card += f"\n{said.strip()}\n"
    return {} if CARD in remote else {CARD: card.encode()}
