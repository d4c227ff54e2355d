"""The commits that this process has begun, so that it can read what it has just recorded."""

import os
from concurrent.futures import Future, wait
from typing import Any

from demoreel.dataset.storage import Root

_pending: dict[Future[Any], Root] = {}

if hasattr(os, "register_at_fork"):  # A child has none of the threads that would finish them.
    os.register_at_fork(after_in_child=_pending.clear)


def track(root: Root, commit: Future[Any]) -> None:
    _pending[commit] = root
    commit.add_done_callback(lambda done: _pending.pop(done, None))


def settle(root: Root) -> None:
    wait([commit for commit, target in _pending.copy().items() if target == root])
