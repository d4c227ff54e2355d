"""Reads parts of a file in a bucket: from the cache, or by few requests that are sent at once."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from demoreel.dataset.storage.checksums import require_size
from demoreel.dataset.storage.s3.blocks import BLOCK, BlockCache
from demoreel.dataset.storage.s3.server import BucketServer
from demoreel.schemas.places import File

_WORTH_READING_PAST = 1  # blocks; a larger gap is better spent on another request
_MOST_IN_A_REQUEST = 64  # blocks
_MOST_FORGOTTEN = 2**20  # blocks; a damaged log may give a file any size


class RemoteFile:
    """A file in a bucket, for one thread. It holds the blocks of the last `expect` in memory."""

    def __init__(self, server: BucketServer, cache: BlockCache, name: str, listed: File) -> None:
        self._server, self._cache, self._name, self._listed = server, cache, name, listed
        # A shard's files never change. Checksums tell apart other stores' files of that name.
        self._key = f"{server.url}/{name} {listed.size} {listed.checksums[:4]}".encode()
        self._blocks: dict[int, bytes] = {}
        self._coming: dict[int, tuple[range, Future[Any]]] = {}

    def expect(self, spans: Iterable[tuple[int, int]]) -> None:
        wanted = sorted({number for span in spans for number in self._numbers(*span)})
        self._blocks = {n: self._blocks[n] for n in wanted if n in self._blocks}
        self._coming = {n: self._coming[n] for n in wanted if n in self._coming}
        lacking = []
        for number in (n for n in wanted if n not in self._blocks and n not in self._coming):
            if block := self._cache.get(self._key_of(number)):
                self._blocks[number] = block
            else:
                lacking.append(number)
        for run in _runs(lacking):
            span = run.start * BLOCK, min(run.stop * BLOCK, self._listed.size)
            request = run, self._server.submit("get_range", self._name, *span)
            self._coming |= dict.fromkeys(run, request)

    def read_at(self, size: int, offset: int) -> bytes:
        numbers, start = self._numbers(offset, size), offset % BLOCK
        if not all(n in self._blocks or n in self._coming for n in numbers):
            self.expect([(offset, size)])
        for number in numbers:
            if number not in self._blocks:
                self._receive(*self._coming[number])
        return b"".join([self._blocks[number] for number in numbers])[start : start + size]

    def wait(self) -> None:
        """Wait until all the expected blocks are in the cache."""
        while self._coming:
            self._receive(*next(iter(self._coming.values())))

    def forget(self) -> None:
        for number in self._numbers(0, self._listed.size)[:_MOST_FORGOTTEN]:
            self._cache.drop(self._key_of(number))

    def close(self) -> None:
        self._blocks, self._coming = {}, {}

    def _numbers(self, offset: int, size: int) -> range:
        stop = min(offset + size, self._listed.size)
        return range(offset // BLOCK, -(-stop // BLOCK) if offset < stop else 0)

    def _key_of(self, number: int) -> bytes:
        return b"%s %d" % (self._key, number)

    def _receive(self, run: range, reply: Future[Any]) -> None:
        data, size = self._server.result(reply)
        require_size(size, self._listed)
        for at, number in enumerate(run):
            self._blocks[number] = block = data[at * BLOCK : (at + 1) * BLOCK]
            self._coming.pop(number, None)
            self._cache.put(self._key_of(number), block)


def _runs(numbers: list[int]) -> Iterator[range]:
    """Merge sorted block numbers into ranges, one for each request."""
    run = range(0)
    for number in numbers:
        if run and number - run.stop <= _WORTH_READING_PAST and len(run) < _MOST_IN_A_REQUEST:
            run = range(run.start, number + 1)
            continue
        if run:
            yield run
        run = range(number, number + 1)
    if run:
        yield run
