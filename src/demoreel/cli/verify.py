"""`check`, `recover`, `repair` and `audit` find and mend problems in a store."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Any

import click

import demoreel
from demoreel.cli.describe import open_with_hint, recovery_hint
from demoreel.cli.inverse import inverse_model, own_model_options
from demoreel.cli.options import json_option, store_argument, where_option
from demoreel.cli.output import counted, progress, say, say_json, say_table


@click.command(epilog="Example: demoreel check data/wood")
@store_argument
@json_option
def check(store: str, as_json: bool) -> int:
    """Verify every stored byte, and name what is damaged.

    The exit status is 1 if anything is damaged.
    """
    result = demoreel.check(store, progress=progress("Checking"))
    if as_json:
        say_json({"ok": result.ok, **asdict(result)})
        return not result.ok
    for problem in result.problems:
        say(problem.message)
    found = counted(len(result.problems), "problem") if result.problems else "no damage"
    say(f"Checked {counted(result.episodes, 'episode')}: {found}.")
    if result.running:
        say(f"Being recorded now: {counted(len(result.running), 'episode')}.")
    if result.recoverable:
        say(recovery_hint(store, len(result.recoverable)))
    return not result.ok


@click.command(epilog="Example: demoreel recover data/wood")
@store_argument
@json_option
def recover(store: str, as_json: bool) -> int:
    """Commit the episodes that a crashed or killed writer left behind.

    Writers that are still running are not disturbed. Collecting into a store also recovers its
    episodes.
    """
    result = demoreel.recover(store)
    if as_json:
        say_json(result)
        return bool(result.problems)
    for record in result.episodes:
        say(f"{record.id}: {counted(record.length, 'step')}, {record.end_reason}")
    for problem in result.problems:
        say(problem)
    say(f"Recovered {counted(len(result.episodes), 'episode')}.")
    if result.running:
        say(f"Being recorded now, and left alone: {counted(len(result.running), 'episode')}.")
    return bool(result.problems)


@click.command(epilog="Example: demoreel repair data/wood")
@store_argument
@json_option
def repair(store: str, as_json: bool) -> int:
    """Rebuild a damaged or missing log entry, so that its episodes can be read again.

    An edit that was recorded only in the lost entry cannot be rebuilt. If you have a backup of that
    file, restore the backup instead. Damaged entries are saved in the store's damaged/ folder.
    Recording may continue during a repair.
    """
    result = demoreel.repair(store, progress=progress("Reading", "shard"))
    if as_json:
        say_json(result)
        return bool(result.problems)
    for line in (*result.done, *result.problems):
        say(line)
    if result.done:
        say(f"The log is whole again. Brought back {counted(len(result.episodes), 'episode')}.")
    elif not result.problems:
        say("The log needs no repair.")
    return bool(result.problems)


@click.command(epilog="Example: demoreel audit data/wood --skip clipped_turns")
@store_argument
@where_option
@click.option(
    "--validation",
    metavar="SHARE|STORE",
    help="The validation set, as a share or as another store. The audit looks for seeds that "
    "it shares with the training set.  [default: the store's split, or else 0.1]",
)
@click.option(
    "--skip",
    multiple=True,
    metavar="KIND",
    help="A kind of finding to leave out. Repeat it for more kinds.",
)
@click.option(
    "--model",
    metavar="CHECKPOINT|MODULE:NAME",
    help="An inverse model, with which the audit also finds labels that do not fit their frames.",
)
@own_model_options
@click.option("--device", help="The device that runs the model.  [default: a GPU if there is one]")
@json_option
def audit(
    store: str,
    where: str | None,
    validation: str | None,
    model: str | None,
    like: str | None,
    window: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Find the episodes and steps that would teach a policy the wrong thing.

    The audit looks for idle stretches, motion with no controls, frozen and blank frames, stuck
    keys, labels that lead or lag, gaps in ticks or timestamps, joints that stick or jump, steps
    after the end, NaN, clipped turns, copies, outliers, and seeds that training and validation
    share. The exit status is 1 if it finds anything.
    """
    opened = open_with_hint(store, where)
    held_out = None if validation is None else _share_or_path(validation)
    with redirect_stdout(sys.stderr):  # Keep what a user's model prints out of the report.
        options["model"] = inverse_model(model, like, window) if model or like or window else None
        found = demoreel.audit(
            opened, validation=held_out, progress=progress("Auditing"), **options
        )
    if as_json:
        say_json({"ok": not found, "episodes": len(opened), "findings": found})
        return bool(found)
    rows = [(f.episode_id, f"{f.start}-{f.stop - 1}", f.kind, f.detail) for f in found]
    say_table(rows, ("episode", "steps", "kind", "what is wrong"))
    faulty = counted(len({finding.episode_id for finding in found}), "episode")
    outcome = f"{counted(len(found), 'finding')}, in {faulty}" if found else "nothing found"
    say(f"Audited {counted(len(opened), 'episode')}: {outcome}.")
    return bool(found)


def _share_or_path(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
