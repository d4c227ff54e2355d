"""`compact` reduces the number of a store's files, and `gc` frees its space."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

import demoreel
from demoreel.cli.options import json_option, store_argument
from demoreel.cli.output import command_line, counted, progress, say, say_json, size

if TYPE_CHECKING:
    from demoreel.dataset.upkeep.garbage import Garbage


@click.command(epilog="Example: demoreel compact data/wood")
@store_argument
@click.option("--steps", default=32_768, show_default=True, help="The most steps in a new shard.")
@json_option
def compact(store: str, steps: int, as_json: bool) -> int:
    """Pack small shards into larger shards, so that the store has fewer files.

    Every episode reads as before. The old shards take up space until you run `demoreel gc`.
    """
    result = demoreel.compact(store, steps=steps, progress=progress("Packing"))
    if as_json:
        say_json(result)
        return bool(result.skipped)
    for line in result.skipped:
        say(f"Skipped: {line}")
    if result.episodes:
        shards = f"{counted(result.shards_before, 'shard')} became {result.shards_after:,}"
        say(f"Packed {counted(result.episodes, 'episode')}: {shards}.")
        say(f"The old shards take room until you run: {command_line('gc', store)}")
    else:
        say("There is nothing to pack.")
    return bool(result.skipped)


@click.command(epilog="Example: demoreel gc data/wood --keep-days 0 --yes")
@store_argument
@click.option(
    "--keep-days",
    default=7.0,
    show_default=True,
    help="Keep every shard that the versions of this many recent days need. This protects a "
    "training run that is reading such a version.",
)
@click.option("--yes", is_flag=True, help="Delete without asking.")
@json_option
def gc(store: str, keep_days: float, yes: bool, as_json: bool) -> None:
    """Free space by deleting the shards that no recent version needs.

    The command says what it would delete, and asks before it deletes unless you give --yes. No
    other command deletes an episode's files.
    """
    garbage = demoreel.find_garbage(store, keep_days=keep_days)
    if as_json:
        deleted = garbage.delete() if yes else []
        say_json(asdict(garbage) | {"path": str(garbage.path), "deleted": deleted})
    elif not (garbage.shards or garbage.drafts):
        recent = f" What the last {keep_days:g} days' versions need is spared: see --keep-days."
        say(f"There is nothing to delete.{recent if garbage.kept_from < garbage.version else ''}")
    else:
        _describe(garbage)
        if yes or (sys.stdin.isatty() and click.confirm("Delete them for good?", err=True)):
            say(f"Deleted {counted(len(garbage.delete()) + len(garbage.drafts), 'shard')}.")
        else:
            say("Nothing was deleted. To do it, add --yes.")


def _describe(garbage: "Garbage") -> None:
    from demoreel.schemas.errors import some_of

    shards = garbage.shards + garbage.drafts
    say(f"To delete: {counted(len(shards), 'shard')}, which frees {size(garbage.bytes)}.")
    if garbage.episodes:
        dropped = counted(len(garbage.episodes), "dropped episode")
        say(f"{dropped} could not be brought back: {some_of(garbage.episodes, 10)}.")
    say(f"Version {garbage.kept_from} and all later ones stay whole.")
