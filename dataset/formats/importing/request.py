"""What every format is given, and what it gives back."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from demoreel.dataset.formats.importing.files.folder import Folder
from demoreel.dataset.formats.importing.files.text import JsonFile
from demoreel.dataset.formats.importing.files.video import Video
from demoreel.dataset.frames.resizing import Resize
from demoreel.dataset.storage.checksums import UNREADABLE, reason
from demoreel.dataset.writing.reporting import ReportingWriter
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.errors import InputError, MismatchError

_BAD_SOURCE = (*UNREADABLE, MismatchError, EOFError, OverflowError, RuntimeError)


class FoundEpisode(NamedTuple):
    """An episode that has been found, but not yet read."""

    label: str
    write: Callable[[ReportingWriter], None]

    @classmethod
    def of(
        cls, label: str, read: Callable[[], AbstractContextManager[SourceEpisode]]
    ) -> "FoundEpisode":
        """For a reader that gives rows, as a source with several players needs."""

        def write(writer: ReportingWriter) -> None:
            with read() as episode:
                writer.put(episode, label)

        return cls(label, write)


@dataclass(frozen=True)
class Request:
    folder: Folder
    writer: ReportingWriter
    with_video: bool
    resize: Resize | None
    played_by: ControlSource | None  # What the user says, for a source that does not.

    def json(self, path: Path) -> JsonFile:
        return JsonFile(self.folder, path)

    def video(self, path: Path) -> Video:
        if not self.folder.has(path) and not path.exists():
            raise self.lacks_video(self.folder.label(path))
        return Video(self.folder.label(path), partial(self.folder.open, path), self.resize)

    def lacks_video(self, name: str) -> InputError:
        return InputError(f"{name} is missing. To import actions and state alone, give --no-video")

    def episode_label(self, dataset: Path, name: object) -> str:
        return f"{self.folder.label(dataset)}, episode {name}"

    def note(self, line: str) -> None:
        """On a whole dataset, so it is said once."""
        if line not in self.writer.report.notes:
            self.writer.report.notes.append(line)

    def skip(self, label: str, why: str) -> None:
        # Most causes begin with a file's name, which need not be said twice.
        why = f"it{why.removeprefix(label)}" if why.startswith(f"{label} ") else why
        self.writer.report.skipped.append(f"{label}: {why.rstrip('.')}.")

    @contextmanager
    def skipping(self, label: str) -> Iterator[None]:
        """If the source is at fault, say so in the report, and go on."""
        try:
            yield
        except _BAD_SOURCE as error:
            self.skip(label, reason(error))


def id_from(parts: Iterable[Any]) -> str:
    """An id that follows from content: bytes, arrays, and plain values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.astype("<f8").tobytes()
        data = part if isinstance(part, bytes) else ascii(part).encode()
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()[:16]
