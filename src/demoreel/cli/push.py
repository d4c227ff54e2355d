"""`push`: publish on the Hugging Face Hub."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

import demoreel
from demoreel.cli.describe import open_with_hint
from demoreel.cli.options import json_option, store_argument, where_option
from demoreel.cli.output import count, progress, say, say_json, size

_EXAMPLES = """\b
Examples:
  demoreel push data/wood USER/wood --dry-run
  demoreel push data/wood USER/wood-steps --format hf --license cc-by-4.0 --public
  demoreel push out/robot USER/wood-lerobot
"""


@click.command(epilog=_EXAMPLES)
@store_argument
@click.argument("repo", metavar="USER/NAME")
@click.option("--format", metavar="hf|webdataset|lerobot|minari|mp4", help="Push it as an export.")
@where_option
@click.option("--license", metavar="NAME", help="For the export's card, such as cc-by-4.0.")
@click.option("--public", is_flag=True, help="Let anyone read it.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and do nothing.")
@json_option
def push(
    store: str,
    repo: str,
    format: str | None,
    where: str | None,
    license: str | None,
    public: bool,
    dry_run: bool,
    as_json: bool,
) -> bool:
    """Upload a store, or an export's folder, to the Hugging Face Hub.

    It is private unless you say otherwise. Only what is new is sent, so after any failure, run it
    again. Log in first, with `hf auth login`.
    """
    from demoreel.dataset.hub.repos import parse

    if not format and (where is not None or license):
        raise click.UsageError("--where and --license are for an export. Give --format too.")
    name, skipped = parse(repo)[0].partition("/")[2], []
    with ExitStack() as stack:
        folder = Path(store)
        if format:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()), name)
            chosen, bar = open_with_hint(store, where), progress("Exporting")
            report = demoreel.export_episodes(chosen, folder, format, license=license, progress=bar)
            skipped = report.skipped
        bar = progress("Pushing", "part")
        result = demoreel.push(folder, repo, public=public, dry_run=dry_run, progress=bar)
    result.notes += [f"Skipped: {line}" for line in skipped]
    if as_json:
        say_json(result)
        return bool(skipped)
    listed = [*(f"+ {name}" for name in result.uploaded), *(f"- {name}" for name in result.deleted)]
    for line in (*(listed if dry_run else ()), *result.notes):
        say(line)
    sent = f"{count(len(result.uploaded), 'file')} ({size(result.bytes)})"
    sent += f", and {'delete' if dry_run else 'deleted'} {len(result.deleted):,}" * bool(
        result.deleted
    )
    done = f"{'Would upload' if dry_run else 'Uploaded'} {sent}" if listed else "Nothing is new"
    say(f"{done}: {result.url} ({'public' if public else 'private'}).")
    return bool(skipped)
