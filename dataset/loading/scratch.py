"""Temporary files that a dataset's workers share."""

import os
import sys
import tempfile
from collections.abc import Callable
from multiprocessing import context, reduction
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from demoreel.dataset.storage import disk
from demoreel.schemas.errors import StoreError

_WORTH_READING_PAST = 4096  # bytes; a larger gap between two rows is better spent on another read


class SharedFile:
    """A file with no name, so that not even a kill leaves it behind.

    Forked and spawned workers share the file. Any other copy of this object gets a new file.
    """

    def __init__(self, mode: str, inherited: Any = None) -> None:
        self._mode = mode
        if inherited:
            self.file = disk.QuietFile(inherited.detach(), mode)
        else:
            with tempfile.TemporaryFile(mode, buffering=0, prefix="demoreel-") as made:
                self.file = disk.QuietFile(os.dup(made.fileno()), mode)

    def __reduce__(self) -> tuple[Any, ...]:
        if sys.platform != "win32" and context.get_spawning_popen():
            return SharedFile, (self._mode, cast(Any, reduction).DupFd(self.file.fileno()))
        return SharedFile, (self._mode,)


class SharedCounter:
    """A count that every worker adds to. It also knows how many different things it counted."""

    def __init__(self) -> None:
        self._count, self._members, self._seen = (SharedFile(m) for m in ("a+b", "a+b", "r+b"))

    def add(self, number: int | None = None) -> None:
        self._count.file.write(b".")
        if number is not None and disk.read_at(self._seen.file, 1, number) != b"\1":
            disk.write_at(self._seen.file, memoryview(b"\1"), number)
            self._members.file.write(b".")

    @property
    def distinct(self) -> int:
        """How many different numbers have been added."""
        return self._members.file.seek(0, 2)

    def __int__(self) -> int:
        return self._count.file.seek(0, 2)


class Records:
    """A record for each row of each episode, made when the episode is first needed.

    Decoding Parquet costs far more than decoding a frame, and a large store's labels do not fit
    in memory. So each episode is decoded once, by whichever worker meets it first, and after that
    a window is one read. The file starts with a byte for each episode that says if it is there.
    That byte is its `tag`, which changes when it moves, since its frames' addresses then do.
    """

    def __init__(
        self, dtype: np.dtype[Any], rows: NDArray[np.int64], tag: Callable[[int], bytes]
    ) -> None:
        self._dtype, self._tag = dtype, tag
        self._firsts = rows.cumsum() - rows
        self._bytes = len(rows) + int(rows.sum()) * dtype.itemsize
        self._shared = SharedFile("r+b")
        self._known = np.zeros(len(rows), bool)  # Which this process knows to be in the file.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": np.zeros_like(self._known)}

    def read(
        self, episodes: NDArray[np.int64], rows: NDArray[np.int64], make: Callable[[int], Any]
    ) -> NDArray[Any]:
        """Return the records at `rows`, which has a line for each of `episodes`."""
        if not (rows.size and self._dtype.itemsize):
            return np.zeros(rows.shape, self._dtype)
        for episode in self.unknown(episodes):
            self.ensure(episode, make)
        size, file, head = self._dtype.itemsize, self._shared.file, len(self._known)
        wanted = (self._firsts[episodes, None] + rows).ravel()
        # Rows that follow closely on each other are read together.
        gaps = wanted[1:] - wanted[:-1]
        opens = np.concatenate([[True], (gaps < 0) | (gaps > 1 + _WORTH_READING_PAST // size)])
        firsts = wanted[opens]
        counts = wanted[np.concatenate([opens[1:], [True]])] - firsts + 1
        reads = zip((counts * size).tolist(), (firsts * size + head).tolist(), strict=True)
        data = b"".join([disk.read_at(file, *read) for read in reads])
        places = wanted + (counts.cumsum() - counts - firsts)[opens.cumsum() - 1]
        records = np.frombuffer(data, f"V{size}").take(places)  # Far quicker without the fields.
        return np.asarray(records.view(self._dtype).reshape(rows.shape))

    def forget(self) -> None:
        """Look at each episode's tag again."""
        self._known[:] = False

    def unknown(self, episodes: NDArray[np.int64]) -> list[int]:
        return list(dict.fromkeys(episodes[~self._known[episodes]].tolist()))

    def ensure(self, episode: int, make: Callable[[int], Any]) -> None:
        file = self._shared.file
        if disk.read_at(file, 1, episode) != (tag := self._tag(episode)):
            offset = len(self._known) + int(self._firsts[episode]) * self._dtype.itemsize
            data = make(episode).view(np.uint8).data
            try:
                disk.write_at(file, data, offset)
                disk.write_at(file, memoryview(tag), episode)
            except OSError as error:
                raise StoreError(
                    f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                    f"Set TMPDIR to a folder with {self._bytes / 1e6:,.0f} MB free."
                ) from error
        self._known[episode] = True
