"""Copies episodes into a store that has other codecs."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from demoreel.dataset.format.root import StorePath, resolve
from demoreel.dataset.frames.resizing import Resize
from demoreel.dataset.storage import Root
from demoreel.dataset.store import Source, Store, as_store, reader_of
from demoreel.dataset.writing.copying.resized import Resizing
from demoreel.dataset.writing.copying.updating import copy_into
from demoreel.dataset.writing.reporting import ImportReport, ReportingWriter
from demoreel.dataset.writing.rows import StoredRows
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import CodecChoice, Spec


def convert(
    source: Source,
    dest: StorePath,
    *,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    size: int | Sequence[int] | None = None,
    fit: str | None = None,
    progress: Progress = iter,
) -> ImportReport:
    """Copy episodes into a store that has other codecs or another picture size.

    The source does not change, and episodes keep their ids and edits. Frames whose codec, settings
    and size stay the same are copied exactly. Converting again adds only new episodes, and carries
    over later edits. A damaged episode is named in the report, and the others are still converted.

    Args:
        source: The store, view or episodes to copy.
        dest: The path or URL of the new store.
        frames: The copy's frame codec, as a name or from `frame_codec`. The default is the
            source's.
        action_codec: The copy's action codec. The default is the source's.
        size: The new size of every picture, as one side or as (width, height).
        fit: How to reach a size with another aspect ratio: "stretch", which is the default, "crop"
            or "pad".
        progress: A function that wraps the work, such as `tqdm`.

    Example:
        report = demoreel.convert("data/wood", "data/small", frames="jpeg", size=32)
        print(len(report.imported))
    """
    store, resize = as_store(source), Resize.asked(size, fit)
    if resolve(dest) == store.path:
        raise InputError("A store cannot be converted in place. Give a new folder for the copy.")
    report = ImportReport("demoreel")

    def add(view: Store, target: Root, added: ImportReport) -> None:
        writer = ReportingWriter(target, "convert", action_codec, frames, added)
        copy_episodes(view, writer, progress, resizing)

    resizing = Resizing.of(store, resize) if resize else None
    copy_into(resolve(dest), [store], "convert", add, report, resizing)
    return report


def copy_episodes(
    store: Store, writer: ReportingWriter, progress: Progress, resizing: Resizing | None = None
) -> None:
    require_frames(store, store.spec.with_codecs(frames=writer.frames))
    with closing(writer):
        spec = writer.spec_of_store(resizing.spec if resizing else store.spec.bare)
        require_frames(store, spec)
        for index in progress(range(len(store))):
            try:
                episode = _as_source(store[index], spec)
                writer.put(resizing.episode(episode) if resizing else episode, episode.record.id)
            except DamageError as error:
                writer.report.skipped.append(str(error))


def require_frames(store: Store, target: Spec) -> None:
    if why := store.spec.frames.why_missing:
        raise InputError(f"The frames of {store.path} cannot be copied. {why}")
    if lacking := set(store.spec.frames.omitted_columns) - set(target.frames.omitted_columns):
        raise InputError(
            f"{store.path} does not keep {', '.join(sorted(lacking))}, so there is nothing to "
            "copy. Draw the frames with `demoreel render`."
        )


def _as_source(episode: Episode, target: Spec) -> SourceEpisode:
    chunks = _reusable_chunks(episode.untrimmed, target)
    stored = StoredRows(episode, left_out=chunks)
    observations = (
        stored.observation(row) | {name: next(own) for name, own in chunks.items()}
        for row in range(episode.recorded_length + 1)
    )
    first, steps = next(observations), stored.steps(observations)
    record, encoded = episode.record, tuple(chunks)
    return SourceEpisode(episode.spec.bare, record, first, steps, (), stored.ending, encoded)


def _reusable_chunks(episode: Episode, target: Spec) -> dict[str, Iterator[bytes | None]]:
    """Return the chunks of each column whose codec and size stay, to avoid encoding it again."""
    return {
        column.name: reader_of(episode).chunks(column, len(episode) + 1)
        for column, codec in episode.spec.framed.items()
        if column in target.framed and codec.encodes_as(target.framed[column])
    }
