"""Writes episodes that were recorded elsewhere, and reports what became of each."""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from demoreel.dataset.format.journal import Row
from demoreel.dataset.format.root import StorePath, is_store, read_catalog
from demoreel.dataset.storage import Root
from demoreel.dataset.writing.appending import Appender
from demoreel.dataset.writing.layering import LayerWriter
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.dataset.writing.videos import fitted_video, is_plain_video
from demoreel.dataset.writing.writer import Writer
from demoreel.schemas.commit import Operation
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.naming import Orders, in_order_of, orders_between
from demoreel.schemas.spec import CodecChoice, Spec


@dataclass
class ImportReport:
    """What an import, a merge or a conversion did.

    Attributes:
        format: The name of the source's format.
        imported: The ids of the episodes that were added.
        already_there: The ids of the episodes that the store already had.
        notes: Remarks for the user, such as what was missing or was converted.
        skipped: A message for each episode that could not be read.
    """

    format: str
    imported: list[str] = field(default_factory=list)
    already_there: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


class NothingImportedError(InputError):
    """No episode of the source could be read. Its `report` has a line for each."""

    def __init__(self, report: ImportReport) -> None:
        more = f" And {len(report.skipped) - 3:,} more." * (len(report.skipped) > 3)
        super().__init__(f"Nothing could be imported. {' '.join(report.skipped[:3])}{more}")
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.report,)


class ReportingWriter(Writer):
    """A writer for imports and copies. It reports empty and duplicate episodes, and goes on."""

    def __init__(
        self,
        store: StorePath,
        operation: Operation,
        action_codec: CodecChoice,
        frames: str | FrameCodec | None,
        report: ImportReport,
    ) -> None:
        super().__init__(store, frames=frames, action_codec=action_codec)
        self._operation, self.frames, self.report = operation, frames, report
        self._origin = report.format
        self.given: list[EpisodeRecord] = []  # For a caller to take, as it counts what was read.
        self.given_spec: Spec | None = None
        self._last_matched: tuple[Any, Any, Orders] = None, None, {}
        self._layers = LayerWriter(self._root, operation, "layers")

    def lacks(self, column: str) -> bool:
        """Whether the store exists, and has no such column."""
        if self._appender:
            return column not in self._appender.spec.columns
        spec = read_catalog(self._root).spec if is_store(self._root) else None
        return spec is not None and column not in spec.columns

    def spec_of_store(self, spec: Spec) -> Spec:
        """Open the store, making it with `spec` if it is new, and return its own spec."""
        return self._open(spec).spec

    def put(self, episode: SourceEpisode, label: str) -> None:
        if not episode.record.length:
            self.report.notes.append(f"{label}: it has no steps, so there is nothing to import.")
        elif self._put(episode):
            self.report.notes += [f"{label}: {note}." for note in episode.notes]

    def flush(self) -> None:
        super().flush()
        self._layers.commit()  # Only now does the store have their episodes.

    def close(self) -> None:
        super().close()
        self._layers.commit()

    def take_report(self) -> ImportReport:
        """Return the report so far, and start a new report."""
        report, self.report = self.report, ImportReport(self.report.format)
        return report

    def _open(self, spec: Spec) -> Appender:
        if self._appender is None:
            if is_store(self._root) and (own := read_catalog(self._root).spec):
                spec = own if is_plain_video(spec, own) else in_order_of(spec, own)
            self.report.notes += super()._open(spec).notes
        return super()._open(spec)

    def _matched(self, episode: SourceEpisode, spec: Spec) -> SourceEpisode:
        """Put vectors in the store's order, and use the episode's old id if the store has it."""
        former = episode.former_id
        if former and self._open(spec).task_of(former) == [episode.record.task]:
            episode = replace(episode, record=msgspec.structs.replace(episode.record, id=former))
        if episode.spec is not self._last_matched[0]:
            orders = orders_between(episode.spec, spec)
            self._last_matched = episode.spec, in_order_of(episode.spec, spec), orders
            if moved := ", ".join(name for name in orders if not spec.columns[name].stream):
                self.report.notes.append(f"Put in the store's order, by their names: {moved}.")
        _, matched, orders = self._last_matched
        if not orders:
            return episode
        steps = (
            (_reordered(step, orders), _reordered(seen, orders)) for step, seen in episode.steps
        )
        return replace(episode, spec=matched, first=_reordered(episode.first, orders), steps=steps)

    def _put(self, episode: SourceEpisode) -> bool:
        self.given_spec, spec = episode.spec, self._open_for(episode).spec
        episode = self._matched(fitted_video(episode, spec), spec)
        if self._operation == "import" and self._action_codec is None and spec.narrow_codecs:
            episode = replace(episode, steps=(_unclipped(spec, pair) for pair in episode.steps))
        is_new = super()._put(episode)
        (self.report.imported if is_new else self.report.already_there).append(episode.record.id)
        self.given += [episode.record] * (self._operation == "import")
        for layer, rows in episode.layers:
            self._layers.add(episode.record.id, layer, rows)
        if self._layers.is_full:
            self.flush()
        return is_new


def _reordered(row: Row, orders: Orders) -> Row:
    return {k: v if v is None or k not in orders else v[orders[k]] for k, v in row.items()}


def _unclipped(spec: Spec, pair: tuple[Row, Row]) -> tuple[Row, Row]:
    """Refuse a step whose action lies beyond the store's levels, which may suit other data."""
    for leaf, codec in spec.narrow_codecs.items():
        controls = pair[0].get(leaf.column("executed_controls"))
        if controls is not None and codec._clips(controls, leaf.space):
            raise InputError(
                f"its action {controls} lies beyond the store's levels, so its label_actions would "
                "be clipped. Import into a new store, or into a copy that `demoreel convert "
                "--action-codec log` makes"
            )
    return pair


class ReportJoiner:
    """Joins the reports of tasks into the one that a single process would have made."""

    def __init__(self, store: Root, report: ImportReport) -> None:
        self._report, self._notes = report, set(report.notes)
        self._known = set(read_catalog(store).table["id"].to_pylist() if is_store(store) else ())

    def add(self, part: ImportReport) -> bool:
        """Add a task's report. Return whether it has an episode that is new since the job began."""
        report, before = self._report, len(self._known)
        for episode_id in (*part.imported, *part.already_there):
            found = report.already_there if episode_id in self._known else report.imported
            found.append(episode_id)
            self._known.add(episode_id)
        report.notes += [note for note in part.notes if note not in self._notes]
        self._notes.update(part.notes)
        report.skipped += part.skipped
        return len(self._known) > before
