"""`import`, `convert` and `merge` copy episodes into a store."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.describe import open_with_hint
from demoreel.cli.options import (
    codec_options,
    json_option,
    size_option,
    store_argument,
    where_option,
)
from demoreel.cli.output import counted, progress, say, say_json
from demoreel.cli.workers import worker_options

if TYPE_CHECKING:
    from demoreel.dataset.writing.reporting import ImportReport

_MOST_ALIKE = 5
_fit_option = click.option(
    "--fit",
    metavar="stretch|crop|pad",
    help="How to fit a picture whose aspect ratio differs from --size.  [default: stretch]",
)


@click.command("import", epilog="Example: demoreel import downloads/vpt data/vpt --size 128")
@click.argument("source")
@store_argument
@click.option(
    "--format", metavar="NAME", help="The format of SOURCE.  [default: detected from its files]"
)
@size_option("Scale every camera's frames to this size. One number means a square.")
@_fit_option
@click.option(
    "--no-video", is_flag=True, help="Import only the actions and the state, with no frames."
)
@click.option("--first", type=int, metavar="N", help="Import only the first N episodes.")
@click.option(
    "--played-by",
    metavar="human|expert|policy",
    help="Who played the episodes, if the source does not say.",
)
@codec_options
@worker_options()
@json_option
def import_(source: str, store: str, no_video: bool, as_json: bool, **options: Any) -> int:
    """Add data from LeRobot, robomimic, RLDS, VPT or another tool to a store.

    SOURCE is a recording, a dataset, a folder of those, or hf://datasets/USER/NAME.
    docs/importing.md lists the formats. To continue an interrupted import, run the command again:
    it adds no episode twice.

    If part of SOURCE cannot be read, the command names that part, imports the rest, and exits with
    status 1.
    """
    from demoreel.dataset.writing.reporting import NothingImportedError

    bar = progress("Importing")
    try:
        report = demoreel.import_episodes(
            source, store, video=not no_video, progress=bar, **options
        )
    except NothingImportedError as error:
        report = error.report
    return conclude(report, f"Imported {{}} from {report.format}", store, as_json, _abridged)


def _abridged(lines: Iterable[str]) -> Iterator[str]:
    """Shorten a report in which many lines have the same cause, as a large dataset's may."""
    alike: dict[str, list[str]] = {}
    for line in lines:
        cause = re.sub(r"\S*[\d/]\S*|\S+\.\w+", "", line.split(": ", 1)[-1])
        alike.setdefault(cause, []).append(line)
    for found in alike.values():
        yield from found[:_MOST_ALIKE]
        if len(found) > _MOST_ALIKE:
            yield f"{len(found) - _MOST_ALIKE:,} more like that. --json lists them all."


@click.command(epilog="Example: demoreel convert data/wood data/wood-small --frames video")
@click.argument("source")
@store_argument
@size_option("Scale every picture to this size. One number means a square.")
@_fit_option
@codec_options
@json_option
def convert(source: str, store: str, as_json: bool, **codecs: Any) -> int:
    """Copy a store, with other codecs or smaller pictures.

    The copy goes in STORE, and SOURCE does not change. Episodes keep their ids. If you run the
    command again, it copies only what is new.
    """
    report = demoreel.convert(source, store, progress=progress("Converting"), **codecs)
    return conclude(report, "Converted {}", store, as_json)


@click.command(epilog="Example: demoreel merge data/all data/monday data/tuesday")
@store_argument
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@where_option
@click.option("--shared", is_flag=True, help="Keep only the observations that all the stores have.")
@json_option
def merge(
    store: str, sources: tuple[str, ...], where: str | None, shared: bool, as_json: bool
) -> int:
    """Add the episodes of other stores to STORE, which is created if it does not exist.

    The episodes keep their ids and their edits. If several stores have the same episode, their
    edits are combined.
    """
    opened = [open_with_hint(source) for source in sources]
    chosen = opened if where is None else [source.where(where) for source in opened]
    report = demoreel.merge(chosen, store, shared=shared, progress=progress("Merging"))
    return conclude(report, "Merged {}", store, as_json)


def conclude(
    report: "ImportReport",
    done: str,
    store: str,
    as_json: bool,
    shown: Callable[[Iterable[str]], Iterable[str]] = iter,
) -> int:
    if as_json:
        say_json(report)
    else:
        for line in (*shown(report.notes), *(f"Skipped: {why}" for why in shown(report.skipped))):
            say(line)
        others = {"already there": report.already_there, "skipped": report.skipped}
        tally = "".join(f"; {len(found):,} {what}" for what, found in others.items() if found)
        say(f"{done.format(counted(len(report.imported), 'episode'))} into {store}{tally}.")
    if not report.skipped:
        return 0
    return 1 if report.imported or report.already_there else 2
