"""What a repository must come to hold, for a store or for an export, and in what order."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from demoreel.dataset import disk
from demoreel.dataset.check import damage_of
from demoreel.dataset.checksums import UNREADABLE, reason
from demoreel.dataset.exporters.manifest import MANIFEST
from demoreel.dataset.hub.repos import SCHEME
from demoreel.dataset.hub.snapshots import FIRST_ENTRY, stored_file
from demoreel.dataset.log import checkpoint_of, entry_name
from demoreel.dataset.store import Store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import DamageError, InputError

# The Hub's limits.
MOST_FILES, MOST_IN_A_FOLDER, MOST_BYTES = 100_000, 10_000, 50 * 10**9

CARD = "README.md"
_OF_ANY_REPO = re.compile(r"\.git\w+|README\.md|LICEN[CS]E(\.\w+)?")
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

Content = Path | bytes
Remote = Mapping[str, Any]  # The client's RepoFile, by path.


@dataclass
class Parcel:
    """Each stage is committed before the next. Files of `at_once` go in one commit."""

    first: dict[str, Content] = field(default_factory=dict)
    at_once: dict[str, Content] = field(default_factory=dict)
    last: dict[str, Content] = field(default_factory=dict)
    stale: list[str] = field(default_factory=list)
    tag: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> dict[str, Content]:
        return self.first | self.at_once | self.last


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def store_parcel(store: Store, repo: str, remote: Remote, progress: Progress) -> Parcel:
    """Shards first. The latest entry and its checkpoint then switch readers over, all at once."""
    if store.left_out:
        raise DamageError(f"{store.left_out[0]} Restore that file from a copy, and push again.")
    entries = [entry_name(version) for version in range(1, store.version + 1)]
    _require_same_store(store, repo, remote, entries)
    places = [store._catalog.place(row) for row in store._rows.tolist()]
    sizes = {
        f"shards/{p.shard}/{name}": file.size for p in places for name, file in p.files.items()
    }
    _require_within_limits(
        sizes | dict.fromkeys(entries, 0),
        f"`demoreel merge NEW {store.path}` makes a copy that has few files, and a short log",
    )
    new = [name for name, size in sizes.items() if name not in remote or remote[name].size != size]
    changed = {name.split("/")[1] for name in new}
    for position in progress([at for at, place in enumerate(places) if place.shard in changed]):
        if why := damage_of(store[position]):
            raise DamageError(f"{why} Or drop it. Nothing was pushed.")

    def located(names: Iterable[str]) -> dict[str, Content]:
        return {name: stored_file(store.path, name) for name in names}

    lacking = [name for name in entries if name not in remote]
    needed = [name for name in lacking if name in (FIRST_ENTRY, entries[-1])]
    parcel = Parcel(located(new), located(needed), located(n for n in lacking if n not in needed))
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


def export_parcel(folder: Path, repo: str, remote: Remote, progress: Progress) -> Parcel:
    """The data first, and what describes it after."""
    try:
        kind = str(msgspec.json.decode((folder / MANIFEST).read_bytes())["format"])
        found = {name: disk.inside(folder, name) for name in _names_in(folder)}
        files: dict[str, Content] = dict(found)
        tag = None
        if kind == "lerobot":  # Its reader asks for the revision that has its format's name.
            tag = str(msgspec.json.decode(found["meta/info.json"].read_bytes())["codebase_version"])
        if kind == "hf" and CARD in found:
            local = rb"(?<=load_dataset\()'\./.*?'(?=,)"
            files[CARD] = re.sub(local, repr(repo).encode(), found[CARD].read_bytes())
    except UNREADABLE as error:
        raise InputError(f"{folder} is no whole export ({reason(error)}). Export again.") from error
    if MANIFEST not in remote:
        _require_empty(repo, remote.keys() - files.keys())
    sizes = {name: size_of(content) for name, content in files.items()}
    _require_within_limits(sizes, "Export fewer episodes, or in a format that has fewer files")
    parcel = Parcel(tag=tag)
    for name in progress(list(files)):
        if name not in remote or not _is_same(files[name], remote[name]):
            describes = "/" not in name or name.startswith("meta/")
            (parcel.last if describes else parcel.first)[name] = files[name]
    # A reader's pattern would take in what an earlier export left in these folders.
    own = {name.partition("/")[0] for name in files if "/" in name}
    parcel.stale = [name for name in remote if name.partition("/")[0] in own and name not in files]
    return parcel


def _names_in(folder: Path, prefix: str = "") -> Iterable[str]:
    for name in sorted(disk.visible_names(folder)):
        if (folder / name).is_dir() and not (folder / name).is_symlink():
            yield from _names_in(folder / name, f"{prefix}{name}/")
        else:
            yield prefix + name


def _store_card(store: Store, repo: str, remote: Remote) -> dict[str, Content]:
    """The store's own README, if it has one. A card that was written on the Hub is left alone."""
    if (store.path / CARD).is_file():
        own = stored_file(store.path, CARD)
        return {} if CARD in remote and _is_same(own, remote[CARD]) else {CARD: own}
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
        _require_empty(repo, (name for name in remote if not name.startswith("shards/")))
    elif theirs[-1] > entries[-1] or not all(
        _is_same(stored_file(store.path, name), remote[name]) for name in (theirs[0], theirs[-1])
    ):
        raise InputError(
            f"{repo} holds versions that {store.path} does not, so it is another store or a later "
            "one. Push to a new repository."
        )


def _require_empty(repo: str, names: Iterable[str]) -> None:
    if other := next((name for name in sorted(names) if not _OF_ANY_REPO.fullmatch(name)), None):
        raise InputError(f"{repo} holds something else, such as {other}. Push to a new repository.")


def _require_within_limits(sizes: Mapping[str, int], remedy: str) -> None:
    paths = {path for name in sizes for path in (PurePosixPath(name), *PurePosixPath(name).parents)}
    folder, entries = Counter(path.parent for path in paths).most_common(1)[0]
    largest = max(sizes, key=sizes.__getitem__)
    for what, number, most in (
        ("files", len(sizes), MOST_FILES),
        (f"entries in {folder}/", entries, MOST_IN_A_FOLDER),
        (f"bytes in {largest}", sizes[largest], MOST_BYTES),
    ):
        if number > most:
            raise InputError(f"That is {number:,} {what}, and the Hub takes {most:,}. {remedy}.")


def _is_same(content: Content, remote: Any) -> bool:
    """The Hub lists a large file's SHA-256, and for a small one, git's id."""
    if (size := size_of(content)) != remote.size:
        return False
    digest = hashlib.sha256() if remote.lfs else hashlib.sha1(b"blob %d\0" % size)
    if isinstance(content, bytes):
        digest.update(content)
    else:
        with content.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return bool(digest.hexdigest() == (remote.lfs.sha256 if remote.lfs else remote.blob_id))
