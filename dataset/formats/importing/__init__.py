"""Brings other tools' recordings into a store."""

from collections.abc import Sequence

from demoreel.dataset.format.root import StorePath, resolve, resolve_folder
from demoreel.dataset.jobs import Workers
from demoreel.dataset.writing.reporting import ImportReport, Intake
from demoreel.schemas import codecs
from demoreel.schemas.arguments import Progress, require_one_of
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec, as_frame_codec
from demoreel.schemas.spec import CodecChoice

_PLAYERS: dict[str, ControlSource] = {"human": "human", "expert": "expert", "policy": "agent"}


def import_episodes(
    source: StorePath,
    store: StorePath,
    format: str | None = None,
    *,
    video: bool = True,
    size: int | Sequence[int] | None = None,
    played_by: str | None = None,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> ImportReport:
    """Import one recording or dataset, or all those in and below a folder.

    The format is detected: "vpt", "minestudio", "minestudio-lmdb", "minecraft-gym", "lerobot",
    "minari" or "hf". Video is scaled to `size`, a side or a width and a height, or with
    `video=False` left out. `played_by` is "human", "expert" or "policy", for a source that does not
    say. Importing again, or after a kill, adds nothing twice. What cannot be read is named in the
    report, and the rest still imports. `workers` are processes, here or on the Dask scheduler at
    `cluster`.
    """
    # convert, merge and render use this package too, and need none of the formats.
    from demoreel.dataset.formats.importing import detection
    from demoreel.dataset.formats.importing.files.pictures import checked_size
    from demoreel.dataset.formats.importing.job import import_all
    from demoreel.dataset.formats.importing.request import Request
    from demoreel.dataset.writing.copying.updating import settle_sides

    crew = Workers(workers, cluster)
    if played_by is not None:
        require_one_of("played_by", played_by, _PLAYERS)
    if size is not None and not video:
        raise InputError("With no video there is nothing to scale. Leave the size out.")
    if frames is not None:
        as_frame_codec(frames)
    if isinstance(action_codec, str) and action_codec not in codecs.SPACES_OF:
        codecs.action_codec(action_codec)  # Those need the source's spaces.
    scaled = None if size is None else checked_size(size)
    found = detection.detect(resolve_folder(source), format)
    found.require_options(size=size, no_video=not video, played_by=played_by)
    report, root = ImportReport(found.name, skipped=found.folder.unlisted), resolve(store)
    intake = Intake(root, "import", action_codec, frames, report)
    request = Request(found.folder, intake, video, scaled, _PLAYERS.get(played_by or ""))
    import_all(found, request, root, crew, progress)
    if report.imported:
        settle_sides(root, report)
    return report
