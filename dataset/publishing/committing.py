"""Makes changes to a repository in few commits, and waits out a Hub that is busy."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)

from demoreel.dataset.publishing import changes as limits
from demoreel.dataset.publishing.changes import FileChange, Remote, is_same, size_of
from demoreel.dataset.storage.hub.repos import HubError, talking_about
from demoreel.schemas.errors import some_of

T = TypeVar("T")

WAITS = (1, 4, 16, 60)  # Seconds before each new attempt, where the Hub does not say how long.
_LONGEST_WAIT = 3700  # The quota of commits is by the hour.

logger = logging.getLogger("demoreel")


class OvertakenError(HubError):
    """Someone else has committed to the repository since we listed its files."""


class Repository:
    """A dataset on the Hub, as it was when this object was made. `head` is None if it is new."""

    def __init__(self, name: str) -> None:
        self.name, self._api = name, HfApi(library_name="demoreel")
        self._named: dict[str, Any] = {"repo_id": name, "repo_type": "dataset"}
        self.url = f"{self._api.endpoint}/datasets/{name}"
        self.head, self.is_private, self.files = self.patiently(self._look)
        self.has_changed = False

    def apply(self, changes: Iterable[FileChange], private: bool) -> None:
        waiting: list[Any] = []
        sent, carried, must_end = set[str](), 0, False
        for change in filter(len, changes):
            is_full = len(waiting) + len(change) > limits.FILES_IN_A_COMMIT
            if waiting and (must_end or is_full or carried >= limits.SMALL_IN_A_COMMIT):
                self._commit(waiting)
                waiting, carried = [], 0
            additions = self._uploaded(change, private)
            carried += sum(_carried(added.path_or_fileobj) for added in additions)
            waiting += [*additions, *map(CommitOperationDelete, change.deleted)]
            sent.update(change.files)
            sent.difference_update(change.deleted)
            must_end = change.ends_commit
        if waiting:
            self._commit(waiting)
        if sent and (lacking := sorted(sent - self.patiently(self._look)[2].keys())):
            raise HubError(
                f"The Hub has passed over {some_of(lacking)}. Take them out of the .gitignore of "
                f"{self.name}, and push again."
            )

    def tag(self, name: str) -> None:
        def move() -> None:
            with suppress(errors.RevisionNotFoundError):
                self._api.delete_tag(**self._named, tag=name)
            self._api.create_tag(**self._named, tag=name, revision=self.head)

        self.patiently(move)

    def patiently(self, request: Callable[[], T]) -> T:
        """Make a request, and retry it if the failure may be temporary."""
        for attempt in count():
            try:
                with talking_about(self.name):
                    return request()
            except HubError as error:
                if not error.may_pass or attempt == len(WAITS):
                    raise
                _wait(error, attempt)
        raise AssertionError

    def _look(self) -> tuple[str | None, bool, Remote]:
        try:
            info = self._api.dataset_info(self.name, expand=["sha", "private"])
        except errors.GatedRepoError:
            raise
        except errors.RepositoryNotFoundError:
            return None, True, {}
        tree = self._api.list_repo_tree(**self._named, recursive=True, revision=info.sha)
        return info.sha, bool(info.private), {f.path: f for f in tree if isinstance(f, RepoFile)}

    def _uploaded(self, change: FileChange, private: bool) -> list[Any]:
        if self.head is None:
            self.patiently(
                lambda: self._api.create_repo(**self._named, private=private, exist_ok=True)
            )
            self.head = self.patiently(self._look)[0]
        if not change.is_fleeting:
            return [CommitOperationAdd(*file) for file in change.files.items()]
        additions = [CommitOperationAdd(name, _held(c)) for name, c in change.files.items()]
        with _without_bars():
            self.patiently(
                partial(self._api.preupload_lfs_files, **self._named, additions=additions)
            )
        return additions

    def _commit(self, operations: list[Any]) -> None:
        message, attempts = f"Change {len(operations):,} files with demoreel", count()

        def send() -> str | None:
            if next(attempts) and (now := self._look())[0] != self.head:
                if not all(_is_done(operation, now[2]) for operation in operations):
                    raise OvertakenError(
                        f"Someone else is pushing to {self.name}. Try again when they have done."
                    )
                return now[0]  # It arrived, but the reply was lost.
            made = self._api.create_commit(
                **self._named,
                operations=operations,
                commit_message=message,
                parent_commit=self.head,
            )
            return str(made.oid)

        self.head, self.has_changed = self.patiently(send), True


@contextmanager
def _without_bars() -> Iterator[None]:
    """Hide the client's progress bars. It would draw one for each shard, over ours."""
    if were_on := not are_progress_bars_disabled():
        disable_progress_bars()
    try:
        yield
    finally:
        if were_on:
            enable_progress_bars()


def _held(content: Path | bytes) -> Path | bytes:
    """Read a small file into memory, since its folder will be gone by the time of its commit."""
    if isinstance(content, Path) and size_of(content) < limits.SMALL:
        return content.read_bytes()
    return content


def _carried(content: str | bytes) -> int:
    """Return the most bytes that a file can add to a commit. Uploaded files add none."""
    size = size_of(content if isinstance(content, bytes) else Path(content))
    return size if size < limits.SMALL else 0


def _is_done(operation: Any, files: Remote) -> bool:
    there = files.get(operation.path_in_repo)
    if isinstance(operation, CommitOperationDelete) or there is None:
        return isinstance(operation, CommitOperationDelete) == (there is None)
    if there.lfs:
        return bool(there.lfs.sha256 == operation.upload_info.sha256.hex())
    with operation.as_file() as file:
        return is_same(file.read(), there)


def _wait(error: HubError, attempt: int) -> None:
    seconds = WAITS[attempt] if error.wait is None else error.wait
    if seconds > _LONGEST_WAIT:
        raise error
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if error.wait is not None or left > 10:
            logger.warning("The Hub is busy. Going on in %d s.", round(left))
        time.sleep(min(left, 60))
