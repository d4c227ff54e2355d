"""What a push has to send and to delete, and the checks that all pushes share."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from demoreel.schemas.errors import InputError

# The Hub's limits.
MOST_FILES, MOST_IN_A_FOLDER, MOST_BYTES = 100_000, 10_000, 500 * 10**9

FILES_IN_A_COMMIT = 250  # As many as the client's own uploads begin with.
# Small files may travel in the commit itself, which has a limit.
SMALL, SMALL_IN_A_COMMIT = 10 * 2**20, 100 * 2**20

OF_ANY_REPO = re.compile(r"\.git\w+|README\.md|LICEN[CS]E(\.\w+)?")

Content = Path | bytes
Remote = Mapping[str, Any]  # The client's RepoFile, by path.


@dataclass(frozen=True)
class FileChange:
    """Files to add and to delete in one commit, which may hold other changes too."""

    files: dict[str, Content]
    deleted: list[str] = field(default_factory=list)
    ends_commit: bool = False
    is_fleeting: bool = False  # The files are temporary, so upload them before the next change.

    def __len__(self) -> int:
        return len(self.files) + len(self.deleted)

    @property
    def fits_a_commit(self) -> bool:
        small = (size for size in map(size_of, self.files.values()) if size < SMALL)
        return len(self) <= FILES_IN_A_COMMIT and sum(small) <= SMALL_IN_A_COMMIT


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def card_of(path: Path) -> str:
    """Read a dataset card as text. A Windows editor may have saved it as UTF-16."""
    data = path.read_bytes()
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as that, and push again.") from None


def require_empty(repo: str, names: Iterable[str]) -> None:
    if other := next((name for name in sorted(names) if not OF_ANY_REPO.fullmatch(name)), None):
        raise InputError(f"{repo} holds something else, such as {other}. Push to a new repository.")


def require_within_limits(sizes: Mapping[str, int], remedy: str) -> None:
    if not sizes:
        return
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


def lacking(files: Mapping[str, Content], remote: Remote) -> dict[str, Content]:
    return {n: c for n, c in files.items() if n not in remote or not is_same(c, remote[n])}


def is_same(content: Content, remote: Any) -> bool:
    """Compare with a file on the Hub, by SHA-256 if it is in LFS, and otherwise by git's id."""
    if (size := size_of(content)) != remote.size:
        return False
    digest = hashlib.sha256() if remote.lfs else hashlib.sha1(b"blob %d\0" % size)
    if isinstance(content, bytes):
        digest.update(content)
    else:
        with content.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return bool(digest.hexdigest() == (remote.lfs.sha256 if remote.lfs else remote.blob_id))
