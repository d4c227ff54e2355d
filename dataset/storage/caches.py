"""The user's own folders on this machine, and the caches that demoreel keeps in them."""

import hashlib
import os
from contextlib import AbstractContextManager
from pathlib import Path

from demoreel.dataset.storage.disk import replacing


def user_folder(variable: str, xdg_variable: str, xdg_default: str) -> Path:
    """Return the folder that `variable` names, or else demoreel's folder in an XDG folder."""
    chosen = os.environ.get(variable) or f"{os.environ.get(xdg_variable) or xdg_default}/demoreel"
    return Path(os.path.realpath(os.path.expanduser(chosen)))  # noqa: PTH111  (never raises)


def cache_root() -> Path:
    """Return the folder that holds every cache."""
    return user_folder("DEMOREEL_CACHE", "XDG_CACHE_HOME", "~/.cache")


def cache_folder(purpose: str, *subject: object) -> Path:
    """Return the cache folder for a subject, such as a store and a column. It may not exist yet."""
    return cache_root() / purpose / digest_of(subject)


def digest_of(value: object) -> str:
    """Hash a value that is made of plain numbers, strings, lists and tuples."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def filling(path: Path) -> AbstractContextManager[Path]:
    """Write a cache file through a draft, in a folder that only this user can read."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    return replacing(path, path.suffix)  # NumPy would add its suffix to any other name.
