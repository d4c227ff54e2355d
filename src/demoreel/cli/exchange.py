"""`import`: other tools' data."""

import click

import demoreel
from demoreel.cli.options import json_option, store_argument
from demoreel.cli.output import count, progress, say, say_json


@click.command("import", epilog="Example: demoreel import datasets/demonstrations data/mine")
@click.argument("source")
@store_argument
@click.option("--format", "source_format", metavar="NAME", help="By default it is detected.")
@json_option
def import_(source: str, store: str, source_format: str | None, as_json: bool) -> int:
    """Add minecraft-gym's recordings to a store.

    SOURCE is one recording, or a folder that holds some. Importing again adds nothing twice. A
    file that cannot be read is named, the rest still import, and the exit status is 1.
    """
    report = demoreel.import_episodes(source, store, source_format, progress("Importing"))
    if as_json:
        say_json(report)
    else:
        for note in report.notes:
            say(note)
        for skipped in report.skipped:
            say(f"Skipped {skipped}")
        others = {"already there": report.already_there, "skipped": report.skipped}
        tally = "".join(f"; {len(found):,} {what}" for what, found in others.items() if found)
        say(f"Imported {count(len(report.imported), 'episode')} from {report.format}{tally}.")
    if not report.skipped:
        return 0
    return 1 if report.imported or report.already_there else 2
