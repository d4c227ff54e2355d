"""What a repository must come to hold, for a store."""

import re
from collections.abc import Iterable
from pathlib import Path

from demoreel.dataset.check import damage_of
from demoreel.dataset.checkpoints import checkpoint_of
from demoreel.dataset.exporters.contents import CARD
from demoreel.dataset.hub.parcels import (
    Content,
    Parcel,
    Remote,
    card_of,
    is_same,
    require_empty,
    require_within_limits,
)
from demoreel.dataset.hub.repos import SCHEME
from demoreel.dataset.log import entry_name
from demoreel.dataset.storage import storage_of
from demoreel.dataset.storage.folder import Folder
from demoreel.dataset.storage.snapshot import FIRST_ENTRY
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import DamageError, InputError

_STORE_CARD = """\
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


def store_parcel(store: Store, repo: str, remote: Remote, progress: Progress) -> Parcel:
    """Shards first. The latest entry and its checkpoint then switch readers over, all at once."""
    entries = [entry_name(version) for version in range(1, store.version + 1)]
    _require_same_store(store, repo, remote, entries)
    places = [store._catalog.place(row) for row in store._rows.tolist()]
    sizes = {
        f"shards/{p.shard}/{name}": file.size for p in places for name, file in p.files.items()
    }
    require_within_limits(
        sizes | dict.fromkeys(entries, 0),
        f"`demoreel merge NEW {store.path}` makes a copy that has few files, and a short log",
    )
    new = [name for name, size in sizes.items() if name not in remote or remote[name].size != size]
    changed = {name.split("/")[1] for name in new}
    for position in progress([at for at, place in enumerate(places) if place.shard in changed]):
        if why := damage_of(store[position]):
            raise DamageError(f"{why} Or drop it. Nothing was pushed.")

    def located(names: Iterable[str]) -> dict[str, Content]:
        return {name: _file_of(store, name) for name in names}

    lacking = [name for name in entries if name not in remote]
    needed = [name for name in lacking if name in (FIRST_ENTRY, entries[-1])]
    parcel = Parcel(located(new), located(needed))
    parcel.last = located(name for name in lacking if name not in needed)
    current = entries[-1].removesuffix("json")
    checkpoints = [name for name in remote if re.fullmatch(r"log/.*\.parquet", name)]
    if not any(name.startswith(current) for name in checkpoints):
        name, data = checkpoint_of(store._catalog)
        parcel.at_once[name] = data
    parcel.at_once |= _store_card(store, repo, remote)
    parcel.stale = [name for name in checkpoints if not name.startswith(current)]
    parcel.stale += [name for name in remote if name.startswith("shards/") and name not in sizes]
    parcel.notes = list(_hidden_in(store))
    return parcel


def _file_of(store: Store, name: str) -> Path:
    folder = storage_of(store.path)
    assert isinstance(folder, Folder)
    return folder.path(name)


def _store_card(store: Store, repo: str, remote: Remote) -> dict[str, Content]:
    """The store's own README, if it has one. A card that was written on the Hub is left alone."""
    if Path(store.path, CARD).is_file():
        own = card_of(_file_of(store, CARD)).encode()
        return {} if CARD in remote and is_same(own, remote[CARD]) else {CARD: own}
    card = _STORE_CARD.format(repo=repo, url=f"{SCHEME}datasets/{repo}")
    return {} if CARD in remote else {CARD: card.encode()}


def _hidden_in(store: Store) -> Iterable[str]:
    dropped = store._catalog.column("shard", store._catalog.rows(dropped=True)).to_pylist()
    shards = set(store._fact("shard").to_pylist())
    if sharing := sum(shard in shards for shard in dropped):
        yield (
            f"Dropped episodes that share a shard with others ({sharing:,}) go with it. To leave "
            "them out, run `demoreel compact` first."
        )
    if trimmed := len(store.where("offset or trimmed_end")):
        yield f"The hidden steps of trimmed episodes and branches ({trimmed:,}) go too, for replay."


def _require_same_store(store: Store, repo: str, remote: Remote, entries: list[str]) -> None:
    theirs = sorted(name for name in remote if re.fullmatch(r"log/[0-9]{12}\.json", name))
    if not theirs:
        require_empty(repo, (name for name in remote if not name.startswith("shards/")))
    elif theirs[-1] > entries[-1] or not all(
        is_same(_file_of(store, name), remote[name]) for name in (theirs[0], theirs[-1])
    ):
        raise InputError(
            f"{repo} holds versions that {store.path} does not, so it is another store or a later "
            "one. Push to a new repository."
        )
