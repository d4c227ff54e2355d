"""The one loop that writes episodes which were recorded elsewhere."""

from dataclasses import dataclass, field

from demoreel.dataset.format.journal import Ending, Row
from demoreel.dataset.format.root import StorePath, is_store, read_catalog
from demoreel.dataset.storage import Root
from demoreel.dataset.writing.journalling import Writer
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.commit import Operation
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import CodecChoice, Spec


@dataclass
class ImportReport:
    """The ids of the episodes added and of those there already, and a line for each other."""

    format: str
    imported: list[str] = field(default_factory=list)
    already_there: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


@dataclass
class Intake:
    """The store is made when there is something to put in it, since that gives its spaces."""

    store: StorePath
    operation: Operation
    action_codec: CodecChoice
    frames: str | FrameCodec | None
    report: ImportReport
    _writer: Writer | None = None
    _added: set[str] = field(default_factory=set)

    def open(self, spec: Spec) -> Writer:
        if not self._writer:
            self._writer = Writer(self.store, spec, self.operation, self.action_codec, self.frames)
            self.report.notes += self._writer.notes
        return self._writer

    def add(self, episode: SourceEpisode, label: str) -> None:
        record = episode.record
        if not record.length:
            self.report.notes.append(f"{label}: it has no steps, so there is nothing to import.")
            return
        writer = self.open(episode.spec)
        writer.require_spaces(episode.spec)
        if record.id in self._added or writer.has(record.id):
            self.report.already_there.append(record.id)
            return
        journal, ending = writer.begin(record, episode.first, episode.encoded), None
        try:
            for step, observation in episode.steps:
                if self.operation == "import" and self.action_codec is None:
                    _require_unclipped(writer.spec, step)
                writer.append(journal, step, observation, None)
                ending = Ending.after(step["terminated"], step["truncated"])
        except BaseException:
            writer.abandon(journal)
            raise
        writer.finish(journal, episode.ending or ending or Ending("interrupted"))
        self._added.add(record.id)
        self.report.imported.append(record.id)
        self.report.notes += [f"{label}: {note}." for note in episode.notes]

    def take_report(self) -> ImportReport:
        """What has happened since it was last taken."""
        report, self.report = self.report, ImportReport(self.report.format)
        return report

    def flush(self) -> None:
        if self._writer:
            self._writer.flush()

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def _require_unclipped(spec: Spec, step: Row) -> None:
    """A store may have levels that were chosen for other data."""
    for leaf, codec in spec.narrow_codecs.items():
        controls = step.get(leaf.column("executed_controls"))
        if controls is not None and codec._clips(controls, leaf.space):
            raise InputError(
                f"its action {controls} lies beyond the store's levels, so its label_actions would "
                "be clipped. Import into a new store, or into a copy that `demoreel convert "
                "--action-codec log` makes"
            )


class Gathering:
    """Joins the reports of tasks into the one that a single process would have made."""

    def __init__(self, store: Root, report: ImportReport) -> None:
        self._report, self._notes = report, set(report.notes)
        self._known = set(read_catalog(store).table["id"].to_pylist() if is_store(store) else ())

    def add(self, part: ImportReport) -> bool:
        """Whether it brought a new episode. One that a dead worker had committed is new too."""
        report, before = self._report, len(self._known)
        for episode_id in (*part.imported, *part.already_there):
            found = report.already_there if episode_id in self._known else report.imported
            found.append(episode_id)
            self._known.add(episode_id)
        report.notes += [note for note in part.notes if note not in self._notes]
        self._notes.update(part.notes)
        report.skipped += part.skipped
        return len(self._known) > before
