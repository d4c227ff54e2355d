"""`push` publishes a store on the Hugging Face Hub."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import demoreel
from demoreel.cli.describe import open_with_hint
from demoreel.cli.options import json_option, store_argument, where_option
from demoreel.cli.output import counted, progress, say, say_json, size

if TYPE_CHECKING:
    from demoreel.dataset.publishing.pushing import Push

_MOST_SHOWN = 30  # The most values that are printed for one fact or column.
_EXAMPLES = """\b
Examples:
  demoreel push data/wood USER/wood --dry-run
  demoreel push data/wood USER/wood-steps --format hf --license cc-by-4.0 --public
  demoreel push out/robot USER/wood-lerobot
"""


@click.command(epilog=_EXAMPLES)
@store_argument
@click.argument("repo", metavar="USER/NAME")
@click.option(
    "--format",
    metavar="hf|webdataset|lerobot|minari|mp4",
    help="Export the store in this format, and upload the export instead of the store.",
)
@where_option
@click.option(
    "--license",
    metavar="NAME",
    help="With --format: the licence to state on the dataset card, such as cc-by-4.0.",
)
@click.option("--public", is_flag=True, help="Let anyone read the repository.")
@click.option(
    "--notes", is_flag=True, help="Include the episodes' notes, which are left out by default."
)
@click.option(
    "--replace",
    is_flag=True,
    help="Replace a different store or export that the repository already holds.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show the files and the text that would be published, and upload nothing.",
)
@json_option
def push(
    store: str,
    repo: str,
    format: str | None,
    where: str | None,
    license: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Upload a store, or an exported folder, to the Hugging Face Hub.

    Log in first, with `hf auth login`. The repository is private unless you give --public. Episodes
    are published with their edits applied, and without credentials or local paths. --where needs
    --format.

    Only what is new is uploaded, so after any failure you can run the command again.
    """
    from demoreel.dataset.public import PublicStore
    from demoreel.dataset.publishing.public_text import text_of_store
    from demoreel.dataset.storage.hub.repos import parse

    if not format and (where is not None or license):
        raise click.UsageError("--where and --license are for an export. Give --format too.")
    name = parse(repo)[0].partition("/")[2]
    with ExitStack() as stack:
        if format:
            chosen, bar = open_with_hint(store, where), progress("Exporting")
            store = str(Path(stack.enter_context(tempfile.TemporaryDirectory()), name))
            report = demoreel.export_episodes(
                chosen, store, format, license=license, notes=options["notes"], progress=bar
            )
            if report.skipped:
                raise demoreel.DamageError(f"{report.skipped[0]} Or drop it. Nothing was pushed.")
        result = demoreel.push(store, repo, progress=progress("Pushing", "part"), **options)
    if format and options["dry_run"]:
        result.text |= text_of_store(PublicStore(chosen, options["notes"]))
    if as_json:
        say_json(result)
    else:
        _describe(result, options["dry_run"])


def _describe(result: "Push", dry_run: bool) -> None:
    listed = [*(f"+ {name}" for name in result.uploaded), *(f"- {name}" for name in result.deleted)]
    for line in (*(listed if dry_run else ()), *_public_text(result.text), *result.notes):
        say(line)
    upload, delete = ("Would upload", "delete") if dry_run else ("Uploaded", "deleted")
    done = f"{upload} {counted(len(result.uploaded), 'file')} ({size(result.bytes)})"
    if result.deleted:
        done += f", and {delete} {len(result.deleted):,}"
    access = "public" if result.public else "private"
    say(f"{done if listed else 'Nothing is new'}: {result.url} ({access}).")


def _public_text(text: dict[str, list[str]]) -> Iterator[str]:
    for name, values in text.items():
        yield f"Readers would see, in {name}:"
        yield from (f"    {line}" for value in values[:_MOST_SHOWN] for line in value.splitlines())
        if len(values) > _MOST_SHOWN:
            yield "    There are more, which --json lists."
