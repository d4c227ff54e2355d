"""A disk that is sure to keep only what has been synced.

A file's bytes are safe once that file is synced. A name, or its removal, is once its folder is.
A power cut leaves each name as it was at any moment since then, whatever became of the others. It
leaves each file likewise, or torn. That is all that POSIX promises, and less than ext4 gives.
"""

import operator
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

# A node is a file's bytes, or a folder's inodes by name.
Node = bytes | dict[str, int]


class Disk:
    """Watches a real folder. What is there at first counts as synced."""

    def __init__(self, folder):
        self._held = {}  # A descriptor for each inode, so that its number is never used again.
        self._pasts = {}
        self._root = self._hold(folder)
        self.look()
        self._pasts = {inode: past[-1:] for inode, past in self._pasts.items()}

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        for descriptor in self._held.values():
            os.close(descriptor)

    def look(self):
        """Note how everything is now."""
        seen = set()
        while unseen := self._held.keys() - seen:
            for inode in unseen:
                if (now := self._read(inode)) != self._pasts[inode][-1]:
                    self._pasts[inode] += (now,)
            seen |= unseen
        return Moment(self._root, dict(self._pasts))

    def sync(self, path):
        """As it was at the last look."""
        with suppress(FileNotFoundError):
            inode = self._hold(path)
            self._pasts[inode] = self._pasts[inode][-1:]

    def _hold(self, path, folder=None):
        descriptor = os.open(path, os.O_RDONLY, dir_fd=folder)
        status = os.fstat(descriptor)
        if self._held.setdefault(status.st_ino, descriptor) == descriptor:
            self._pasts[status.st_ino] = ({} if stat.S_ISDIR(status.st_mode) else b"",)
        else:
            os.close(descriptor)
        return status.st_ino

    def _read(self, inode):
        descriptor, names = self._held[inode], {}
        if isinstance(self._pasts[inode][0], bytes):
            return os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        for name in sorted(entry.name for entry in os.scandir(descriptor)):
            with suppress(FileNotFoundError):  # Another thread's call was under way.
                names[name] = self._hold(name, descriptor)
        return names


@dataclass(frozen=True)
class Moment:
    """Each inode's states, from the one that was last synced to the present."""

    root: int
    pasts: dict[int, tuple[Node, ...]]

    def all_lost(self):
        return self._remains(lambda inode, past: past[0])

    def one_lost(self):
        for lost in self._unsynced():
            yield self._remains(lambda inode, past: past[0 if inode == lost else -1])  # noqa: B023

    def one_kept(self):
        for kept in self._unsynced():
            yield self._remains(lambda inode, past: past[-1 if inode == kept else 0])  # noqa: B023

    def torn(self, random):
        def choose(inode, past):
            if isinstance(past[0], bytes):
                return _torn(past[0], random.choice(past), random)
            names = dict.fromkeys(name for folder in past for name in folder)
            chosen = {name: random.choice(past).get(name) for name in names}
            return {name: inode for name, inode in chosen.items() if inode}

        return self._remains(choose)

    def _unsynced(self):
        return [inode for inode, past in self.pasts.items() if len(past) > 1]

    def _remains(self, choose):
        nodes = {inode: choose(inode, past) for inode, past in self.pasts.items()}

        def walk(path, inode):
            is_file = isinstance(nodes[inode], bytes)
            yield path, inode, nodes[inode] if is_file else None
            for name, child in {} if is_file else sorted(nodes[inode].items()):
                yield from walk(path / name, child)

        return Remains(tuple(walk(Path(), self.root)))


@dataclass(frozen=True, repr=False)
class Remains:
    """What a power cut leaves: paths, each with its inode, and its bytes unless it is a folder."""

    entries: tuple[tuple[Path, int, bytes | None], ...]

    def write(self, folder):
        first_names = {}
        for path, inode, data in self.entries:
            if data is None:
                (folder / path).mkdir()
            elif first_names.setdefault(inode, path) == path:
                (folder / path).write_bytes(data)
            else:
                (folder / path).hardlink_to(folder / first_names[inode])
        return folder


def _torn(synced, later, random):
    """Past what they share, the new bytes may stop short, or have a stretch of zeros or noise."""
    shared = sum(takewhile(bool, map(operator.eq, synced, later)))
    start, stop = sorted(random.randint(shared, len(later)) for _ in range(2))
    holes = (bytes(stop - start), random.randbytes(stop - start))
    holed = (later[:start] + hole + later[stop:] for hole in holes)
    return later if later == synced else random.choice([later, later[:stop], *holed])


def without_sync(job, pattern, path, caller):
    """The product as it would be if it never synced what matches."""
    real = os.fsync

    def fsync(descriptor):
        if not Path(f"/proc/self/fd/{descriptor}").readlink().match(pattern):
            real(descriptor)

    os.fsync = fsync
    job(path, caller)
