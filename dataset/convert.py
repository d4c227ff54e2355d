"""Copies episodes into a store that has other codecs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from demoreel.dataset.cursor import Cursor
from demoreel.dataset.importers.intake import ImportReport, Intake
from demoreel.dataset.importers.source import SourceEpisode
from demoreel.dataset.journal import Ending, Row
from demoreel.dataset.root import StorePath, resolve
from demoreel.dataset.shard_reader import EpisodeReader
from demoreel.dataset.store import Source, as_store
from demoreel.schemas.columns import STREAMS
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.frames import LOSSLESS, FrameCodec
from demoreel.schemas.spec import CodecChoice, Spec

Chunks = dict[str, Iterator[bytes | None]]  # By column, with an item for each frame.


def convert(
    source: Source,
    target: StorePath,
    *,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    progress: Callable[[range], Iterable[int]] = iter,
) -> ImportReport:
    """Copy episodes, with their ids, into a store that has another frame codec or action codec.

    The source is left as it is. Lossy frames whose codec and settings stay are copied exactly.
    Converting again, or after a kill, adds nothing twice. A damaged episode is named in the report,
    and the others are still converted.
    """
    store = as_store(source)
    if resolve(target) == store.path:
        raise InputError("A store cannot be converted in place. Give a new folder as the target.")
    report = ImportReport("demoreel", skipped=store.left_out)
    with closing(Intake(target, "convert", action_codec, frames, report)) as intake:
        spec = intake.open(store.spec).spec
        for index in progress(range(len(store))):
            try:
                intake.add(_as_source(store[index], spec), store[index].id)
            except DamageError as error:
                report.skipped.append(str(error))
    return report


def _as_source(episode: Episode, target: Spec) -> SourceEpisode:
    stored, chunks = Cursor(episode, parse_json=False), _reusable_chunks(episode, target)

    def steps() -> Iterator[tuple[Row, Row]]:
        for step in range(len(episode)):
            yield _step(stored, step), _observation(stored, chunks, step + 1)

    first = _observation(stored, chunks, 0)
    ending = Ending(episode.end_reason, episode.success, episode.error)
    return SourceEpisode(episode.spec, episode.record, first, steps(), (), ending, tuple(chunks))


def _reusable_chunks(episode: Episode, target: Spec) -> Chunks:
    """Those of the lossy columns whose codec stays, since each encoding would lose more."""
    reader, rows = episode._rows, len(episode) + 1
    assert isinstance(reader, EpisodeReader)
    return {
        column.name: reader.chunks(column, rows)
        for column, codec in episode.spec.framed.items()
        if codec != LOSSLESS
        and codec.encodes_as(target.framed.get(column, LOSSLESS))
        # In a shard of several episodes, a group may hold another's frames.
        and (codec.group == 1 or reader.place.shard_rows == rows)
    }


def _observation(stored: Cursor, chunks: Chunks, step: int) -> Row:
    names = (column.name for column in stored.episode.spec.observed)
    row = {name: next(chunks[name]) if name in chunks else stored[name, step] for name in names}
    return row | ({"tick": None} if row["tick"] == -1 else {})


def _step(stored: Cursor, step: int) -> Row:
    spec = stored.episode.spec
    row: dict[str, Any] = {column.name: stored[column.name, step] for column in spec.stepped}
    for stream in STREAMS:
        # Controls may be -1 in their own right. Discrete actions are so only when absent.
        actions = [stored[leaf.column(f"{stream}_actions"), step] for leaf in spec.control_leaves]
        if any(a is None or (not isinstance(a, str) and (a < 0).any()) for a in actions):
            row |= {leaf.column(f"{stream}_controls"): None for leaf in spec.control_leaves}
    return row | ({"seen_step": None} if row["seen_step"] == -1 else {})
