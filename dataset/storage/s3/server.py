"""Sends requests about one store's files, from any thread of any process."""

import errno
import logging
import multiprocessing
import os
import sys
import threading
from concurrent.futures import Future, wait
from importlib.util import find_spec
from typing import Any

from demoreel.dataset.storage.disk import UnreachableError
from demoreel.dataset.storage.s3.client import Client
from demoreel.dataset.storage.s3.relay import Relay
from demoreel.dataset.storage.s3.settings import Settings
from demoreel.dataset.storage.s3.urls import Url
from demoreel.schemas.errors import InputError

_GIVE_CREDENTIALS = (
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for a public bucket, "
    "AWS_SKIP_SIGNATURE=true"
)
_REMEDIES = {
    errno.EACCES: "Check the credentials, and that they may list, get, put and delete there",
    errno.ENXIO: "Check the bucket's name, or make it",
    errno.ENOSYS: "Writing needs a server that has conditional writes (If-None-Match)",
}
_SLOW_START = 5  # seconds

logger = logging.getLogger("demoreel")


class BucketServer:
    def __init__(self, url: Url, settings: Settings) -> None:
        if not find_spec("obstore"):
            raise InputError(f"{url} needs obstore. Install it: pip install 'demoreel[s3]'")
        if not (settings.has_credentials or settings.is_anonymous or settings.may_ask_instance):
            raise InputError(f"There are no credentials for {url}. {_GIVE_CREDENTIALS}.")
        self.url, self._settings = url, settings
        self._name = (settings.endpoint or "Amazon S3").rpartition("@")[2]
        self._is_first = True

    def submit(self, method: str, name: str, *arguments: Any) -> Future[Any]:
        """Begin one of the client's requests, about a file or folder of the store."""
        if method == "copy":
            arguments = tuple(map(self.url.key, arguments))
        client = _clients.of(self.url.bucket, self._settings)
        return client.submit(method, self.url.key(name), *arguments)

    def result(self, reply: Future[Any]) -> Any:
        if self._is_first:  # A wrong address would otherwise look like a hang.
            self._is_first = False
            if wait([reply], _SLOW_START).not_done:
                logger.warning("%s has not answered about %s. Still trying.", self._name, self.url)
        try:
            return reply.result()
        except ConnectionError as error:
            settings = self._settings
            remedy = _REMEDIES.get(
                error.errno or 0, "Check the network, AWS_ENDPOINT_URL and AWS_REGION"
            )
            if not (settings.has_credentials or settings.is_anonymous):
                remedy += f". No credentials are set. {_GIVE_CREDENTIALS}"
            raise UnreachableError(
                f"Cannot use {self.url} on {self._name}: {error.strerror}. {remedy}."
            ) from None

    def call(self, method: str, name: str, *arguments: Any) -> Any:
        return self.result(self.submit(method, name, *arguments))


class _Clients:
    """This process's S3 clients, one for each bucket."""

    def __init__(self) -> None:
        self._own: dict[tuple[str, Settings], Client | Relay] = {}
        self._inherited: list[object] = []
        self._lock = threading.Lock()
        # The fork may have come before this module was imported.
        self._is_forked = "obstore" in sys.modules and bool(multiprocessing.parent_process())

    def of(self, bucket: str, settings: Settings) -> Client | Relay:
        with self._lock:
            client = self._own.get((bucket, settings))
            if client is None or (isinstance(client, Relay) and client.has_ended):
                allow_http = (settings.endpoint or "").startswith("http://")
                try:
                    client = (Relay if self._is_forked else Client)(
                        bucket, settings.options, allow_http, settings.retry_seconds
                    )
                except OSError as error:
                    raise UnreachableError(f"Cannot start an S3 client: {error}.") from error
                self._own[bucket, settings] = client
            return client

    def after_fork(self) -> None:
        self._inherited.append(self._own)  # Freeing a client could hang on its lost threads.
        self._own, self._lock = {}, threading.Lock()
        self._is_forked = "obstore" in sys.modules


_clients = _Clients()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_clients.after_fork)
