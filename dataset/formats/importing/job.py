"""Runs an import as a job, with a task for each episode that the source holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from demoreel.dataset.formats.importing.detection import DetectedSource
from demoreel.dataset.formats.importing.request import FoundEpisode, ImportRequest
from demoreel.dataset.jobs import Workers
from demoreel.dataset.jobs.messages import WorkerError
from demoreel.dataset.storage import Root
from demoreel.dataset.writing.reporting import ImportReport, ReportJoiner
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import some_of
from demoreel.schemas.spec import Spec


class _Read(NamedTuple):
    report: ImportReport
    steps: int
    unfinished: int  # Episodes that lack their final observation.
    observed: str


def import_all(
    found: DetectedSource,
    request: ImportRequest,
    first: int | None,
    store: Root,
    workers: Workers,
    progress: Progress,
) -> None:
    """Import the episodes, and fill in the report of the request's writer."""
    listed = found.recordings(request, first)
    labels, report = [recording.label for recording in listed], request.writer.take_report()
    job, joiner = _Importer(found, request, first, labels, listed), ReportJoiner(store, report)
    results = workers.write(job, store, range(len(listed)), labels.__getitem__, progress)
    if new := [read for read in results if joiner.add(read.report)]:
        steps = sum(read.steps for read in new)
        unfinished = sum(read.unfinished for read in new)
        lacking = f" Episodes with no final observation in the source: {unfinished:,}."
        report.notes.append(
            f"Steps read: {steps:,}. Observations: {new[-1].observed}.{lacking * bool(unfinished)}"
        )


@dataclass
class _Importer:
    found: DetectedSource
    request: ImportRequest
    first: int | None
    labels: list[str]
    listed: list[FoundEpisode] | None

    def __getstate__(self) -> dict[str, Any]:
        # The listed episodes hold open files, so each worker lists them again.
        return vars(replace(self, listed=None))

    def run(self, tasks: Iterable[int]) -> Iterator[_Read]:
        if self.listed is None:
            self.listed = self._listed_again()
        for index in tasks:
            yield self._import(self.listed[index])
        self.request.writer.flush()

    def close(self) -> None:
        self.request.writer.close()

    def _listed_again(self) -> list[FoundEpisode]:
        listed = self.found.recordings(self.request, self.first)
        self.request.writer.take_report()  # The main process has reported these notes already.
        labels = [recording.label for recording in listed]
        if labels != self.labels or not self.found.folder.root.is_dir():
            raise WorkerError(
                f"A worker finds other recordings in {self.found.folder.root}, or none. Every "
                "machine needs the source at that path, and it must not change meanwhile."
            )
        return listed

    def _import(self, recording: FoundEpisode) -> _Read:
        writer = self.request.writer
        with self.request.skipping(recording.label):
            recording.write(writer)
        given, writer.given = writer.given, []
        steps, unfinished = sum(map(len, given)), sum(r.lacks_final_observation for r in given)
        observed = _observed(writer.given_spec) if given and writer.given_spec else ""
        return _Read(writer.take_report(), steps, unfinished, observed)


def _observed(spec: Spec) -> str:
    columns = [spec.column(leaf.column("obs")) for leaf in spec.observation_leaves]
    return some_of([f"{c.name} {list(c.shape) or ''}".rstrip() for c in columns], 8) or "none"
