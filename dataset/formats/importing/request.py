"""What a format's reader receives, and what it returns."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from demoreel.dataset.formats.importing.episode_arrays import EpisodeArrays
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.text import JsonFile
from demoreel.dataset.formats.importing.files.video import VideoFile
from demoreel.dataset.frames.resizing import Resize
from demoreel.dataset.storage.checksums import UNREADABLE, reason
from demoreel.dataset.writing.reporting import ReportingWriter
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.errors import InputError, MismatchError
from demoreel.schemas.spec import Spec

_BAD_SOURCE = (*UNREADABLE, MismatchError, EOFError, OverflowError, RuntimeError)


class FoundEpisode(NamedTuple):
    """An episode that has been found, but not yet read."""

    label: str
    write: Callable[[ReportingWriter], None]

    @classmethod
    def of(
        cls, label: str, read: Callable[[], AbstractContextManager[SourceEpisode]]
    ) -> "FoundEpisode":
        """Wrap a reader that yields rows, which a source with several players needs."""

        def write(writer: ReportingWriter) -> None:
            with read() as episode:
                writer.put(episode, label)

        return cls(label, write)


@dataclass(frozen=True)
class ImportRequest:
    folder: SourceFolder
    writer: ReportingWriter
    with_video: bool
    resize: Resize | None
    played_by: ControlSource | None  # The user's answer, for a source that does not say.
    _specs: list[tuple[Any, Spec]] = field(default_factory=list)  # The last layout, and its spec.

    def found(self, label: str, read: Callable[[], EpisodeArrays]) -> FoundEpisode:
        """Wrap a reader that returns arrays."""
        return FoundEpisode(label, lambda writer: writer.put(self.episode_of(read()), label))

    def episode_of(self, recording: EpisodeArrays) -> SourceEpisode:
        if [known for known, _ in self._specs] != [layout := recording.layout]:
            self._specs[:] = [(layout, recording.spec())]
        source = None if recording.arrays.actions is None else self.player()
        return recording.as_episode(self._specs[0][1], self.writer.report.format, source)

    def player(self) -> ControlSource | None:
        """Return who the user says has played, and add a note if the user has not said."""
        if self.played_by is None:
            self.note(
                "The source does not say who played, so that is not recorded. "
                "If you know, import with --played-by."
            )
        return self.played_by

    def json(self, path: Path) -> JsonFile:
        return JsonFile(self.folder, path)

    def video(self, path: Path) -> VideoFile:
        if not self.folder.has(path) and not path.exists():
            raise self.lacks_video(self.folder.label(path))
        return VideoFile(self.folder.label(path), partial(self.folder.open, path), self.resize)

    def lacks_video(self, name: str) -> InputError:
        return InputError(f"{name} is missing. To import actions and state alone, give --no-video")

    def episode_label(self, dataset: Path, name: object) -> str:
        return f"{self.folder.label(dataset)}, episode {name}"

    def note(self, line: str) -> None:
        """Add a note about the whole dataset to the report, once."""
        if line not in self.writer.report.notes:
            self.writer.report.notes.append(line)

    def skip(self, label: str, why: str) -> None:
        # Most causes begin with a file's name, which need not be said twice.
        why = f"it{why.removeprefix(label)}" if why.startswith(f"{label} ") else why
        self.writer.report.skipped.append(f"{label}: {why.rstrip('.')}.")

    @contextmanager
    def skipping(self, label: str) -> Iterator[None]:
        """Catch an error that the source has caused, report it as a skip, and go on."""
        try:
            yield
        except _BAD_SOURCE as error:
            self.skip(label, reason(error))
