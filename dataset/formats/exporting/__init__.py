"""Writes episodes in other tools' formats."""

from importlib import import_module
from typing import Any

from demoreel.dataset.format.root import StorePath, resolve_folder
from demoreel.dataset.formats.exporting.job import ExportOptions, ExportReport
from demoreel.dataset.formats.exporting.running import run
from demoreel.dataset.jobs import Workers
from demoreel.dataset.store import Source, as_store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.formats import installed_formats


def export_episodes(
    source: Source,
    dest: StorePath,
    format: str,
    *,
    validation: float | None = None,
    license: str | None = None,
    notes: bool = False,
    window: int | None = None,
    stride: int | None = None,
    readers: int | None = None,
    lerobot_version: str | None = None,
    images: bool = False,
    fps: float | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    resume: bool = False,
    progress: Progress = iter,
    **others: Any,
) -> ExportReport:
    """Write a store, or some of its episodes, to a new folder in another tool's format.

    The folder appears only when it is complete. Episodes are exported with their trims, captions
    and new labels, and without credentials or local paths. A damaged episode is named in the
    report, and the other episodes are still exported.

    Args:
        source: A store, a view of a store, or some episodes.
        dest: The folder to write. It must be new or empty.
        format: "hf", "webdataset", "lerobot", "minari", "robomimic", "mp4", or a format that
            another package adds.
        validation: The share of the episodes to hold out. Give it only if no episode has the tag
            `train`, `validation` or `test`, since those tags make the splits.
        license: The licence that the dataset card states, such as "cc-by-4.0".
        notes: Whether to include curators' notes.
        window: For "webdataset", the number of steps in a sample. By default a sample is one step.
        stride: For "webdataset", the number of steps from the start of one window to the next. The
            default is `window`.
        readers: For "webdataset", the number of ranks times the number of workers in each. The tars
            can be shared evenly among that many readers. The default is 8.
        lerobot_version: For "lerobot", "v3.0" or "v2.1". The default is "v3.0".
        images: For "lerobot", whether to write cameras as images in place of video.
        fps: For "lerobot" and "mp4", the frame rate. The default is the episodes' rate.
        workers: How many processes share the work.
        cluster: The address of a Dask scheduler on which to run the workers.
        resume: Whether to keep the parts that the same export had finished before it was stopped.
        progress: A function that wraps the work to show progress, such as `tqdm`.
        **others: Further options of the format. For "mp4", `plain=True` leaves out the controls
            and captions that are otherwise drawn over the frames.

    Example:
        report = demoreel.export_episodes(demoreel.open("data/wood")[:1], "out/wood", "hf")
        print(report.steps, report.skipped)
    """
    formats = {name: each for name, each in installed_formats().items() if each.writer}
    if not isinstance(format, str) or format not in formats:
        raise InputError(f"There is no format {format!r}. {choices(format, formats)}")
    known = formats[format].export_options
    given = {"window": window, "stride": stride, "readers": readers, "fps": fps}
    options = {**given, **others, "lerobot_version": lerobot_version, "images": images or None}
    options = {name: value for name, value in options.items() if value is not None}
    for name in sorted(options.keys() - set(known)):
        remedy = choices(name, known) if known else "Leave it out."
        raise InputError(f"The {format} format has no option {name!r}. {remedy}")
    if not (license is None or (isinstance(license, str) and license.isprintable())):
        raise InputError(f"license is one line of text, such as 'cc-by-4.0', not {license!r}.")
    store, target = as_store(source), resolve_folder(dest)
    if target.is_relative_to(store.path):
        raise InputError(f"{target} is inside the store. Give a folder outside it.")
    report = ExportReport(format, str(target))
    asked = ExportOptions(
        options, validation, license, bool(notes), Workers(workers, cluster), resume
    )
    run(import_module(str(formats[format].writer)).write, store, report, asked, progress)
    return report
