"""`annotate`: a column or a fact that is computed from each episode."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

import demoreel
from demoreel.cli.describe import open_chosen
from demoreel.cli.options import ids_argument, json_option, store_argument, where_option
from demoreel.cli.output import command_line, counted, progress, say, say_json
from demoreel.cli.workers import worker_options


@click.command(epilog="Example: demoreel annotate data/wood mine.py:to_go")
@store_argument
@click.argument("function", metavar="MODULE:NAME")
@ids_argument
@where_option
@click.option("--name", help="The column's or the fact's.  [default: the function's]")
@click.option(
    "--holds",
    type=click.Choice(["photo", "depth", "labels", "values"]),
    help="What a column of pictures holds.",
)
@click.option(
    "--replace/--keep",
    default=None,
    help="Compute it anew, or keep what is there.  [default: anew if the function has changed]",
)
@worker_options()
@json_option
def annotate(
    store: str,
    function: str,
    ids: tuple[str, ...],
    where: str | None,
    name: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Add a column or a fact to episodes, from a function of an episode.

    A row for each step makes a column, and one value makes a fact. Running it again does only the
    episodes that lack it.
    """
    chosen, name = open_chosen(store, ids, where), name or function.split(":")[-1].split(".")[-1]
    with redirect_stdout(sys.stderr):  # Functions print.
        done = demoreel.annotate(chosen, name, function, progress=progress("Annotating"), **options)
    if as_json:
        say_json(done)
    else:
        for line in done.skipped:
            say(f"Skipped: {line}")
        had = f" {len(done.already_there):,} had it already." if done.already_there else ""
        say(f"Gave {name} to {counted(len(done.annotated), 'episode')}.{had}")
        if done.version:
            say(f"To take it back: {command_line('undo', store, done.version)}")
    return 0 if not done.skipped else 1 if done.annotated or done.already_there else 2
