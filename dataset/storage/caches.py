"""Where this machine keeps what it has worked out about a store, and could work out again."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from demoreel.dataset.storage.disk import new_id


def cache_folder(purpose: str, *subject: object) -> Path:
    """A folder for that subject, such as a store and a column. It may not exist yet."""
    usual = f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/demoreel"
    top = os.path.expanduser(os.environ.get("DEMOREEL_CACHE") or usual)  # noqa: PTH111  (never raises)
    return Path(top, purpose, digest_of(subject))


def digest_of(value: object) -> str:
    """Of plain numbers, texts, lists and tuples."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


@contextmanager
def filling(path: Path) -> Iterator[Path]:
    """A draft that takes that name once it is whole. Only its user can read it."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{new_id()}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
