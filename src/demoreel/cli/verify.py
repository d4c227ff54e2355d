"""`check`, `recover`, `repair` and `audit`: is it all there, and is it true?"""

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
    """Verify every stored byte, and name what is damaged."""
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
    """Commit the episodes that dead writers left behind.

    Live writers are not disturbed. Collecting into a store does this by itself.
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
    """Rebuild a damaged or missing log entry, and keep the episodes.

    An edit that only a lost entry had is lost with it, so if you have a copy of that file, restore
    it instead. Damaged entries are saved in damaged/. Recorders may work meanwhile.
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
    help="What is held out, to look for seeds on both sides.  [default: the store's split, or 0.1]",
)
@click.option("--skip", multiple=True, metavar="KIND", help="Leave it out. Repeat it for more.")
@click.option(
    "--model",
    metavar="CHECKPOINT|MODULE:NAME",
    help="An inverse model, to find labels that do not fit their pictures.",
)
@own_model_options
@click.option("--device", help="For the model. By default a GPU, if there is one.")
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
    """Name the episodes and steps that would teach the wrong thing.

    It looks for idle stretches, motion with no controls, frozen and blank frames, stuck keys,
    labels that lead or lag, gaps in ticks or timestamps, joints that stick or jump, steps after
    the end, NaN, clipped turns, copies, outliers, and seeds shared by training and validation.
    """
    opened = open_with_hint(store, where)
    held_out = None if validation is None else _share_or_path(validation)
    with redirect_stdout(sys.stderr):  # A user's model may print.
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
