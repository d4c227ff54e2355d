"""The commits that this process has begun, so that it can read what it has just recorded."""

import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from demoreel.dataset.storage import Root

_pending: dict[Future[Any], tuple[Root, Callable[[], None] | None]] = {}

if hasattr(os, "register_at_fork"):  # A child has none of the threads that would finish them.
    os.register_at_fork(after_in_child=_pending.clear)


def track(root: Root, commit: Future[Any], hurry: Callable[[], None] | None = None) -> None:
    """Remember a commit in progress. `hurry` starts it if it is waiting for more episodes."""
    _pending[commit] = root, hurry
    commit.add_done_callback(lambda done: _pending.pop(done, None))


def settle(root: Root) -> None:
    """Wait for all the commits that this process has begun in a store."""
    commits = {commit: hurry for commit, (own, hurry) in _pending.copy().items() if own == root}
    for hurry in filter(None, commits.values()):
        hurry()
    wait(commits)
