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
    """Write a store, or some of its episodes, to a new folder that appears only when it is whole.

    The formats, and the options of each:

    - "hf": Parquet for Hugging Face's `datasets`, with every column and fact.
    - "webdataset": tars of steps, or of a `window` of steps every `stride`. They can be shared out
      evenly among `readers`, which is ranks times workers.
    - "lerobot": in `lerobot_version` "v3.0" or "v2.1", at `fps`, as video or else as `images`.
    - "minari": HDF5.
    - "mp4": videos at `fps`, with the controls drawn over them unless `plain` is true.

    A format that another package brings takes its own options as `others`.

    Episodes go as they are shown, with no credential or local path. Curators' notes go only with
    `notes`.

    The tags `train`, `validation` and `test` make the splits. Without them, `validation` is the
    share to hold out. A damaged episode is named in the report, and the others are still exported.

    `workers` are processes, here or on the Dask scheduler at `cluster`. `resume` keeps the parts
    that the same export had finished when it was interrupted.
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
