"""Brings other tools' recordings into a store."""

from collections.abc import Sequence

from demoreel.dataset.format.root import StorePath, resolve
from demoreel.dataset.frames.resizing import Resize
from demoreel.dataset.jobs import Workers
from demoreel.dataset.writing.reporting import ImportReport, NothingImportedError, ReportingWriter
from demoreel.dataset.writing.source import source_named
from demoreel.schemas import codecs
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec, as_frame_codec
from demoreel.schemas.spec import CodecChoice


def import_episodes(
    source: StorePath,
    store: StorePath,
    format: str | None = None,
    *,
    video: bool = True,
    size: int | Sequence[int] | None = None,
    fit: str | None = None,
    first: int | None = None,
    played_by: str | None = None,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> ImportReport:
    """Import one recording or dataset, or all those in and below a folder.

    The format is detected, among those that docs/importing.md lists and any that other packages
    bring. Importing again, or after a kill, adds nothing twice. What cannot be read is named in the
    report, and the rest still imports. If nothing can be read, InputError says why.

    Args:
        source: A file, a folder, or hf://datasets/USER/NAME.
        video: With False, only actions and state are imported.
        size: A side, or a width and a height, to scale every camera to.
        fit: How to reach a size of another aspect: "stretch", the default, "crop" or "pad".
        first: Only so many episodes are imported, and from the Hub only their files are fetched.
        played_by: "human", "expert" or "policy", for a source that does not say.
        frames, action_codec: The codecs of a new store. With no `frames` and no `size`, the
            source's video packets and image files are kept as they are.
        workers: Processes, here or on the Dask scheduler at `cluster`.
    """
    # Exports use this package's readers of files too, and these would import them in turn.
    from demoreel.dataset.formats.importing import detection
    from demoreel.dataset.formats.importing.job import import_all
    from demoreel.dataset.formats.importing.request import Request
    from demoreel.dataset.writing.copying.updating import settle_sides

    pool = Workers(workers, cluster)
    first = None if first is None else whole("first", first, 1)
    player = source_named(played_by)
    if size is not None and not video:
        raise InputError("With no video there is nothing to scale. Leave the size out.")
    if frames is not None:
        as_frame_codec(frames)
    if isinstance(action_codec, str):
        codecs.codec_type(action_codec)
    scaled = Resize.asked(size, fit)
    found = detection.detect(source, format)
    found.require_options(size=size, fit=fit, no_video=not video, played_by=played_by)
    report, root = ImportReport(found.name, skipped=found.folder.unlisted), resolve(store)
    writer = ReportingWriter(root, "import", action_codec, frames, report)
    writer._played_by = played_by
    request = Request(found.folder, writer, video, scaled, player)
    import_all(found, request, first, root, pool, progress)
    if report.skipped and not (report.imported or report.already_there):
        raise NothingImportedError(report)
    if report.imported:
        settle_sides(root, report)
    return report
