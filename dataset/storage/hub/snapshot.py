"""A published store is read in the client's own cache, and each file is fetched when first needed.

The cache keeps a folder for each commit, so its path alone says what to fetch. No store can make a
reader call the network by what it holds.
"""

import errno
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import CorruptError
from demoreel.dataset.storage.folder import Folder
from demoreel.dataset.storage.hub.repos import SCHEME, HubError, parse, talking_about
from demoreel.schemas.errors import StoreError
from demoreel.schemas.places import EPISODES

FIRST_ENTRY = "log/000000000001.json"

_SNAPSHOT = re.compile(r"datasets--([\w.-]+?)--([\w.-]+)/snapshots/([0-9a-f]{40})")
_LOG_FILE = re.compile(r"log/[0-9]{12}\.(json|v[0-9]+\.[0-9a-f]{8}\.parquet)")
_THREADS = 8
_MOST_ENTRIES = 100_000  # More than the Hub keeps in a folder.


class Snapshot(Folder):
    def __init__(self, root: Path, repo: str, commit: str) -> None:
        super().__init__(root)
        self.repo, self.commit = repo, commit

    def path(self, name: str) -> Path:
        if (path := super().path(name)).exists():
            return path
        if earlier := self._fetched_earlier(name):
            return earlier
        if not download(self.repo, name, self.commit):
            raise OSError(errno.EINVAL, "it was not published", name)
        return path

    def _fetched_earlier(self, name: str) -> Path | None:
        """Find a shard's file in the cache of another commit. Steps and frames never change."""
        if not name.startswith("shards/") or name.endswith(EPISODES):
            return None
        paths = (self.root.with_name(commit) / name for commit in disk.all_names(self.root.parent))
        return next(filter(Path.exists, paths), None)

    def names(self, folder: str, after: str = "") -> list[str]:
        """List the files that have been fetched, and every log entry before the latest."""
        names = super().names(folder)
        numbers = [int(name[:12]) for name in names if _LOG_FILE.fullmatch(f"{folder}/{name}")]
        earlier = range(1, min(max(numbers, default=0), _MOST_ENTRIES))
        return list({*names, *(f"{number:012}.json" for number in earlier)})

    def read_all(
        self, names: Iterable[str], most: int | None = None
    ) -> Iterator[bytes | OSError | CorruptError]:
        self.fetch_all(names := list(names))
        return super().read_all(names, most)

    def may_write(self) -> bool:
        return False

    def require_writable(self) -> None:
        raise StoreError(
            f"{self.repo} is on the Hub, where it can only be read. Make a copy to change: "
            f"demoreel merge FOLDER {SCHEME}datasets/{self.repo}"
        )

    def fetch_all(self, names: Iterable[str]) -> None:
        """Download the files that are not cached yet. Ignore any that the Hub does not have."""
        lacking = [name for name in names if not (self.root / name).exists()]
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(lambda name: download(self.repo, name, self.commit), lacking))


def open_snapshot(url: str) -> Path:
    """Fetch enough of a published store's log to open it, and return its folder in the cache."""
    from huggingface_hub import HfApi

    repo, revision = parse(url)
    _check_hub(repo, revision)
    if not (first := download(repo, FIRST_ENTRY, revision)):
        raise HubError(
            f"{repo} holds no demoreel store. If it holds an export or another tool's data, make "
            f"a store of it with `demoreel import {SCHEME}datasets/{repo} STORE`."
        )
    snapshot = Snapshot(first.parents[1].resolve(), repo, first.parents[1].name)
    # The checkpoint is fetched last, so if it is here, so is the latest entry.
    if not any(name.endswith(".parquet") for name in disk.visible_names(snapshot.root / "log")):
        with talking_about(repo):
            tree = HfApi().list_repo_tree(
                repo, "log", revision=snapshot.commit, repo_type="dataset"
            )
            names = sorted(file.path for file in tree if _LOG_FILE.fullmatch(file.path))
        for ending in (".json", ".parquet"):
            snapshot.fetch_all([name for name in names if name.endswith(ending)][-1:])
    return snapshot.root


@lru_cache(maxsize=256)
def snapshot_at(root: Path) -> Snapshot | None:
    if match := _SNAPSHOT.fullmatch("/".join(root.parts[-3:])):
        from huggingface_hub import constants

        if root.parents[2] == Path(os.path.realpath(constants.HF_HUB_CACHE)):
            return Snapshot(root, f"{match[1]}/{match[2]}", match[3])
    return None


def _check_hub(repo: str, revision: str | None) -> None:
    """Check that the Hub answers. If not, the client would silently serve its cache."""
    from huggingface_hub import HfApi, constants

    try:
        if not constants.HF_HUB_OFFLINE:
            with talking_about(repo):
                wait = constants.HF_HUB_ETAG_TIMEOUT
                HfApi().dataset_info(repo, revision=revision, expand=["sha"], timeout=wait)
    except HubError as error:
        if not error.may_pass:
            raise
        warnings.warn(f"{error} What is cached of it may be out of date.", stacklevel=2)


def download(repo: str, name: str, revision: str | None) -> Path | None:
    """Download a file into the client's cache. Return None if the Hub has no such file."""
    from huggingface_hub import errors, hf_hub_download

    with talking_about(repo):
        try:
            return Path(hf_hub_download(repo, name, repo_type="dataset", revision=revision))
        except errors.LocalEntryNotFoundError:  # The Hub could not be reached.
            raise
        except errors.EntryNotFoundError:
            return None
