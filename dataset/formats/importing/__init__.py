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
    """Import another tool's recording or dataset into a store, or every one below a folder.

    Importing the same source again, or after a kill, adds nothing twice. The report names whatever
    cannot be read, and the rest is still imported. If nothing can be read, `InputError` says why.

    Args:
        source: A file, a folder, or hf://datasets/USER/NAME.
        store: The store to add the episodes to. It is created if it does not exist.
        format: The source's format, which is detected by default. docs/importing.md lists the
            formats, and other packages can add more.
        video: False imports only the actions and the state. With True, an episode whose video is
            missing is skipped.
        size: The size to which every camera is scaled, as a side or as a width and a height.
        fit: How to reach a size with another aspect ratio: "stretch", "crop" or "pad". The default
            is "stretch".
        first: Import only this many episodes. From the Hub, only their files are downloaded.
        played_by: "human", "expert" or "policy", for a source that does not say who played. It
            also overrides the human that VPT and MineRL are assumed to have.
        frames: The frame codec of a new store. With no `frames` and no `size`, the store keeps the
            source's video packets and image files as they are.
        action_codec: The action codec of a new store.
        workers: How many processes share the work.
        cluster: The address of a Dask scheduler on which to run the workers.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        demoreel.export_episodes(demoreel.open("data/wood")[:1], "out/wood", "hf")
        report = demoreel.import_episodes("out/wood", "data/copy")
        print(report.imported, report.notes, report.skipped)
    """
    # These are imported late to avoid a cycle: exports use this package's file readers.
    from demoreel.dataset.formats.importing import detection
    from demoreel.dataset.formats.importing.job import import_all
    from demoreel.dataset.formats.importing.request import ImportRequest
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
    request = ImportRequest(found.folder, writer, video, scaled, player)
    import_all(found, request, first, root, pool, progress)
    if report.skipped and not (report.imported or report.already_there):
        raise NothingImportedError(report)
    if report.imported:
        settle_sides(root, report)
    return report
