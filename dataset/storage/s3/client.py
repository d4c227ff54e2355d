"""The only code that calls obstore. Its arguments, results and errors can all be pickled."""

import errno
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

QUIET_SECONDS = 30.0  # For a reply to begin, or to go on.
SLOW_RATE = 100_000  # bytes a second, at which an upload needs no second try
_TIERS = 6  # The longest gives one request over eight hours.
_PART_BYTES, _PARTS_AT_ONCE = 8 * 2**20, 4
_THREADS = 64
_LONGEST_PAUSE = 3  # seconds
_DENIED = re.compile(r"\b40[13] (Forbidden|Unauthorized)")


class Client:
    """Sends requests from a pool of threads. Each request names a method of `_Requests`.

    A failed request raises an OSError. We do not use an executor: it would refuse the commits that
    are made as Python exits, and after Ctrl-C it would keep the process alive until its retries
    end.
    """

    def __init__(self, bucket: str, options: Any, allow_http: bool, retry_seconds: float) -> None:
        self._requests = _Requests(bucket, options, allow_http, retry_seconds)
        self._retry_seconds = retry_seconds
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()
        self._idle, self._unstarted = threading.Semaphore(0), threading.Semaphore(_THREADS)

    def submit(self, method: str, *arguments: Any) -> Future[Any]:
        reply: Future[Any] = Future()
        request = partial(getattr(self._requests, method), *arguments)
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            try:
                threading.Thread(target=self._keep_sending, name="demoreel", daemon=True).start()
            except RuntimeError:  # Some Pythons start none while exiting.
                self._unstarted.release()
                self._send(reply, request)
                return reply
        self._queue.put((reply, request))
        return reply

    def _keep_sending(self) -> None:
        while True:
            self._send(*self._queue.get())
            self._idle.release()

    def _send(self, reply: Future[Any], request: Callable[[], Any]) -> None:
        try:
            reply.set_result(_retried(request, self._retry_seconds))
        except BaseException as error:  # noqa: BLE001  (whoever waits raises it, even a Rust panic)
            reply.set_exception(_translated(error))


def _retried(request: Callable[[], Any], seconds: float) -> Any:
    """Retry what obstore does not: a listing cut short, or a write that may have arrived."""
    from obstore.exceptions import GenericError

    started, pause = time.monotonic(), 0.0
    while True:
        try:
            return request()
        except GenericError as error:
            # A server may close an idle connection at any time, so one more try is always due.
            patience = seconds if pause else max(seconds, 5)
            if "HTTP error" not in str(error) or time.monotonic() - started >= patience:
                raise
        time.sleep(pause)
        pause = min(2 * pause + 0.05, _LONGEST_PAUSE)


def _translated(error: BaseException) -> BaseException:
    from obstore import exceptions

    if not isinstance(error, FileNotFoundError | exceptions.BaseError):
        return error
    if "NoSuchBucket" in (text := str(error)):
        return ConnectionError(errno.ENXIO, "it has no such bucket")
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, "missing")
    denials = (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError)
    if isinstance(error, denials) or _DENIED.search(text):
        return ConnectionError(errno.EACCES, _gist(text))
    return ConnectionError(errno.ENOSYS if "501 Not Impl" in text else errno.EIO, _gist(text))


def _gist(text: str) -> str:
    """Pick one short line out of an obstore message, which can be pages long."""
    patterns = (
        r"<Message>(.*?)\.?</Message>",
        r"status code: (\d+ [\w ]+)",
        r'message: "(.*?)"',
        r"HTTP error: (.*)",
        r"(.*)",
    )
    found = next(filter(None, (re.search(pattern, text) for pattern in patterns)))
    return "".join(filter(str.isprintable, found[1][:200]))


class _Requests:
    def __init__(self, bucket: str, options: Any, allow_http: bool, retry_seconds: float) -> None:
        self._patient = cache(partial(_store_of, bucket, options, allow_http, retry_seconds))
        self._store = self._patient(QUIET_SECONDS)

    def size(self, key: str) -> int:
        return int(self._store.head(key)["size"])

    def get(self, key: str, most: int | None) -> tuple[bytes, int]:
        """Return a file's bytes and its size. The bytes are empty if the size is over `most`."""
        reply = self._store.get(key)
        size = reply.meta["size"]
        return bytes(reply.bytes()) if most is None or size <= most else b"", size

    def get_range(self, key: str, start: int, stop: int) -> tuple[bytes, int]:
        """Read a byte range. Return the bytes, which may be fewer, and the file's size."""
        from obstore.exceptions import GenericError

        try:
            reply = self._store.get(key, options={"range": (start, stop)})
        except GenericError as error:
            if "Range" in str(error) and (size := self.size(key)) <= start:
                return b"", size
            raise
        size = reply.meta["size"]
        return bytes(reply.bytes()), size

    def children(self, folder: str) -> list[str]:
        found = self._store.list_with_delimiter(folder or None)
        keys = [*found["common_prefixes"], *(each["path"] for each in found["objects"])]
        return [key.rpartition("/")[2] for key in keys if key != folder]

    def objects(self, folder: str, after: str = "") -> dict[str, tuple[int, float]]:
        """Map each object below a folder, by its relative name, to its size and time."""
        found = self._store.list(folder, offset=f"{folder}/{after}" if after else None).collect()
        return {
            each["path"][len(folder) + 1 :]: (each["size"], each["last_modified"].timestamp())
            for each in found
            if each["path"] != folder
        }

    def put(self, key: str, content: bytes | Path) -> None:
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        parts = {"chunk_size": _PART_BYTES, "max_concurrency": _PARTS_AT_ONCE}
        moving = min(size, _PART_BYTES * _PARTS_AT_ONCE)
        self._upload(key, moving, lambda store: store.put(key, content, **parts))

    def create(self, key: str, data: bytes) -> bool:
        """Create an object. Return False if it exists, perhaps from our own earlier attempt."""
        from obstore.exceptions import AlreadyExistsError

        try:
            self._upload(key, len(data), lambda store: store.put(key, data, mode="create"))
        except AlreadyExistsError:
            return False
        return True

    def copy(self, key: str, source: str) -> None:
        self._upload(key, 0, lambda store: store.copy(source, key))

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._store.delete(key)

    def delete_folder(self, folder: str) -> None:
        if keys := [f"{folder}/{name}" for name in self.objects(folder)]:
            self._store.delete(keys)

    def _upload(self, key: str, size: int, send: Callable[[Any], object]) -> None:
        """Upload with a timeout that suits the size.

        obstore's read timeout also runs during an upload, and it cannot tell whether bytes are
        moving. If the time runs out while the server still answers other requests, the link is only
        slow, so the upload is sent again with four times as long.
        """
        from obstore.exceptions import GenericError

        limits = [QUIET_SECONDS * 4**tier for tier in range(_TIERS)]
        for seconds in [s for s in limits[:-1] if s * SLOW_RATE >= size] + limits[-1:]:
            started = time.monotonic()
            try:
                send(self._patient(seconds))
                return
            except GenericError:
                if time.monotonic() - started < seconds or seconds == limits[-1]:
                    raise
            with suppress(FileNotFoundError):
                self.size(key)


def _store_of(
    bucket: str, options: Any, allow_http: bool, retry_seconds: float, quiet_seconds: float
) -> Any:
    from obstore.store import S3Store

    quiet = timedelta(seconds=quiet_seconds)
    return S3Store(
        bucket,
        config=options | {"conditional_put": "etag"},
        client_options={"allow_http": allow_http, "timeout": 20 * quiet, "read_timeout": quiet},
        retry_config={
            "max_retries": 1000,
            "retry_timeout": timedelta(seconds=retry_seconds),
            "backoff": {
                "init_backoff": timedelta(milliseconds=50),
                "max_backoff": timedelta(seconds=_LONGEST_PAUSE),
                "base": 2,
            },
        },
    )
