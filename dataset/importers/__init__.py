"""Brings other tools' recordings into a store."""

from collections.abc import Sequence
from contextlib import closing

from demoreel.dataset.importers.intake import ImportReport, Intake
from demoreel.dataset.root import StorePath, resolve_folder
from demoreel.schemas import codecs
from demoreel.schemas.arguments import Progress, require_one_of
from demoreel.schemas.columns import Source
from demoreel.schemas.errors import InputError, some_of
from demoreel.schemas.frames import FrameCodec, as_frame_codec
from demoreel.schemas.spec import CodecChoice, Spec

_PLAYERS: dict[str, Source] = {"human": "human", "expert": "expert", "policy": "agent"}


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
    progress: Progress = iter,
) -> ImportReport:
    """Import one recording or dataset, or all those in and below a folder.

    The format is detected: "vpt", "minestudio", "minestudio-lmdb", "minecraft-gym", "lerobot",
    "minari" or "hf". Video is scaled to `size`, a side or a width and a height, or with
    `video=False` left out. `played_by` is "human", "expert" or "policy", for a source that does not
    say. Importing again, or after a kill, adds nothing twice. What cannot be read is named in the
    report, and the rest still imports.
    """
    # convert, merge and render use this package too, and need none of the formats.
    from demoreel.dataset.importers import detection
    from demoreel.dataset.importers.files.pictures import checked_size
    from demoreel.dataset.importers.request import Request

    if played_by is not None:
        require_one_of("played_by", played_by, _PLAYERS)
    if size is not None and not video:
        raise InputError("With no video there is nothing to scale. Leave the size out.")
    if frames is not None:
        as_frame_codec(frames)
    if isinstance(action_codec, str) and action_codec not in ("uniform", "discrete"):
        codecs.action_codec(action_codec)  # Those two need the source's spaces.
    scaled = None if size is None else checked_size(size)
    found = detection.detect(resolve_folder(source), format)
    found.require_options(size=size, no_video=not video, played_by=played_by)
    report = ImportReport(found.name, skipped=found.folder.unlisted)
    with closing(Intake(store, "import", action_codec, frames, report)) as intake:
        request = Request(found.folder, intake, video, scaled, _PLAYERS.get(played_by or ""))
        steps = unfinished = 0
        for label, read in progress(found.recordings(request)):
            with request.skipping(label), read() as episode:
                before = len(report.imported)
                intake.add(episode, label)
                if len(report.imported) > before:
                    steps += episode.record.length
                    unfinished += episode.record.lacks_final_observation
                    spec = episode.spec
    if steps:
        report.notes.append(_what_was_read(spec, steps, unfinished))
    return report


def _what_was_read(spec: Spec, steps: int, unfinished: int) -> str:
    columns = [spec.column(leaf.column("obs")) for leaf in spec.observation_leaves]
    observed = some_of([f"{c.name} {list(c.shape) or ''}".rstrip() for c in columns], 8)
    lacking = f" Episodes with no final observation in the source: {unfinished:,}."
    return f"Steps read: {steps:,}. Observations: {observed or 'none'}.{lacking * bool(unfinished)}"
