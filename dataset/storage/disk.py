"""Durable writes that stay inside a folder."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import accumulate, islice, takewhile
from pathlib import Path

import filelock

from demoreel.schemas.errors import StoreError

ID = re.compile("[0-9a-f]{16}")
LFS_POINTER = b"version https://git-lfs"

_REMEDIES = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some of your quota",
    errno.EFBIG: "Lift the limit on file size",
    errno.EROFS: "Use a folder that can be written",
    errno.EACCES: "Correct the folder's permissions",
    errno.EMFILE: "Raise the limit on open files",
}
_UNSUPPORTED = {errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL, errno.ENOTTY}
_NO_LINKS = {*_UNSUPPORTED, errno.EPERM, errno.EMLINK, errno.EXDEV}
# What Windows, macOS, file servers and file systems leave in folders, in lower case.
_LITTER = {"thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "icon\r"}
_LITTER |= {"__macosx", "@eadir", "#recycle", "#snapshot", "@recycle", "lost+found"}
_MOUNTED_BUCKET = re.compile(
    r"(fuse\.)?(s3fs|gcsfuse|rclone|goofys|geesefs|mountpoint-s3|blobfuse2?)"
)


class UnreachableError(StoreError):
    """A server failed or refused a request. The store's bytes may well be sound."""


class QuietFile(FileIO):
    """Closes without a warning when the last reference goes."""

    def __del__(self) -> None:
        self.close()


def new_id() -> str:
    return secrets.token_hex(8)


def inside(root: Path, relative: str) -> Path:
    """Join a path to the resolved `root`. Refuse links that lead out, as stores are untrusted."""
    path, parts = root / relative, relative.split("/")
    # Resolving is slow, and where there is no link there is no need.
    steps = islice(accumulate(parts, "{}/{}".format, initial=str(root)), 1, None)
    plain = os.name == "posix" and not {"", ".."} & {*parts} and not any(map(os.path.islink, steps))
    if not plain and not Path(os.path.realpath(path)).is_relative_to(root):
        raise OSError(errno.EXDEV, "it is a link that leads out of the folder", str(path))
    return path


def open_regular(path: Path, mode: str = "rb") -> "LocalFile":
    """Open an existing file, unbuffered. Refuse pipes and devices, which would hang a reader."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file", str(path))
    return LocalFile(path, mode)


def all_names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208  (a Path for each of 100,000 names is slow)
    except (FileNotFoundError, NotADirectoryError):
        return []


def visible_names(folder: Path) -> list[str]:
    """List a folder, without what file managers and unfinished writes leave there."""
    return [name for name in all_names(folder) if name[0] != "." and name.lower() not in _LITTER]


def write_all(file: FileIO, data: bytes | memoryview) -> None:
    view = memoryview(data)
    while view:
        view = view[file.write(view) :]


if sys.platform == "win32":
    _seeking = threading.Lock()

    def read_at(file: FileIO, size: int, offset: int) -> bytes:
        with _seeking:
            file.seek(offset)
            return file.read(size)

    def write_at(file: FileIO, data: memoryview, offset: int) -> None:
        with _seeking:
            file.seek(offset)
            write_all(file, data)

else:  # Forked workers share a file's position, so these never use it.

    def read_at(file: FileIO, size: int, offset: int) -> bytes:
        return os.pread(file.fileno(), size, offset)

    def write_at(file: FileIO, data: memoryview, offset: int) -> None:
        while data:
            written = os.pwrite(file.fileno(), data, offset)
            data, offset = data[written:], offset + written


class LocalFile(QuietFile):
    """A `StoredFile` on a local disk, where nothing needs fetching ahead."""

    read_at = read_at

    def expect(self, spans: Iterable[tuple[int, int]]) -> None:
        pass

    def wait(self) -> None:
        pass


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's cache.
        import fcntl

        with _unless_unsupported():  # As on an SMB share.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


@contextmanager
def _unless_unsupported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def sync_folder(folder: Path) -> None:
    """Make the names in a folder durable."""
    if sys.platform != "win32":  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with _unless_unsupported():  # Some network file systems sync only files.
                os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Make a folder and its parents durably, unless they exist."""
    new = list(takewhile(lambda each: not each.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    for each in new:
        sync_folder(each.parent)


def write_durably(path: Path, data: bytes) -> None:
    with FileIO(path, "xb") as file:
        write_all(file, data)
        sync_file(file.fileno())


def copy_durably(source: Path, target: Path) -> None:
    with open_regular(source) as old, target.open("xb") as new:
        shutil.copyfileobj(old, new)
        new.flush()
        sync_file(new.fileno())


@contextmanager
def replacing(path: Path, suffix: str = ".tmp") -> Iterator[Path]:
    """Yield the path of a draft to write. The draft is then synced, and renamed over `path`."""
    draft = path.with_name(f".{new_id()}{suffix}")
    try:
        yield draft
        with FileIO(draft, "r+b") as file:
            sync_file(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def replace_durably(path: Path, data: bytes) -> None:
    """Replace a file atomically, even across a power cut. Make its folder if need be."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, FileIO(draft, "xb") as file:
            write_all(file, data)
        sync_folder(path.parent)
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Choose another path")
        raise StoreError(f"Cannot write {path}: {error.strerror}. {remedy}.") from error


def link(source: Path, target: Path) -> bool:
    """Make a hard link. Return False if the file system does not support them."""
    try:
        os.link(source, target)
    except OSError as error:
        # NFS sends a request again if its reply is lost, and then meets its own link.
        if error.errno == errno.EEXIST and os.path.samestat(source.lstat(), target.lstat()):
            return True
        if error.errno in _NO_LINKS:
            return False
        raise
    return True


def put_if_absent(path: Path, data: bytes) -> bool:
    """Create a file atomically, unless it exists. Unlike a rename, a link never overwrites."""
    draft = path.with_name(f".{new_id()}.tmp")
    try:
        write_durably(draft, data)
        if not link(draft, path):
            _rename_if_absent(draft, path)
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
    return True


def _rename_if_absent(draft: Path, path: Path) -> None:
    """Rename under a lock, which the operating system releases if its holder dies."""
    if _is_in_mounted_bucket(path):
        raise StoreError(
            f"{path.parent} is in a mounted bucket, where no lock reaches other machines, so one "
            "commit could overwrite another. Give the store's s3:// URL, or a folder on a disk."
        )
    with filelock.FileLock(inside(path.parent, ".lock")):
        if os.path.lexists(path):
            raise FileExistsError(path)
        draft.rename(path)


def _is_in_mounted_bucket(path: Path) -> bool:
    holding = [mount for mount in _mounts() if path.is_relative_to(mount[1].replace(r"\040", " "))]
    source, _, kind, *_ = max(reversed(holding), key=lambda m: len(m[1]), default=["", "", ""])
    return kind.startswith("fuse") and any(map(_MOUNTED_BUCKET.fullmatch, (source, kind)))


def _mounts() -> list[list[str]]:
    """Return the source, path and type of each mount, or nothing if the system does not say."""
    with suppress(OSError):
        return [
            line.split() for line in os.fsdecode(Path("/proc/mounts").read_bytes()).splitlines()
        ]
    return []


def remove_folder(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


@contextmanager
def writing(root: Path | str) -> Iterator[None]:
    """Turn the operating system's refusal into an error that says what is safe and what to do."""
    try:
        yield
    except OSError as error:
        raise write_failure(root, error) from error


@contextmanager
def reading(root: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise read_failure(root, error) from error


def is_refusal(error: BaseException) -> bool:
    """Return whether an error is the fault of the machine or a server, and not of the data."""
    cause = error.__cause__ if isinstance(error, StoreError) else error
    is_local = isinstance(cause, OSError) and cause.errno in _REMEDIES
    return is_local or isinstance(error, UnreachableError)


def read_failure(root: Path | str, error: OSError) -> StoreError:
    return StoreError(f"Cannot read {root}: {error.strerror or error}. {how_to_read(error)}.")


def how_to_read(error: BaseException) -> str:
    is_limit = getattr(error, "errno", None) == errno.EMFILE
    return _REMEDIES[errno.EMFILE] if is_limit else "Check its permissions"


def write_failure(root: Path | str, error: OSError) -> StoreError:
    remedy = _REMEDIES.get(error.errno or 0, "Put that right")
    if error.errno == errno.EXDEV and isinstance(root, Path):
        return StoreError(
            f"Cannot write to {root}, since {error.filename} is behind a link that leads out of "
            "it. It can still be read. Move what the link leads to into the link's place, or make "
            f"a copy on the other disk with `demoreel merge FOLDER {root}`, and use that."
        )
    if not isinstance(root, Path):
        return StoreError(
            f"Cannot write to this machine's journal of {root}: {error}. {remedy}, or name another "
            f"folder in DEMOREEL_JOURNAL. `demoreel recover {root}` commits what the journal holds."
        )
    kept = True
    with suppress(OSError):  # Looking takes an open file too.
        kept = any((root / "journal").glob("*/*/*"))
    then = (
        f"then run `demoreel recover {root}`: what was recorded is kept in the journal"
        if kept
        else "and try again"
    )
    return StoreError(f"Cannot write to {root}: {error.strerror or error}. {remedy}, {then}.")
