"""`export` writes episodes in the formats of other tools."""

from typing import Any

import click

import demoreel
from demoreel.cli.describe import open_chosen
from demoreel.cli.options import ids_argument, json_option, store_argument, where_option
from demoreel.cli.output import counted, progress, say, say_json
from demoreel.cli.workers import resume_option, worker_options

_EXAMPLES = """\b
Examples:
  demoreel export data/wood out/wood --format hf --validation 0.1 --license cc-by-4.0
  demoreel export data/wood out/tars --format webdataset --window 16 --readers 32
  demoreel export data/wood out/robot --format lerobot --lerobot-version v2.1 --where success
"""


@click.command(epilog=_EXAMPLES)
@store_argument
@click.argument("dest")
@ids_argument
@click.option(
    "--format",
    required=True,
    metavar="hf|webdataset|lerobot|robomimic|minari|mp4",
    help="The format to write.",
)
@where_option
@click.option(
    "--validation",
    type=float,
    metavar="SHARE",
    help="The share of the episodes to hold out for validation, if no tags split the store.",
)
@click.option(
    "--license", metavar="NAME", help="The licence to state on the dataset card, such as cc-by-4.0."
)
@click.option(
    "--notes", is_flag=True, help="Include the episodes' notes, which are left out by default."
)
@click.option("--window", type=int, help="For webdataset: the number of steps in a sample.")
@click.option(
    "--stride",
    type=int,
    help="For webdataset: the steps from one window's start to the next.  [default: the "
    "window's length]",
)
@click.option(
    "--readers",
    type=int,
    help="For webdataset: how many processes will share the tar files, which is ranks times "
    "workers.  [default: 8]",
)
@click.option(
    "--lerobot-version",
    metavar="v3.0|v2.1",
    help="For lerobot: the version of its format.  [default: v3.0]",
)
@click.option("--images", is_flag=True, help="For lerobot: write exact images instead of video.")
@click.option(
    "--plain", is_flag=True, default=None, help="For mp4: do not draw the controls over the frames."
)
@click.option(
    "--fps",
    type=float,
    help="For lerobot and mp4: the frames a second.  [default: the episodes' rate, or else 20]",
)
@worker_options()
@resume_option("Keep the parts that an interrupted export had finished.")
@json_option
def export(
    store: str, dest: str, ids: tuple[str, ...], where: str | None, as_json: bool, **options: Any
) -> bool:
    """Write episodes in another tool's format.

    DEST is a new folder, which appears only when the export is complete. Every episode is exported
    unless you give ids or --where.

    If an episode is damaged, the command names it, exports the rest, and exits with status 1.
    """
    chosen = open_chosen(store, ids, where)
    report = demoreel.export_episodes(chosen, dest, progress=progress("Exporting"), **options)
    if as_json:
        say_json(report)
        return bool(report.skipped)
    for line in (*report.notes, *(f"Skipped: {skipped}" for skipped in report.skipped)):
        say(line)
    splits = ", ".join(f"{len(episodes):,} {split}" for split, episodes in report.splits.items())
    shares = f" ({splits})" if len(report.splits) > 1 else ""
    episodes = counted(len(report.exported), "episode")
    say(f"Exported {episodes}{shares}, {counted(report.steps, 'step')}, to {report.path}.")
    return bool(report.skipped)
