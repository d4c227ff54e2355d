"""A store under an s3:// URL.

Journals and their locks stay on the writer's machine, where each shard is made and then uploaded.
No lock tells other machines whether that writer lives, and a request that it gave up on may still
arrive. So a marker stands beside each upload, no id is uploaded twice, and only gc deletes a shard,
once a commit has said so.
"""

import errno
import hashlib
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from demoreel.dataset.storage import disk
from demoreel.dataset.storage.base import require_within
from demoreel.dataset.storage.checksums import CorruptError, StoredFile
from demoreel.dataset.storage.s3.blocks import block_cache
from demoreel.dataset.storage.s3.ranges import RemoteFile
from demoreel.dataset.storage.s3.server import BucketServer
from demoreel.dataset.storage.s3.settings import Settings, settings_now
from demoreel.dataset.storage.s3.urls import Url
from demoreel.schemas.commit import Shard
from demoreel.schemas.errors import StoreError
from demoreel.schemas.places import File

ABANDONED_AFTER = 86_400  # seconds

_IDENTITY = "journal/.identity"
_BOOKMARK = "log/.bookmark"
_MARKER = ".upload"  # Empty while its writer means to commit the shard.
_SAME_AS = ".same-as"  # In the workplace, it names the file for the server to copy.
_MOST_COPIED = 5 * 2**30  # S3's limit
_AT_ONCE = 64


def bucket_at(url: Url) -> "Bucket":
    return _bucket(url, settings_now())


class Bucket:
    def __init__(self, root: Url, settings: Settings) -> None:
        self.root = root
        self._settings = settings
        self._server = BucketServer(root, settings)
        self._identity: bytes | None = None  # Once the server has proved safe to write to.

    @property
    def workplace(self) -> Path:
        """The local folder. Its name includes the store's identity, as URLs are not unique."""
        identity = self._identity or self._read_if_there(_IDENTITY)
        digest = hashlib.sha256(self.root.encode() + identity).hexdigest()
        return self._settings.journals / f"{self.root.bucket}-{digest[:16]}"

    def names(self, folder: str, after: str = "") -> list[str]:
        if after:
            names = list(self._server.call("objects", folder, after))
        else:
            names = self._server.call("children", folder)
        return [name for name in names if not name.startswith(".")]

    def exists(self, name: str) -> bool:
        try:
            self.size(name)
        except FileNotFoundError:
            return False
        return True

    def is_folder(self, name: str) -> bool:
        return bool(self._server.call("children", name))

    def size(self, name: str) -> int:
        return int(self._server.call("size", name))

    def read(self, name: str, most: int | None = None) -> bytes:
        return self._whole(self._server.submit("get", name, most), most)

    def read_all(
        self, names: Iterable[str], most: int | None = None
    ) -> Iterator[bytes | OSError | CorruptError]:
        for reply in _ahead(self._server.submit("get", name, most) for name in names):
            try:
                yield self._whole(reply, most)
            except (OSError, CorruptError) as error:
                yield error

    def beginnings(self, names: Sequence[str], size: int) -> list[bytes | None]:
        replies = [self._server.submit("get_range", name, 0, size) for name in names]
        found: list[bytes | None] = [None] * len(replies)
        for at, reply in enumerate(replies):
            with suppress(FileNotFoundError):
                found[at] = self._server.result(reply)[0]
        return found

    def open(self, name: str, listed: File) -> StoredFile:
        return self._file(name, listed)

    def forget(self, name: str, listed: File) -> None:
        self._file(name, listed).forget()

    def may_write(self) -> bool:
        return not self._settings.is_anonymous  # Otherwise only trying would tell.

    def require_writable(self) -> None:
        if self._identity:
            return
        if not (identity := self._read_if_there(_IDENTITY)):
            self._server.call("create", _IDENTITY, disk.new_id().encode())
            identity = self.read(_IDENTITY)
        if self._server.call("create", _IDENTITY, identity):
            raise StoreError(
                f"The server of {self.root} ignores If-None-Match, so one writer's commit could "
                "overwrite another's. Use a server that has conditional writes, such as Amazon S3 "
                "or a current MinIO. Reading is safe."
            )
        self._identity = identity

    def prepare(self) -> None:
        self._identity = None  # The store may have been deleted and made anew.
        self.require_writable()

    def put_if_absent(self, name: str, data: bytes) -> bool:
        """Create a file. After a lost reply the retry is refused, so compare its bytes to ours."""
        self.require_writable()
        try:
            while not self._server.call("create", name, data):
                with suppress(FileNotFoundError):  # A rival's write was under way, and may fail.
                    return self.read(name) == data
                time.sleep(0.05)
        except disk.UnreachableError as error:
            raise disk.UnreachableError(
                f"{error} The last change may have arrived: `demoreel log {self.root}` shows."
            ) from None
        return True

    def replace(self, name: str, data: bytes) -> None:
        self._server.call("put", name, data)

    def delete(self, name: str) -> None:
        self._server.call("delete", name)

    def sync(self, folder: str) -> None:
        pass

    def bookmark(self) -> int:
        text = self._read_if_there(_BOOKMARK)
        return int(text) if text.isdigit() and len(text) <= 12 else 0

    def set_bookmark(self, version: int) -> None:
        self.replace(_BOOKMARK, b"%d" % version)

    def link(self, name: str, listed: File, target: Path) -> bool:
        if can_copy := listed.size <= _MOST_COPIED:
            Path(f"{target}{_SAME_AS}").write_text(name, encoding="utf-8")
        return can_copy

    def publish(self, shard: Shard, *, again: bool = False) -> Shard:
        folder = self.workplace / "shards" / shard.id
        shard = msgspec.structs.replace(shard, id=disk.new_id()) if again else shard
        self.replace(_marker(shard.id), b"")
        self._finish(self._upload(folder / n, f"shards/{shard.id}/{n}") for n in shard.files)
        disk.remove_folder(folder)
        return shard

    def release(self, shard_id: str, *, listed: bool) -> None:
        disk.remove_folder(self.workplace / "shards" / shard_id)
        if listed:
            self.delete(_marker(shard_id))
        elif self.exists(_marker(shard_id)):
            self.replace(_marker(shard_id), b"abandoned")

    def uploads(self) -> dict[str, bool]:
        long_ago = time.time() - ABANDONED_AFTER
        return {
            name.removesuffix(_MARKER): bool(size) or written < long_ago
            for name, (size, written) in self._server.call("objects", "journal").items()
            if name.endswith(_MARKER) and disk.ID.fullmatch(name.removesuffix(_MARKER))
        }

    def remove_shards(self, ids: Collection[str]) -> None:
        self._finish(self._server.submit("delete_folder", f"shards/{shard}") for shard in ids)
        marked = self.uploads().keys() & ids
        self._finish(self._server.submit("delete", _marker(shard)) for shard in marked)

    def room_of(self, ids: Collection[str]) -> int:
        listings = self._finish(self._server.submit("objects", f"shards/{shard}") for shard in ids)
        return sum(size for listing in listings for size, _ in listing.values())

    def _file(self, name: str, listed: File) -> RemoteFile:
        if {"", ".", ".."} & {*name.split("/")} or not name.isprintable():
            raise OSError(errno.EXDEV, "it leads out of the folder", name)
        cache = block_cache(self._settings.cache, self._settings.cache_bytes)
        return RemoteFile(self._server, cache, name, listed)

    def _upload(self, path: Path, name: str) -> Future[Any]:
        if path.exists():
            return self._server.submit("put", name, path)
        original = Path(f"{path}{_SAME_AS}").read_text(encoding="utf-8")
        return self._server.submit("copy", name, original)

    def _whole(self, reply: Future[Any], most: int | None) -> bytes:
        data, size = self._server.result(reply)
        require_within(size, most)
        return bytes(data)

    def _read_if_there(self, name: str) -> bytes:
        with suppress(FileNotFoundError, CorruptError):
            return self.read(name, 1024)
        return b""

    def _finish(self, requests: Iterable[Future[Any]]) -> list[Any]:
        return list(map(self._server.result, _ahead(requests)))


_bucket = lru_cache(maxsize=256)(Bucket)


def _marker(shard_id: str) -> str:
    return f"journal/{shard_id}{_MARKER}"


def _ahead(requests: Iterable[Future[Any]]) -> Iterator[Future[Any]]:
    """Yield requests in order, while keeping many later requests under way."""
    sent: deque[Future[Any]] = deque()
    for request in requests:
        sent.append(request)
        if len(sent) == _AT_ONCE:
            yield sent.popleft()
    yield from sent
